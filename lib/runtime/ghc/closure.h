/* Info tables, decoded once each, and what they say about a closure's size. */
#ifndef PV_RUNTIME_GHC_CLOSURE_H
#define PV_RUNTIME_GHC_CLOSURE_H

#include "runtime/ghc/ghc.h"

/* Which of `size` words are pointers. The bits are in `small`, or in the target at `large`. */
struct pv_ghc_bitmap {
	uint64_t size, small;
	pv_addr large;
};

struct pv_ghc_info {
	pv_addr address; /* the info pointer, which is also the entry code */
	uint64_t key;	 /* pv_object.type */
	enum pv_ghc_closure_type type;
	bool in_program; /* as opposed to made at run time, or not a table at all */
	pv_addr srt;
	/* Where the table alone gives the layout; otherwise `size` is 0. */
	uint64_t size, payload, pointers, scalars;
	struct pv_ghc_bitmap bitmap; /* of a frame, or of a function's arguments */
	bool may_take_floats;	     /* which have registers of their own */
	uint32_t constructor_tag;
	const char *name, *classic_name; /* NULL until they are asked for */
};

static inline bool pv_ghc_is_constructor(enum pv_ghc_closure_type type)
{
	return type >= GHC_CONSTR && type <= GHC_CONSTR_NOCAF;
}

static inline bool pv_ghc_is_function(enum pv_ghc_closure_type type)
{
	return type >= GHC_FUN && type <= GHC_FUN_STATIC;
}

/* Leaves out selector thunks, which have no code of their own. */
static inline bool pv_ghc_is_thunk(enum pv_ghc_closure_type type)
{
	return type >= GHC_THUNK && type <= GHC_THUNK_STATIC;
}

static inline bool pv_ghc_is_frame(enum pv_ghc_closure_type type)
{
	return (type >= GHC_RET_BCO && type <= GHC_STOP_FRAME) ||
	       (type >= GHC_ATOMICALLY_FRAME && type <= GHC_CATCH_STM_FRAME);
}

static inline bool pv_ghc_is_array(enum pv_ghc_closure_type type)
{
	return type >= GHC_MUT_ARR_PTRS_CLEAN && type <= GHC_MUT_ARR_PTRS_FROZEN_CLEAN;
}

static inline bool pv_ghc_is_small_array(enum pv_ghc_closure_type type)
{
	return type >= GHC_SMALL_MUT_ARR_PTRS_CLEAN && type <= GHC_SMALL_MUT_ARR_PTRS_FROZEN_CLEAN;
}

static inline bool pv_ghc_is_static_only(enum pv_ghc_closure_type type)
{
	return type == GHC_FUN_STATIC || type == GHC_THUNK_STATIC || type == GHC_IND_STATIC;
}

/* The slow half of `pv_ghc_info`. */
struct pv_ghc_info *pv_ghc_decode_info(struct pv_ghc *ghc, pv_addr pointer);

/* The table of an info pointer. NULL if there is nothing like one there. */
static inline struct pv_ghc_info *pv_ghc_info(struct pv_ghc *ghc, pv_addr pointer)
{
	struct pv_ghc_info *info = pv_map_get(&ghc->infos, pointer);
	return info ? info : pv_ghc_decode_info(ghc, pointer);
}

/* For a word that may be anything: accepts only a table in the program's own code. */
struct pv_ghc_info *pv_ghc_guess_info(struct pv_ghc *ghc, uint64_t word);

/* Where the closure is now, if a collection under way has copied it. */
static inline pv_addr pv_ghc_forwarded(struct pv_ghc *ghc, pv_addr closure)
{
	uint64_t header = pv_ghc_word(ghc, closure);
	return header & 1 ? header - 1 : closure;
}

static inline struct pv_ghc_info *pv_ghc_closure_info(struct pv_ghc *ghc, pv_addr closure)
{
	return pv_ghc_info(ghc, pv_ghc_word(ghc, pv_ghc_forwarded(ghc, closure)));
}

static inline bool pv_ghc_closure_is(struct pv_ghc *ghc, pv_addr closure,
				     enum pv_ghc_closure_type type)
{
	const struct pv_ghc_info *info = pv_ghc_closure_info(ghc, closure);
	return info && info->type == type;
}

/* In bytes. 0 if `info` is not a closure's, or the closure's own lengths make no sense. */
uint64_t pv_ghc_closure_size(struct pv_ghc *ghc, const struct pv_ghc_info *info, pv_addr closure);
/* `object_at`, inside an operation. */
struct pv_error *pv_ghc_object(struct pv_ghc *ghc, pv_addr address, struct pv_object *object);
/* "package:Module.Name", or only a name for the runtime system's own. Empty if it has none. */
void pv_ghc_constructor_description(struct pv_ghc *ghc, const struct pv_ghc_info *info, char *text,
				    size_t size);
/* Whether this is what a weak pointer becomes once it is finalized. `info` may be NULL. */
bool pv_ghc_is_dead_weak(struct pv_ghc *ghc, const struct pv_ghc_info *info);
/* What the closure stands for, once all indirections are followed. */
pv_addr pv_ghc_value(struct pv_ghc *ghc, pv_addr closure);
/* The table of the code that computed an evaluated CAF, or NULL. */
struct pv_ghc_info *pv_ghc_caf_info(struct pv_ghc *ghc, pv_addr caf);
/* A bitmap that the target holds as a length and then bits. */
struct pv_ghc_bitmap pv_ghc_large_bitmap(struct pv_ghc *ghc, pv_addr address);

#endif
