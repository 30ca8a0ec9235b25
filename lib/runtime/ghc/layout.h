/*
 * Where things are in GHC's runtime system on x86-64. The constants are the same in every supported
 * release; whatever depends on the version or on the flavour is in `pv_ghc_layout`.
 */
#ifndef PV_RUNTIME_GHC_LAYOUT_H
#define PV_RUNTIME_GHC_LAYOUT_H

#include "base/base.h"

/* In order from 0, each with the name of its type where that is not the closure type's own. */
/* clang-format off */
#define PV_GHC_CLOSURE_TYPES(X) \
	X(INVALID_OBJECT, 0) \
	X(CONSTR, 0) X(CONSTR_1_0, 0) X(CONSTR_0_1, 0) X(CONSTR_2_0, 0) X(CONSTR_1_1, 0) \
	X(CONSTR_0_2, 0) X(CONSTR_NOCAF, 0) \
	X(FUN, 0) X(FUN_1_0, 0) X(FUN_0_1, 0) X(FUN_2_0, 0) X(FUN_1_1, 0) X(FUN_0_2, 0) \
	X(FUN_STATIC, 0) \
	X(THUNK, 0) X(THUNK_1_0, 0) X(THUNK_0_1, 0) X(THUNK_2_0, 0) X(THUNK_1_1, 0) \
	X(THUNK_0_2, 0) X(THUNK_STATIC, 0) X(THUNK_SELECTOR, 0) \
	X(BCO, 0) X(AP, 0) X(PAP, 0) X(AP_STACK, 0) X(IND, 0) X(IND_STATIC, 0) \
	X(RET_BCO, 0) X(RET_SMALL, 0) X(RET_BIG, 0) X(RET_FUN, 0) \
	X(UPDATE_FRAME, 0) X(CATCH_FRAME, 0) X(UNDERFLOW_FRAME, 0) X(STOP_FRAME, 0) \
	X(BLOCKING_QUEUE, 0) X(BLACKHOLE, 0) \
	X(MVAR_CLEAN, "MVAR") X(MVAR_DIRTY, "MVAR") X(TVAR, 0) X(ARR_WORDS, 0) \
	X(MUT_ARR_PTRS_CLEAN, "MUT_ARR_PTRS") X(MUT_ARR_PTRS_DIRTY, "MUT_ARR_PTRS") \
	X(MUT_ARR_PTRS_FROZEN_DIRTY, "MUT_ARR_PTRS_FROZEN") \
	X(MUT_ARR_PTRS_FROZEN_CLEAN, "MUT_ARR_PTRS_FROZEN") \
	X(MUT_VAR_CLEAN, "MUT_VAR") X(MUT_VAR_DIRTY, "MUT_VAR") \
	X(WEAK, 0) X(PRIM, 0) X(MUT_PRIM, 0) X(TSO, 0) X(STACK, 0) X(TREC_CHUNK, 0) \
	X(ATOMICALLY_FRAME, 0) X(CATCH_RETRY_FRAME, 0) X(CATCH_STM_FRAME, 0) X(WHITEHOLE, 0) \
	X(SMALL_MUT_ARR_PTRS_CLEAN, "SMALL_MUT_ARR_PTRS") \
	X(SMALL_MUT_ARR_PTRS_DIRTY, "SMALL_MUT_ARR_PTRS") \
	X(SMALL_MUT_ARR_PTRS_FROZEN_DIRTY, "SMALL_MUT_ARR_PTRS_FROZEN") \
	X(SMALL_MUT_ARR_PTRS_FROZEN_CLEAN, "SMALL_MUT_ARR_PTRS_FROZEN") \
	X(COMPACT_NFDATA, 0) X(CONTINUATION, 0)

enum pv_ghc_closure_type {
#define PV_GHC_ENUM(type, name) GHC_##type,
	PV_GHC_CLOSURE_TYPES(PV_GHC_ENUM)
#undef PV_GHC_ENUM
	GHC_N_CLOSURE_TYPES
};
/* clang-format on */

