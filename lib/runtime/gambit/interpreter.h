/*
 * Places in interpreted code. The interpreter turns each expression into a node: a vector with its
 * parent, the compiled procedure that runs it, and its position in the source.
 */
#ifndef PV_RUNTIME_GAMBIT_INTERPRETER_H
#define PV_RUNTIME_GAMBIT_INTERPRETER_H

#include "runtime/gambit/frames.h"

/* The node that a frame of the interpreter's is working on, and that a closure runs. Else 0. */
uint64_t pv_gambit_node_of_frame(struct pv_gambit *gambit, const struct pv_gambit_frame *frame);
uint64_t pv_gambit_node_of_closure(struct pv_gambit *gambit, uint64_t closure);
/* It has the name of the top-level definition, and `pc` is in the interpreter. */
struct pv_place pv_gambit_node_place(struct pv_gambit *gambit, uint64_t node, pv_addr pc);
/* The node's, if the frame has one, and otherwise the label's. */
struct pv_place pv_gambit_frame_place(struct pv_gambit *gambit,
				      const struct pv_gambit_frame *frame);

/* Whether the frame waits for a procedure that its node has called. */
bool pv_gambit_is_in_call(struct pv_gambit *gambit, const struct pv_gambit_frame *frame);
/*
 * Given such a frame with only compiled code above it: the node that called that code. 0 if it was
 * a tail call that has left no sure trace.
 */
uint64_t pv_gambit_calling_node(struct pv_gambit *gambit, const struct pv_gambit_frame *frame);

#endif
