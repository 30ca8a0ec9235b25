/*
 * Where CRuby keeps things, in bytes. The collector's own structures are in no installed header, so
 * landmarks.c checks those offsets against the code that uses them.
 */
#ifndef PV_RUNTIME_RUBY_LAYOUT_H
#define PV_RUNTIME_RUBY_LAYOUT_H

#include "base/base.h"

#define RUBY_WORD ((uint64_t)8)
#define RUBY_AT(index) (RUBY_WORD * (uint64_t)(index))
#define RUBY_SMALLEST_SLOT 40
#define RUBY_MOST_POOLS 5

/* The low bits of an object's first word. */
enum ruby_kind {
	RUBY_NONE,
	RUBY_OBJECT,
	RUBY_CLASS,
	RUBY_MODULE,
	RUBY_FLOAT,
	RUBY_STRING,
	RUBY_REGEXP,
	RUBY_ARRAY,
	RUBY_HASH,
	RUBY_STRUCT,
	RUBY_BIGNUM,
	RUBY_FILE,
	RUBY_DATA,
	RUBY_MATCH,
	RUBY_COMPLEX,
	RUBY_RATIONAL,
	RUBY_SYMBOL = 0x14,
	RUBY_IMEMO = 0x1a,
	RUBY_ICLASS = 0x1c,
	RUBY_ZOMBIE,
	RUBY_MOVED,
	RUBY_KINDS = 0x20
};

/* The kinds of RUBY_IMEMO, which are the interpreter's own records. */
enum ruby_memo {
	RUBY_MEMO_ENV,
	RUBY_MEMO_SVAR = 2,
	RUBY_MEMO_METHOD = 6,
	RUBY_MEMO_ISEQ,
	RUBY_MEMO_BUFFER,
	RUBY_MEMO_CONSTANT_CACHE = 13,
	RUBY_MEMOS = 16
};

#define RUBY_USER(n) (UINT64_C(1) << (12 + (n)))
#define RUBY_HAS_OTHER_IVARS (UINT64_C(1) << 10)
#define RUBY_FROZEN (UINT64_C(1) << 11)
#define RUBY_EMBEDDED RUBY_USER(1) /* of an array or an object; a string has it if it is not */
#define RUBY_STRING_IS_BORROWED RUBY_USER(18)
#define RUBY_STRING_IS_INTERNED RUBY_USER(17)
#define RUBY_HASH_HAS_DEFAULT_PROC RUBY_USER(2)
#define RUBY_HASH_IS_LARGE RUBY_USER(3)
#define RUBY_ENCODING(flags) ((flags) >> 22 & 127)
#define RUBY_LAST_PLAIN_ENCODING 2 /* up to this one, a string ends with one zero byte */
#define RUBY_TRUE 0x14

/* In objects. */
enum {
	RUBY_CLASS_OF = 8,
	RUBY_BODY = 16, /* also a superclass, a length, a destination, or a type of data */
	RUBY_STRING_BYTES = 24,
	RUBY_STRING_CAPACITY = 32, /* or what it shares with */
	RUBY_ARRAY_CAPACITY = 24,  /* the same */
	RUBY_ARRAY_ITEMS = 32,
	RUBY_STRUCT_ITEMS = 24,
	RUBY_DATA_IS_TYPED = 24,
	RUBY_DATA_POINTER = 32,
	RUBY_METHOD_DEFINITION = 16,
	RUBY_METHOD_NAME = 24,
	RUBY_METHOD_OWNER = 32,
	RUBY_ENV_ISEQ = 8,
	RUBY_ENV_EP = 16,
};

/* In tables, and in other structures outside the heap. */
enum {
	RUBY_ST_COUNT = 16,
	RUBY_ST_BINS = 24,
	RUBY_ST_FIRST = 32,
	RUBY_ST_BOUND = 40,
	RUBY_ST_ENTRIES = 48,
	RUBY_ST_SIZE = 56,
	RUBY_ST_ENTRY_SIZE = 24,
	RUBY_SMALL_TABLE_SIZE = 128,
	RUBY_ID_TABLE_ITEMS = 16,
	RUBY_CONSTANT_VALUE = 8,
	RUBY_GLOBAL_DATA = 8,
	RUBY_GLOBAL_MARKER = 32,
	RUBY_DEFINITION_CODE = 8,
	RUBY_DEFINITION_NAME = 32,
	RUBY_SHAPE_COUNT = 16,
	RUBY_SHAPE_CAPACITY = 20,
	RUBY_SHAPE_TYPE = 24,
	RUBY_SHAPE_SIZE = 40,
	RUBY_SHAPE_TOO_COMPLEX = 4,
	RUBY_PROC_ISEQ = 16,
	RUBY_PROC_TYPE = 24,
};