#define GHC_WORD ((uint64_t)8)
#define GHC_TAG_MASK ((uint64_t)7)
#define GHC_BLOCK_SIZE ((uint64_t)4096)
#define GHC_MBLOCK_SIZE ((uint64_t)1 << 20)
#define GHC_BDESCR_SIZE ((uint64_t)64)
#define GHC_FIRST_BLOCK_OFF ((uint64_t)16384)
#define GHC_BLOCKS_PER_MBLOCK ((uint64_t)252)

enum {
	GHC_BF_EVACUATED = 1,
	GHC_BF_LARGE = 2,
	GHC_BF_PINNED = 4,
	GHC_BF_MARKED = 8,
	GHC_BF_SWEPT = 256,
	GHC_BF_COMPACT = 512,
	GHC_BF_NONMOVING = 1024,
	GHC_BF_NONMOVING_SWEEPING = 2048
};

enum {
	GHC_ARG_GEN = 0,
	GHC_ARG_GEN_BIG = 1,
	GHC_ARG_BCO = 2,
	GHC_ARG_NONE = 3,
	GHC_ARG_PPPPPPPP = 28
};

enum {
	GHC_THREAD_KILLED = 3,
	GHC_THREAD_COMPLETE = 4
};

enum {
	GHC_NOT_BLOCKED = 0,
	GHC_BLOCKED_ON_MVAR = 1,
	GHC_BLOCKED_ON_BLACK_HOLE = 2,
	GHC_BLOCKED_ON_READ = 3,
	GHC_BLOCKED_ON_WRITE = 4,
	GHC_BLOCKED_ON_DELAY = 5,
	GHC_BLOCKED_ON_STM = 6,
	GHC_BLOCKED_ON_CCALL = 10,
	GHC_BLOCKED_ON_CCALL_INTERRUPTIBLE = 11,
	GHC_BLOCKED_ON_THROW_TO = 12,
	GHC_BLOCKED_ON_MVAR_READ = 14,
	GHC_BLOCKED_ON_IO_COMPLETION = 15
};

/* Offsets in bytes. */
enum {
	GHC_BD_START = 0,
	GHC_BD_FREE = 8,
	GHC_BD_SIZE_CLASS = 8, /* of a nonmoving segment, which has no `free` */
	GHC_BD_LINK = 16,
	GHC_BD_SCAN = 24,
	GHC_BD_GEN = 32,
	GHC_BD_GEN_NO = 40,
	GHC_BD_FLAGS = 46,
	GHC_BD_BLOCKS = 48,

	/* An info table lies before the code that an info pointer points to. */
	GHC_INFO_SRT = -4,
	GHC_INFO_TYPE = -8,
	GHC_INFO_LAYOUT = -16,
	/* These three lie further back by what -prof adds to a table. */
	GHC_INFO_CON_DESC = -24,
	GHC_INFO_FUN_TYPE = -24,
	GHC_INFO_FUN_BITMAP = -32,

	GHC_RET_FUN_FUN = 16,
	GHC_TREC_CAPACITY = 16,
	GHC_COMPACT_BLOCK_OWNER = 8,
	GHC_COMPACT_BLOCK_SIZE = 24,
	GHC_NURSERY_SIZE = 16,

	GHC_COST_CENTRE_STACK = 8, /* in a closure's header */
	GHC_CCS_CENTRE = 8,
	GHC_CCS_CALLER = 16,
	GHC_CC_LABEL = 8,
	GHC_CC_MODULE = 16,
	GHC_CC_SOURCE = 24
};

