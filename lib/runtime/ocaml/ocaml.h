/*
 * The state that the parts of the OCaml runtime share. Reads go through a cache and give 0 where
 * there is no memory, so each operation lies between `pv_ocaml_enter` and `pv_ocaml_leave`.
 *
 * An object's address is its OCaml value: that of its first field, one word past its header.
 */
#ifndef PV_RUNTIME_OCAML_OCAML_H
#define PV_RUNTIME_OCAML_OCAML_H

#include "runtime/memory.h"
#include "runtime/ocaml/layout.h"
#include "runtime/pool.h"
#include "runtime/runtime.h"

/* No list in the runtime is longer, unless it is damaged into a ring. */
#define PV_OCAML_LONGEST_LIST (PV_LARGEST_HEAP / (4 * OCAML_WORD))
#define PV_OCAML_MOST_DOMAINS 4096

struct pv_ocaml_range {
	pv_addr start, end;
};
typedef PV_VEC(struct pv_ocaml_range) pv_ocaml_range_vec;

static inline bool pv_ocaml_in(struct pv_ocaml_range range, pv_addr address)
{
	return address - range.start < range.end - range.start;
}

/* Where the runtime's variables are. Those that a version or a program lacks are 0. */
struct pv_ocaml_addresses {
	pv_addr c_roots[3], named_values, no_key, bigarray_ops, threads;
	/* OCaml 4 */
	pv_addr state, chunks, phase, sweep, free_words, allocated_words, atoms, ephemerons;
	pv_addr finalisers[2], finalising, tracked;
	/* OCaml 5 */
	pv_addr domains, minor_heaps, minor_heaps_end, colours, spare_pools, orphans, orphan_counts;
	pv_addr minor_count, minor_started, minor_barrier, major_count, compaction_count;
};

enum pv_ocaml_collection {
	PV_OCAML_MINOR,
	PV_OCAML_MAJOR,
	PV_OCAML_COMPACTION,
	PV_OCAML_COLLECTIONS
};

#define PV_OCAML_MOST_RETURNS 16

/* Places in the runtime's code. */
struct pv_ocaml_landmarks {
	struct pv_ocaml_range glue; /* the assembly code between OCaml and C */
	struct pv_ocaml_range promoter, compactor;
	pv_addr starts[PV_OCAML_COLLECTIONS], ends[PV_OCAML_COLLECTIONS]; /* no major one starts */
	pv_addr outset;			 /* before there is a heap */
	struct pv_ocaml_range makers[3]; /* what writes old headers for the program */
	struct pv_ocaml_range copier;	 /* and for a minor collection, if that is other code */
	struct pv_ocaml_range unmarshaller, bigarray_maker;
	/* Where the program has just been given an old block, which rax leads to. */
	pv_addr returns[PV_OCAML_MOST_RETURNS];
	size_t return_count, bigarray_returns; /* the last few are those of a new bigarray */
	struct pv_ocaml_range stubs; /* the C code that was linked in before the runtime's */
	bool has_frame_pointers;
};

/* A domain, of which OCaml 4 has just one. */
struct pv_ocaml_domain {
	pv_addr state;
	uint32_t id;
	struct pv_ocaml_range young;
};

/* What a system thread is doing, by its stack. */
struct pv_ocaml_top {
	struct pv_thread thread;
	struct pv_regs regs; /* in its first OCaml frame, if `in_ocaml` */
	bool in_ocaml, is_innermost;
	bool is_running; /* the runtime has not been told of that frame */
	bool is_promoting, is_compacting;
};

/* What has been read at this epoch. */
struct pv_ocaml_now {
	bool knows_domains, knows_tops, knows_spaces, knows_ephemerons, knows_blanks;
	PV_VEC(struct pv_ocaml_domain) domains;
	PV_VEC(struct pv_ocaml_top) tops;
	struct pv_ocaml_range young;  /* covers every minor heap */
	pv_ocaml_range_vec chunks;    /* OCaml 4's major heap, by address */
	struct pv_ocaml_range recent; /* the one that last had a pointer in it */
	struct pv_map ephemerons, proxies, submodules;
	struct pv_map blanks; /* bigarrays that are still being made, with the id of each maker */
	bool was_unclear;     /* some word could not be told to be a block or not */
	pv_addr unfinished;   /* a young block whose fields may not all have been written */
};

