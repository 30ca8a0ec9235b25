/* How OCaml's native runtime lays out its values and its own structures on x86-64. */
#ifndef PV_RUNTIME_OCAML_LAYOUT_H
#define PV_RUNTIME_OCAML_LAYOUT_H

#include "base/regs.h"

#define OCAML_WORD ((uint64_t)8)
/* The offset of a structure's Nth word. */
#define OCAML_AT(n) ((uint64_t)(n)*OCAML_WORD)

enum pv_ocaml_tag {
	OCAML_FORCING = 244, /* this and the next are ordinary tags in OCaml 4 */
	OCAML_CONTINUATION = 245,
	OCAML_LAZY = 246,
	OCAML_CLOSURE = 247,
	OCAML_OBJECT = 248,
	OCAML_INFIX = 249,
	OCAML_FORWARD = 250,
	OCAML_ABSTRACT = 251, /* from here on, the collector does not look inside */
	OCAML_STRING = 252,
	OCAML_FLOAT = 253,
	OCAML_FLOAT_ARRAY = 254,
	OCAML_CUSTOM = 255
};

#define OCAML_COLOUR ((uint64_t)3 << 8)
/* OCaml 4's colours. Black is also what OCaml 5 gives to blocks outside its heap. */
#define OCAML_WHITE ((uint64_t)0)
#define OCAML_BLUE ((uint64_t)2 << 8)
#define OCAML_BLACK OCAML_COLOUR

#define OCAML_LARGEST_YOUNG 256 /* in words, without the header */

static inline unsigned pv_ocaml_tag(uint64_t header)
{
	return header & 0xff;
}

/* Without the header. */
static inline uint64_t pv_ocaml_words(uint64_t header)
{
	return header >> 10;
}

/* With the header. */
static inline uint64_t pv_ocaml_bytes(uint64_t header)
{
	return (pv_ocaml_words(header) + 1) * OCAML_WORD;
}

/* The registers that a frame descriptor can name, in its order. */
#define OCAML_REGISTERS 13
extern const enum pv_reg pv_ocaml_registers[OCAML_REGISTERS];

struct pv_ocaml_layout {
	const char *version;
	const char *separator; /* in a symbol, between the unit and the name */
	bool is_multicore;
	struct {
		uint64_t young_ptr, young_start, young_end;
		uint64_t gc_regs, local_roots, last_exception;
		uint64_t minor_words, promoted_words, major_words;
	} state;
	/* A system thread's block. */
	struct {
		uint64_t next, stack, gc_regs, local_roots, last_exception;
	} thread;
	uint64_t tracked_data; /* in one of Gc.Memprof's entries */
};
extern const struct pv_ocaml_layout pv_ocaml_4_13, pv_ocaml_5_3;

/* What only OCaml 4 has, in its state and in a thread's block. */
#define OCAML4_IN_MINOR_COLLECTION OCAML_AT(11)
#define OCAML4_STACK_BOTTOM OCAML_AT(26)
#define OCAML4_RETURN_ADDRESS OCAML_AT(27)
#define OCAML4_MINOR_COLLECTIONS OCAML_AT(40)
#define OCAML4_MAJOR_COLLECTIONS OCAML_AT(41)
#define OCAML4_HEAP_WORDS OCAML_AT(42)
#define OCAML4_TOP_HEAP_WORDS OCAML_AT(43)
#define OCAML4_COMPACTIONS OCAML_AT(44)
#define OCAML4_THREAD_RETURN_ADDRESS OCAML_AT(5)
enum {
	OCAML4_MARKING = 0,
	OCAML4_SWEEPING = 2
};

/* What only OCaml 5 has. */
#define OCAML5_CURRENT_STACK OCAML_AT(5)
#define OCAML5_C_STACK OCAML_AT(8)
#define OCAML5_ALLOCATED_WORDS OCAML_AT(16)
#define OCAML5_EPHEMERONS OCAML_AT(21)
#define OCAML5_FINALISERS OCAML_AT(22)
#define OCAML5_SHARED_HEAP OCAML_AT(35)
#define OCAML5_ID OCAML_AT(36)
#define OCAML5_UNIQUE_ID OCAML_AT(37)
#define OCAML5_LOCAL_STORAGE OCAML_AT(38)
#define OCAML5_MEMPROF OCAML_AT(58)
#define OCAML5_THREAD_DOMAIN OCAML_AT(3)
/* A fiber's stack, and the handler that lies just past its end. */
#define OCAML5_STACK_SP OCAML_AT(0)
#define OCAML5_STACK_HANDLER OCAML_AT(2)
#define OCAML5_HANDLER_PARENT OCAML_AT(3)
/* What lies on an OCaml stack under the frames that C has called. */
#define OCAML5_CALLBACK_C_STACK OCAML_AT(2)
#define OCAML5_CALLBACK_GC_REGS OCAML_AT(3)
#define OCAML5_CALLBACK_SIZE OCAML_AT(4)
/* What lies on the C stack there. */
#define OCAML5_LINK_SP OCAML_AT(1)
#define OCAML5_LINK_SIZE OCAML_AT(3)

/* The same in both. */
#define OCAML_EPHEMERON_DATA 1
#define OCAML_EPHEMERON_KEYS 2
/* What CAMLparam and CAMLlocal link together. */
#define OCAML_LOCALS_TABLE_COUNT OCAML_AT(1)
#define OCAML_LOCALS_ITEM_COUNT OCAML_AT(2)
#define OCAML_LOCALS_TABLES OCAML_AT(3)

#endif
