/*
 * Objects and their edges. Frames that a continuation has captured stay on the stack until the next
 * collection. There a run of them counts as one object, which starts with its return label.
 */
#ifndef PV_RUNTIME_GAMBIT_OBJECTS_H
#define PV_RUNTIME_GAMBIT_OBJECTS_H

#include "runtime/gambit/frames.h"

/* Whether an object that is not permanent could have this header. */
bool pv_gambit_is_header(uint64_t header);
/* The object in the heap that a value points to. 0 for a permanent one, or no pointer. */
pv_addr pv_gambit_target(struct pv_gambit *gambit, uint64_t value);
/* The fields from `first` up to the result hold values. Not for a frame. */
uint64_t pv_gambit_value_fields(uint64_t header, uint64_t *first);
/* The frame that an object is, or that a run on the stack starts with. Else it is lost. */
struct pv_gambit_frame pv_gambit_first_frame(struct pv_gambit *gambit, pv_addr address);
/* Goes to the next frame. False if that is part of another object. */
bool pv_gambit_continue_run(struct pv_gambit *gambit, struct pv_gambit_frame *frame);
struct pv_error *pv_gambit_decode(struct pv_gambit *gambit, pv_addr address,
				  struct pv_object *object);

struct pv_error *pv_gambit_object_at(struct pv_runtime *runtime, pv_addr address,
				     struct pv_object *object);
struct pv_error *pv_gambit_scan(struct pv_runtime *runtime, pv_addr address,
				struct pv_object *object, struct pv_edge_visitor *visitor);
struct pv_error *pv_gambit_outline(struct pv_runtime *runtime, struct pv_batch *batch);

#endif
