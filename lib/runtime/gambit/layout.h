/*
 * How Gambit 4.9.3 lays out its objects and its state on x86-64, with one processor and one VM.
 * tests/test_gambit_programs.py compares these with the installed gambit.h.
 */
#ifndef PV_RUNTIME_GAMBIT_LAYOUT_H
#define PV_RUNTIME_GAMBIT_LAYOUT_H

#include "base/base.h"

#define GAMBIT_VERSION 409003
#define GAMBIT_WORD ((uint64_t)8)
#define GAMBIT_AT(words) (GAMBIT_WORD * (words))

/* The low two bits of a value. */
enum {
	GAMBIT_TAG_FIXNUM,
	GAMBIT_TAG_SUBTYPED,
	GAMBIT_TAG_SPECIAL,
	GAMBIT_TAG_PAIR
};

#define GAMBIT_SPECIAL(n) ((uint64_t)(4 * (n) + GAMBIT_TAG_SPECIAL))
#define GAMBIT_FALSE GAMBIT_SPECIAL(-1)
#define GAMBIT_NULL GAMBIT_SPECIAL(-3)
#define GAMBIT_VOID GAMBIT_SPECIAL(-5) /* which also ends a continuation */

/* The low three bits of a header. One whose low two are 3 is the address of a copy. */
enum {
	GAMBIT_MOVABLE = 0,
	GAMBIT_FORWARDED = 3,
	GAMBIT_STILL = 5,
	GAMBIT_PERMANENT = 6
};

enum {
	GAMBIT_VECTOR,
	GAMBIT_PAIR,
	GAMBIT_RATNUM,
	GAMBIT_CPXNUM,
	GAMBIT_STRUCTURE,
	GAMBIT_BOXVALUES,
	GAMBIT_MEROON,
	GAMBIT_JAZZ,
	GAMBIT_SYMBOL,
	GAMBIT_KEYWORD,
	GAMBIT_FRAME,
	GAMBIT_CONTINUATION,
	GAMBIT_PROMISE,
	GAMBIT_WEAK,
	GAMBIT_PROCEDURE,
	GAMBIT_RETURN,
	GAMBIT_FOREIGN = 18, /* this and all after it hold no values */
	GAMBIT_STRING,
	GAMBIT_S8VECTOR,
	GAMBIT_U8VECTOR,
	GAMBIT_S16VECTOR,
	GAMBIT_U16VECTOR,
	GAMBIT_S32VECTOR,
	GAMBIT_U32VECTOR,
	GAMBIT_F32VECTOR,
	GAMBIT_S64VECTOR,
	GAMBIT_U64VECTOR,
	GAMBIT_F64VECTOR,
	GAMBIT_FLONUM,
	GAMBIT_BIGNUM,
	GAMBIT_SUBTYPES
};

/* Offsets in `___gstate0`, which begins with the one processor's state. */
enum {
	GAMBIT_STACK_TRIP = 0,
	GAMBIT_FP = 16,
	GAMBIT_STACK_BREAK = 32,
	GAMBIT_HEAP_LIMIT = 40,
	GAMBIT_HP = 48,
	GAMBIT_REGISTERS = 56,
	GAMBIT_PC = 96,
	GAMBIT_ARGUMENT_COUNT = 104,
	GAMBIT_SAVED = 112,
	GAMBIT_STACK_LIMIT_HANDLER = 152,
	GAMBIT_HEAP_LIMIT_HANDLER = 160,
	GAMBIT_FIRST_CALL_HANDLER = 168,
	GAMBIT_LAST_CALL_HANDLER = 208,
	GAMBIT_FORCE_HANDLER = 216,
	GAMBIT_BREAK_HANDLER = 232,
	GAMBIT_INTERNAL_RETURN = 240,
	GAMBIT_TEMP1 = 256,
	GAMBIT_PROCESSOR = 368,
	GAMBIT_HALF_IN_USE = 584,
	GAMBIT_STACK_SECTION = 600,
	GAMBIT_STACK_START = 608,
	GAMBIT_HEAP_SECTION = 632,
	GAMBIT_HEAP_START = 640,
	GAMBIT_SCAN_POINTER = 704,
	GAMBIT_STILL_LIST = 720,
	GAMBIT_STILL_WORDS = 728,
	GAMBIT_DEFERRED_STILL_WORDS = 736,
	GAMBIT_ALLOCATED_LESS_OCCUPIED = 744,
	GAMBIT_COUNTED_BLOCKS = 752,
	GAMBIT_WAITING_WILLS = 792,
	GAMBIT_DUE_WILLS = 800,
	GAMBIT_EARLIER_SECTION_WORDS = 816,
	GAMBIT_VM = 856,
	GAMBIT_HEAP_WORDS = 1032,
	GAMBIT_SECTIONS = 1072,
	GAMBIT_SECTIONS_IN_USE = 1088,
	/* From here to GAMBIT_LAST_STILL they are doubles. Times come as user, system and real. */
	GAMBIT_COLLECTIONS = 1096,
	GAMBIT_GC_TIMES = 1104,
	GAMBIT_LAST_TIMES = 1128,
	GAMBIT_LAST_HEAP = 1152,
	GAMBIT_LAST_ALLOCATED = 1160,
	GAMBIT_LAST_LIVE = 1168,
	GAMBIT_LAST_MOVABLE = 1176,
	GAMBIT_LAST_STILL = 1184,
	GAMBIT_SETUP_STATE = 1200,
	GAMBIT_SYMBOL_TABLE = 1480,
	GAMBIT_KEYWORD_TABLE = 1488,
	GAMBIT_GLOBALS = 1544,
	GAMBIT_STATE_SIZE = 3624
};

