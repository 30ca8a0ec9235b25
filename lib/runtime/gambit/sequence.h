/*
 * Reads a section from one object to the next. Between them may lie a collection's links, and what
 * was cut off an object that has been shrunk, which can look like anything.
 */
#ifndef PV_RUNTIME_GAMBIT_SEQUENCE_H
#define PV_RUNTIME_GAMBIT_SEQUENCE_H

#include "runtime/gambit/gambit.h"

/* Starts as {gambit, range}. */
struct pv_gambit_sequence {
	struct pv_gambit *gambit;
	struct pv_gambit_range left;
	pv_addr address; /* of the present object */
	uint64_t header;
	bool may_have_shrunk; /* the present object, or one just before a gap */
	bool had_gap;
};

/* False if there is no other object in the range. */
bool pv_gambit_next_object(struct pv_gambit_sequence *sequence);
/* The movable object, in a half that is in use, that the address is surely in; or 0. */
pv_addr pv_gambit_movable_at(struct pv_gambit *gambit, uint64_t pointer);
/* The same during a collection, among the copies that it has made. */
pv_addr pv_gambit_copy_at(struct pv_gambit *gambit, pv_addr address);
struct pv_error *pv_gambit_locate(struct pv_runtime *runtime, pv_addr pointer,
				  struct pv_object *object);

#endif
