/*
 * The state that the parts of the Gambit runtime share. Reads go through a cache and give 0 where
 * there is no memory, so each operation lies between `pv_gambit_enter` and `pv_gambit_leave`.
 *
 * An object's address is that of its header, which is its Scheme value without the tag.
 */
#ifndef PV_RUNTIME_GAMBIT_GAMBIT_H
#define PV_RUNTIME_GAMBIT_GAMBIT_H

#include "runtime/gambit/layout.h"
#include "runtime/memory.h"
#include "runtime/pool.h"
#include "runtime/runtime.h"

/* No list in the runtime is longer, unless it is damaged into a ring. */
#define PV_GAMBIT_LONGEST_LIST ((uint64_t)1 << 26)

struct pv_gambit_range {
	pv_addr start, end;
};

static inline bool pv_gambit_in(struct pv_gambit_range range, pv_addr address)
{
	return address - range.start < range.end - range.start;
}

/* Places in the runtime's code. */
struct pv_gambit_landmarks {
	struct pv_gambit_range library, trampoline, collector, still_maker;
	pv_addr outset;	  /* before there is a heap */
	pv_addr settled;  /* in a collection: all is copied or swept, and no section is freed yet */
	pv_addr end;	  /* of a collection */
	pv_addr verdict;  /* after that, with 1 in rax if the heap has overflowed */
	pv_addr refill;	  /* the heap pointer has passed its limit */
	pv_addr shutdown; /* the heap is still whole */
};

struct pv_gambit_type {
	const char *name;
	unsigned subtype;
	struct pv_place place;
};

struct pv_gambit_running;

/* What has been read at this epoch. */
struct pv_gambit_now {
	bool knows_sections, knows_stills, knows_globals;
	pv_addr_vec sections; /* the first word of each, by address */
	uint64_t half;	      /* the offset of the half that is in use */
	pv_addr recent;	      /* the half that last had a pointer in it */
	pv_addr_vec stills;   /* by address */
	struct pv_map types;  /* a key plus one, by the descriptor or the code that decides it */
	struct pv_gambit_running *running;
};

struct pv_gambit {
	struct pv_runtime runtime;
	pv_addr state; /* ___gstate0 */
	struct pv_gambit_landmarks code;
	struct pv_memory memory;
	struct pv_pool strings;
	uint64_t epoch;
	struct pv_gambit_now now;

	PV_VEC(struct pv_gambit_type) types; /* the first are those of the subtypes */
	struct pv_map type_keys;	     /* a key plus one, by the name's own address */
	struct pv_map places;		     /* by label */
	struct pv_map hosts;		     /* the C labels of each module's code */
	struct pv_map symbols; /* by a global variable's address, and by its procedure */
};

void pv_gambit_forget(struct pv_gambit *gambit);

static inline struct pv_gambit *pv_gambit_enter(struct pv_runtime *runtime)
{
	struct pv_gambit *gambit = (struct pv_gambit *)runtime;
	if (gambit->epoch != runtime->target->epoch)
		pv_gambit_forget(gambit);
	return gambit;
}

/* The operation's result: `error`, unless a failed read or allocation came before it. */
struct pv_error *pv_gambit_leave(struct pv_gambit *gambit, struct pv_error *error);

/* Passes on whether an allocation worked, and fails the operation if not. */
static inline bool pv_gambit_allocated(struct pv_gambit *gambit, bool worked)
{
	if (!worked)
		pv_memory_fail(&gambit->memory, pv_error_no_memory());
	return worked;
}

static inline uint64_t pv_gambit_word(struct pv_gambit *gambit, pv_addr address)
{
	return pv_memory_word(&gambit->memory, address);
}

static inline uint64_t pv_gambit_state(struct pv_gambit *gambit, unsigned offset)
{
	return pv_gambit_word(gambit, gambit->state + offset);
}

static inline pv_addr pv_gambit_slot(uint64_t object, uint64_t index)
{
	return pv_gambit_untag(object) + GAMBIT_AT(1 + index);
}

/* These take an object's address or its value. What a collection has copied keeps its fields. */
static inline uint64_t pv_gambit_field(struct pv_gambit *gambit, uint64_t object, uint64_t index)
{
	return pv_gambit_word(gambit, pv_gambit_slot(object, index));
}

static inline uint64_t pv_gambit_header(struct pv_gambit *gambit, uint64_t object)
{
	uint64_t header = pv_gambit_word(gambit, pv_gambit_untag(object));
	return pv_gambit_tag(header) == GAMBIT_FORWARDED
		       ? pv_gambit_word(gambit, pv_gambit_untag(header))
		       : header;
}

/* Whether a value is an object of this subtype, with at least so many fields. */
bool pv_gambit_is(struct pv_gambit *gambit, uint64_t value, unsigned subtype, uint64_t fields);

/* It lasts as long as the runtime, and equal strings have one address. */
PV_PRINTF(2, 3) const char *pv_gambit_string(struct pv_gambit *gambit, const char *format, ...);
/* The same for a text, which it frees. */
const char *pv_gambit_keep(struct pv_gambit *gambit, struct pv_text *text);
/* Appends a character in UTF-8, or an escape for one that cannot be shown. */
void pv_gambit_write_character(struct pv_text *out, uint32_t character);
/* The text of a string, a symbol or a keyword, cut short if it is long; NULL for other values. */
const char *pv_gambit_text(struct pv_gambit *gambit, uint64_t value);

#endif
