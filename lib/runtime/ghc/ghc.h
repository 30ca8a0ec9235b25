/*
 * The state that the parts of the GHC runtime share. Reads go through a cache and give 0 where
 * there is no memory, so each operation lies between `pv_ghc_enter` and `pv_ghc_leave`.
 */
#ifndef PV_RUNTIME_GHC_GHC_H
#define PV_RUNTIME_GHC_GHC_H

#include "runtime/ghc/layout.h"
#include "runtime/memory.h"
#include "runtime/pool.h"
#include "runtime/runtime.h"

/* Where the runtime system's variables and code are. All are 0 in a bare program. */
struct pv_ghc_addresses {
	pv_addr flags, stats, generations, capabilities, capability_count, main_capability;
	pv_addr nurseries, nursery_count, next_nursery, address_space, high_watermark;
	pv_addr stable_pointers, stable_pointer_count, kept_cafs, revertible_cafs;
	pv_addr shut_down, collecting_threads, last_library_code, entry_point;
};

/* A capability that is in the middle of running a Haskell thread. */
struct pv_ghc_mutator {
	pv_addr capability, tso, stack;
	bool found; /* we know which OS thread runs it, and so everything below */
	int64_t thread;
	struct pv_regs regs; /* as the Haskell code has them, even while it calls C */
	uint32_t live_regs;  /* a bit for each that may hold a pointer */
	uint32_t exact_regs; /* and for each that does */
	pv_addr low, whole;  /* between these the stack is half built; from `whole` it is exact */
	pv_addr doubtful_frame;	 /* one just before `whole` that may be out of use, or 0 */
	pv_addr nursery_block;	 /* its start, if we know Hp */
	pv_addr fresh, hp_end;	 /* between these the newest objects may be half built */
	pv_addr unwritten;	 /* from here to `hp_end` is only what the memory held before */
	pv_addr_vec statics;	 /* closures and SRTs that the running code refers to */
	pv_addr_vec spill_slots; /* on the C stack */
};

struct pv_ghc {
	struct pv_runtime runtime;
	const struct pv_ghc_layout *layout;
	struct pv_ghc_layout own_layout;
	const struct pv_image *image; /* that has the runtime system */
	bool is_bare;		      /* stripped of every symbol */
	struct pv_ghc_addresses at;
	struct pv_symbol collector; /* GarbageCollect */
	struct pv_symbol doorway;   /* StgRun and StgReturn */
	pv_addr collection_end;	    /* 0 until it is first needed */

	struct pv_pool strings;
	struct pv_map line_names; /* by pc: the binding that its line is in, or "" */
	/* What has been worked out about code, by pc. A profile asks the same a million times. */
	struct pv_map places, return_places, tail_calls, procedures, lookaheads;
	struct pv_map infos; /* by info pointer */
	PV_VEC(struct pv_ghc_info *) types;

	/* Everything below is dropped when the target moves. */
	uint64_t epoch;
	struct pv_memory memory;
	pv_addr heap_start, heap_end;
	struct {
		pv_addr generations;
		uint32_t generation_count;
		pv_addr_vec capabilities;
	} bare;
	bool is_half_moved; /* a collection is under way, as `pv_ghc_require_roots` found */
	bool knows_mutators, knows_nursery;
	bool lost_a_thread; /* its C frames could not be unwound, and it may be one of these */
	PV_VEC(struct pv_ghc_mutator) mutators;
	struct pv_map unused_nursery; /* a set of block descriptors */
};

/* Drops what was read before the target last moved. */
void pv_ghc_forget(struct pv_ghc *ghc);
void pv_ghc_refresh(struct pv_ghc *ghc);

static inline struct pv_ghc *pv_ghc_enter(struct pv_runtime *runtime)
{
	struct pv_ghc *ghc = (struct pv_ghc *)runtime;
	if (!ghc->heap_start || ghc->epoch != runtime->target->epoch)
		pv_ghc_refresh(ghc);
	return ghc;
}

/* The operation's result: `error`, unless a failed read or allocation came before it. */
static inline struct pv_error *pv_ghc_leave(struct pv_ghc *ghc, struct pv_error *error)
{
	struct pv_error *failure = ghc->memory.failure;
	if (!failure)
		return error;
	ghc->memory.failure = NULL;
	pv_error_free(error);
	pv_ghc_forget(ghc);
	return failure;
}

/* Notes a failed allocation for `pv_ghc_leave`, and passes `succeeded` on. */
static inline bool pv_ghc_allocated(struct pv_ghc *ghc, bool succeeded)
{
	if (!succeeded)
		pv_memory_fail(&ghc->memory, pv_error_no_memory());
	return succeeded;
}

/* Not if something could not be read meanwhile. */
static inline bool pv_ghc_remember(struct pv_ghc *ghc, struct pv_map *map, pv_addr pc,
				   const void *value, size_t size)
{
	return !ghc->memory.failure && pv_map_remember(map, pc, value, size);
}

static inline uint64_t pv_ghc_word(struct pv_ghc *ghc, pv_addr address)
{
	return pv_memory_word(&ghc->memory, address);
}

static inline uint32_t pv_ghc_field(struct pv_ghc *ghc, pv_addr address, unsigned size)
{
	return pv_memory_field(&ghc->memory, address, size);
}

/* The pointer in `slot`, without its tag. */
static inline pv_addr pv_ghc_pointer(struct pv_ghc *ghc, pv_addr slot)
{
	return pv_ghc_word(ghc, slot) & ~GHC_TAG_MASK;
}

static inline bool pv_ghc_in_heap(const struct pv_ghc *ghc, pv_addr address)
{
	return address >= ghc->heap_start && address < ghc->heap_end;
}

/* A string that lasts as long as the runtime. Never NULL. */
PV_PRINTF(2, 3) const char *pv_ghc_string(struct pv_ghc *ghc, const char *format, ...);

/* Along a linked list, which may be damaged. Starts as {0}. */
struct pv_ghc_trail {
	pv_addr remembered;
	uint64_t length;
};

/* Whether the list has come back to an item. It is noticed within three times its length. */
static inline bool pv_ghc_loops(struct pv_ghc_trail *trail, pv_addr item)
{
	if (item == trail->remembered)
		return true;
	if ((trail->length & (trail->length + 1)) == 0)
		trail->remembered = item;
	trail->length++;
	return false;
}

/* No linked list or table in a sound heap has more entries than this. */
uint64_t pv_ghc_list_limit(const struct pv_ghc *ghc);
/* The address of a symbol, or 0. */
pv_addr pv_ghc_symbol(struct pv_ghc *ghc, const char *name);
size_t pv_ghc_os_threads(struct pv_ghc *ghc, const struct pv_thread **threads);
uint32_t pv_ghc_generation_count(struct pv_ghc *ghc);
pv_addr pv_ghc_generation(struct pv_ghc *ghc, uint32_t number);
pv_addr pv_ghc_oldest_generation(struct pv_ghc *ghc);
bool pv_ghc_is_nonmoving(struct pv_ghc *ghc);
uint32_t pv_ghc_capability_count(struct pv_ghc *ghc);
pv_addr pv_ghc_capability(struct pv_ghc *ghc, uint32_t number);

#endif