/* In the virtual machine, a thread's execution context, and its frames. */
enum {
	RUBY_VM_RACTORS = 24,
	RUBY_VM_MAIN_RACTOR = 32,
	RUBY_VM_MAIN_THREAD = 40,
	RUBY_RACTOR_SELF = 0,
	RUBY_THREAD_SELF = 16,
	RUBY_EC_STACK = 0,
	RUBY_EC_STACK_SIZE = 8,
	RUBY_EC_FRAME = 16,
	RUBY_EC_FIBER = 40,
	RUBY_EC_THREAD = 48,
	RUBY_EC_LOCALS = 56,
	RUBY_EC_MACHINE_STACK = 144,
	RUBY_EC_MACHINE_STACK_SIZE = 160,
	RUBY_FRAME_PC = 0,
	RUBY_FRAME_SP = 8,
	RUBY_FRAME_ISEQ = 16,
	RUBY_FRAME_SELF = 24,
	RUBY_FRAME_EP = 32,
};

/* In the word at a frame's `ep`. */
#define RUBY_FRAME_TYPE 0x7fff0001
#define RUBY_FRAME_OF_C_METHOD 0x55550001
#define RUBY_FRAME_IS_C 0x80
#define RUBY_ENV_IS_OUTERMOST 2
#define RUBY_WORDS_BELOW_EP 2 /* and then come the locals */

/* In an instruction sequence's body. */
enum {
	RUBY_ISEQ_TYPE = 0,
	RUBY_ISEQ_SIZE = 4,
	RUBY_ISEQ_CODE = 8,
	RUBY_ISEQ_OPTIONALS = 28,
	RUBY_ISEQ_ENTRIES = 48,
	RUBY_ISEQ_PATH = 64,
	RUBY_ISEQ_BASE_LABEL = 72,
	RUBY_ISEQ_LABEL = 80,
	RUBY_ISEQ_FIRST_LINE = 88,
	RUBY_ISEQ_OF_METHOD = 1,
	RUBY_ISEQ_OF_CLASS = 3,
};

/* In the collector's state, and in a page's descriptor. */
enum {
	RUBY_MODE_MASK = 3,
	RUBY_MODE_MARKING = 1,
	RUBY_MODE_SWEEPING = 2,
	RUBY_IS_COLLECTING = 0x20,
	RUBY_IS_COMPACTING = 0x40,
	RUBY_MALLOC_INCREASE = 8,
	RUBY_PAGE_SLOT_SIZE = 0,
	RUBY_PAGE_SLOTS = 2,
	RUBY_PAGE_FLAGS = 12,
	RUBY_PAGE_AWAITS_SWEEP = 1,
	RUBY_PAGE_IS_SPARE = 8,
};

struct pv_ruby_layout {
	const char *version;
	uint64_t nil, undefined;
	uint64_t is_singleton, is_shared, is_shared_root; /* flags */
	/* Slots of several sizes, and shapes. The bodies of some kinds begin elsewhere too. */
	bool has_pools;
	unsigned array_length_mask, struct_length_mask;
	unsigned hash_default, class_constants;
	unsigned thread_ec, thread_name, frame_size;
	struct {
		unsigned threads, running, cache;
	} ractor;
	struct {
		unsigned lines, locals, local_count, outermost;
	} iseq;
	struct {
		unsigned flags, is_minor; /* the second is a bit of the first */
		unsigned pages, page_count, lowest, count, minor_count, major_count, compactions;
		unsigned moved, old, marking_ns, sweeping_ns;
		unsigned finalizers; /* 0 if they are marked with the other roots */
		/* Each pool has its own `allocated` and `freed`, this far from the last one's. */
		unsigned allocated, freed, pool_size;
	} space;
	struct {
		uint64_t size;
		unsigned start, unprotected, marks, uncollectible;
	} page;
};

extern const struct pv_ruby_layout pv_ruby_3_1, pv_ruby_3_4;

#endif