struct pv_ocaml_major;

struct pv_ocaml {
	struct pv_runtime runtime;
	const struct pv_ocaml_layout *layout;
	const struct pv_ocaml_major *major;
	struct pv_ocaml_addresses at;
	struct pv_ocaml_landmarks code;
	struct pv_memory memory;
	struct pv_pool strings;
	uint64_t epoch;
	struct pv_ocaml_now now;

	PV_VEC(struct pv_ocaml_unit) units; /* by address */
	pv_ocaml_range_vec data;	    /* the units' static blocks, by address */
	pv_ocaml_range_vec images;	    /* those that have units or the runtime */
	struct pv_map functions;	    /* by entry */
	struct pv_map places;		    /* by pc */
	struct pv_map scopes;		    /* by where the file has the name */
	struct pv_map global_names;	    /* by slot */
	PV_VEC(struct pv_ocaml_type) types;
	struct pv_map special_types; /* by a closure's code or a custom block's operations */
	uint32_t plain_types[256][OCAML_LARGEST_YOUNG + 2]; /* by tag and size; 0, or the key + 1 */
};

void pv_ocaml_forget(struct pv_ocaml *ocaml);

static inline struct pv_ocaml *pv_ocaml_enter(struct pv_runtime *runtime)
{
	struct pv_ocaml *ocaml = (struct pv_ocaml *)runtime;
	if (ocaml->epoch != runtime->target->epoch)
		pv_ocaml_forget(ocaml);
	return ocaml;
}

/* The operation's result: `error`, unless a failed read or allocation came before it. */
static inline struct pv_error *pv_ocaml_leave(struct pv_ocaml *ocaml, struct pv_error *error)
{
	struct pv_error *failure = ocaml->memory.failure;
	if (!failure)
		return error;
	ocaml->memory.failure = NULL;
	pv_error_free(error);
	pv_ocaml_forget(ocaml);
	return failure;
}

/* Passes on whether an allocation worked, and fails the operation if not. */
static inline bool pv_ocaml_allocated(struct pv_ocaml *ocaml, bool worked)
{
	if (!worked)
		pv_memory_fail(&ocaml->memory, pv_error_no_memory());
	return worked;
}

static inline uint64_t pv_ocaml_word(struct pv_ocaml *ocaml, pv_addr address)
{
	return pv_memory_word(&ocaml->memory, address);
}

static inline uint32_t pv_ocaml_int(struct pv_ocaml *ocaml, pv_addr address)
{
	return pv_memory_field(&ocaml->memory, address, 4);
}

static inline uint64_t pv_ocaml_field(struct pv_ocaml *ocaml, pv_addr block, uint64_t index)
{
	return pv_ocaml_word(ocaml, block + OCAML_AT(index));
}

static inline uint64_t pv_ocaml_header(struct pv_ocaml *ocaml, pv_addr block)
{
	return pv_ocaml_word(ocaml, block - OCAML_WORD);
}

/* The one of some ranges, sorted by address, that holds `address`; or NULL. */
const struct pv_ocaml_range *pv_ocaml_range_at(const pv_ocaml_range_vec *ranges, pv_addr address);
void pv_ocaml_sort_ranges(pv_ocaml_range_vec *ranges);

/* It lasts as long as the runtime. */
PV_PRINTF(2, 3) const char *pv_ocaml_string(struct pv_ocaml *ocaml, const char *format, ...);
/* A C string in the program, cut short if it is long. */
const char *pv_ocaml_c_string(struct pv_ocaml *ocaml, pv_addr address);
/* 0 if there is none. */
pv_addr pv_ocaml_symbol(struct pv_ocaml *ocaml, const char *name);
/* That of the function with this name, or an empty one. */
struct pv_ocaml_range pv_ocaml_extent(struct pv_ocaml *ocaml, const char *name);

#endif