/* Offsets into closures, without what -prof adds to their headers. Read them through GHC_AT. */
enum {
	GHC_PLAIN_PAYLOAD = 8,
	GHC_PLAIN_THUNK_PAYLOAD = 16,
	GHC_PLAIN_INDIRECTEE = 8,
	GHC_PLAIN_CAF_LINK = 16,
	GHC_PLAIN_CAF_SAVED_INFO = 24,
	GHC_PLAIN_PAP_N_ARGS = 12,
	GHC_PLAIN_PAP_FUN = 16,
	GHC_PLAIN_AP_N_ARGS = 20,
	GHC_PLAIN_AP_FUN = 24,
	GHC_PLAIN_AP_STACK_SIZE = 16,
	GHC_PLAIN_AP_STACK_FUN = 24,
	GHC_PLAIN_AP_STACK_PAYLOAD = 32,
	GHC_PLAIN_ARRAY_LENGTH = 8,
	GHC_PLAIN_ARRAY_WORDS = 16,
	GHC_PLAIN_ARRAY_PAYLOAD = 24,
	GHC_PLAIN_SMALL_ARRAY_PAYLOAD = 16,
	GHC_PLAIN_BYTES_PAYLOAD = 16,
	GHC_PLAIN_BCO_SIZE = 36,
	GHC_PLAIN_BCO_BITMAP = 40,
	GHC_PLAIN_WEAK_C_FINALIZERS = 8,
	GHC_PLAIN_WEAK_KEY = 16,
	GHC_PLAIN_WEAK_VALUE = 24,
	GHC_PLAIN_WEAK_FINALIZER = 32,
	GHC_PLAIN_WEAK_LINK = 40,
	GHC_PLAIN_STACK_SIZE = 8,
	GHC_PLAIN_STACK_SP = 16,
	GHC_PLAIN_STACK_PAYLOAD = 24,
	GHC_PLAIN_TREC_PREVIOUS = 8,
	GHC_PLAIN_TREC_COUNT = 16,
	GHC_PLAIN_TREC_ENTRIES = 24,
	GHC_PLAIN_COMPACT_HP = 24,
	GHC_PLAIN_COMPACT_NURSERY = 40,
	GHC_PLAIN_CONTINUATION_SIZE = 24,
	GHC_PLAIN_CONTINUATION_PAYLOAD = 32
};
#define GHC_AT(ghc, field) (GHC_PLAIN_##field + (ghc)->layout->profiling)

enum pv_ghc_series {
	PV_GHC_9_0,
	PV_GHC_9_6,
	PV_GHC_9_10,
	PV_GHC_SERIES_COUNT
};

struct pv_ghc_flavour {
	bool threaded, debug, profiled;
};

/* Each `size` is that of the whole structure, and the rest are offsets into it, or 0 for none. */
struct pv_ghc_layout {
	enum pv_ghc_series series;
	const char *version; /* that these figures are from */
	struct pv_ghc_flavour flavour;
	uint64_t profiling; /* the bytes that -prof adds to each header and to each info table */
	unsigned closure_types;
	struct {
		uint64_t size, link, global_link, stack, what_next, why_blocked, block_info, id,
			capability, trec, label, blocked_exceptions, blocking_queues;
	} tso;
	struct {
		uint64_t size, large_objects, threads, weak_pointers, next, collections;
		uint64_t mark; /* `compact` follows it */
		uint64_t old_blocks, old_threads, old_weak_pointers;
	} generation;
	struct {
		uint64_t current_tso, current_nursery;
	} registers;
	struct {
		uint64_t size, generations, nonmoving, dense_classes, statistics, signal_handlers;
	} flags;
	struct {
		uint64_t size, collections, allocated, last_generation, live_bytes, last_allocated,
			last_copied;
		uint64_t copied, max_live, max_heap, last_large, last_compact, last_heap;
		uint64_t start_time, mutator_time, collector_time, total_time, last_time;
	} stats;
	uint64_t trec_entry_size;

	/* The installed headers have only some of this, so it is checked against the target. */
	struct {
		uint64_t size, registers, number, in_haskell, run_queue, saved_mut_lists,
			pinned_block, weak_pointers, inbox;
		bool in_array; /* `capabilities` is the array itself, and no pointer to it */
	} capability;
};

/* For "9.6" or "9.6.2". False for a series that we do not know. */
bool pv_ghc_series(const char *version, enum pv_ghc_series *series);
struct pv_ghc_layout pv_ghc_layout(enum pv_ghc_series series, struct pv_ghc_flavour flavour);

#endif