/* Offsets in the runtime's other structures, and from an object's header. */
enum {
	GAMBIT_GLOBAL_NEXT = 16,
	GAMBIT_BLOCK_NEXT = 8,
	GAMBIT_BLOCK_DATA = 24,
	GAMBIT_SECTIONS_COUNT = 4,
	GAMBIT_SECTIONS_ARRAY = 24,
	GAMBIT_SECTION_BASE = 24,
	GAMBIT_STILL_PREFIX = 40, /* which begins with the link to the next */
	GAMBIT_STILL_REFERENCES = -32,
	GAMBIT_STILL_LENGTH = -24,
	GAMBIT_LABEL_CODE = -16, /* or a procedure's name, in the label that introduces it */
	GAMBIT_LABEL_HOST = -8,
	GAMBIT_LABEL_SIZE = 32
};

/* Counts, and the numbers of fields. */
enum {
	GAMBIT_REGISTER_COUNT = 5,
	GAMBIT_ARGUMENT_REGISTERS = 3,
	GAMBIT_SAVED_COUNT = 3,
	GAMBIT_PROCESSOR_FIELDS = 21,
	GAMBIT_VM_FIELDS = 20,
	GAMBIT_CDR = 0,
	GAMBIT_CAR = 1,
	GAMBIT_SYMBOL_NEXT = 2,
	GAMBIT_SYMBOL_GLOBAL = 3,
	GAMBIT_WILL_TESTATOR = 1,
	GAMBIT_WILL_FIELDS = 3,
	GAMBIT_TABLE_FLAGS = 1,
	GAMBIT_TABLE_FIRST_KEY = 5,
	GAMBIT_TYPE_NAME = 2,
	GAMBIT_TYPE_SUPER = 4,
	GAMBIT_TYPE_FIELDS = 5,
	GAMBIT_CURRENT_THREAD = 14,
	GAMBIT_THREAD_CONTINUATION = 23
};

enum {
	GAMBIT_WEAK_KEYS = 1,
	GAMBIT_WEAK_VALUES = 2,
	GAMBIT_ALLOCATED_KEYS = 16
};

/* Each section has two halves of this size, and a collection copies from one to the other. */
#define GAMBIT_HALF GAMBIT_AT(65536)
/* A collection ends a chunk of copies with a link word once it has this many bytes. */
#define GAMBIT_CHUNK GAMBIT_AT(255)

static inline unsigned pv_gambit_tag(uint64_t value)
{
	return value & 3;
}

static inline bool pv_gambit_is_pointer(uint64_t value)
{
	return value & 1;
}

static inline pv_addr pv_gambit_untag(uint64_t value)
{
	return value & ~UINT64_C(7);
}

static inline int64_t pv_gambit_fixnum(uint64_t value)
{
	return (int64_t)value >> 2;
}

static inline unsigned pv_gambit_kind(uint64_t header)
{
	return header & 7;
}

static inline unsigned pv_gambit_subtype(uint64_t header)
{
	return header >> 3 & (GAMBIT_SUBTYPES - 1);
}

static inline uint64_t pv_gambit_bytes(uint64_t header)
{
	return header >> 8;
}

static inline uint64_t pv_gambit_words(uint64_t header)
{
	return (pv_gambit_bytes(header) + GAMBIT_WORD - 1) / GAMBIT_WORD;
}

/* In bytes, of a vector of any kind, a string or a bignum. */
static inline unsigned pv_gambit_element_size(unsigned subtype)
{
	if (subtype < GAMBIT_STRING || subtype >= GAMBIT_S64VECTOR)
		return GAMBIT_WORD;
	if (subtype == GAMBIT_STRING || subtype >= GAMBIT_S32VECTOR)
		return 4;
	return subtype >= GAMBIT_S16VECTOR ? 2 : 1;
}

#endif
