/*
 * A continuation's frames, on the stack or in the heap. A frame's return label gives its size, the
 * slots that are live, and the one that leads on to the next frame.
 */
#ifndef PV_RUNTIME_GAMBIT_FRAMES_H
#define PV_RUNTIME_GAMBIT_FRAMES_H

#include "runtime/gambit/emulator.h"
#include "runtime/gambit/gambit.h"

enum pv_gambit_footing {
	PV_GAMBIT_ON_STACK,
	PV_GAMBIT_IN_HEAP,
	PV_GAMBIT_AT_END,
	PV_GAMBIT_LOST
};

/* The rest of it is known only on the stack and in the heap. */
struct pv_gambit_frame {
	enum pv_gambit_footing footing;
	const struct pv_gambit_emulator *future; /* whose stores count as made; may be NULL */
	pv_addr address;			 /* its lowest word, or its header */
	pv_addr base;				 /* slot N lies N words below this */
	uint64_t label;
	bool is_check;	 /* its last slots are all the registers, whether or not they are needed */
	bool is_to_come; /* the emulator made it */
	bool follows_break;  /* it was reached by a pointer, and need not lie next to the last */
	unsigned size, link; /* in slots, which count from 1 */
	uint64_t live_bits;
	pv_addr live_words; /* where the bits are, if not 0 */
};

bool pv_gambit_is_return_label(struct pv_gambit *gambit, uint64_t value);
/* The slots that compiled code has pushed where it makes a check. False for any other label. */
bool pv_gambit_slots_at_check(struct pv_gambit *gambit, uint64_t label, unsigned *slots);

/* The frame that code with this frame pointer will return to. */
struct pv_gambit_frame pv_gambit_frame_at(struct pv_gambit *gambit,
					  const struct pv_gambit_emulator *future, pv_addr fp,
					  struct pv_gambit_value label);
/* The frame that a continuation, a break in the stack or a frame in the heap points to. */
struct pv_gambit_frame pv_gambit_frame_from(struct pv_gambit *gambit,
					    const struct pv_gambit_emulator *future,
					    uint64_t pointer);
void pv_gambit_next_frame(struct pv_gambit *gambit, struct pv_gambit_frame *frame);
/* No chain of frames is longer, unless it is damaged into a ring. */
uint64_t pv_gambit_most_frames(struct pv_gambit *gambit);

/* Whether the slot holds a value of the program's. The link does not. */
bool pv_gambit_is_live(struct pv_gambit *gambit, const struct pv_gambit_frame *frame,
		       unsigned slot);
struct pv_gambit_value pv_gambit_in_slot(struct pv_gambit *gambit,
					 const struct pv_gambit_frame *frame, unsigned slot);

static inline bool pv_gambit_has_frame(const struct pv_gambit_frame *frame)
{
	return frame->footing <= PV_GAMBIT_IN_HEAP;
}

static inline unsigned pv_gambit_aligned_slots(unsigned slots)
{
	return (slots + 3) & ~3U;
}

/* Above a check's own slots come the registers, its label, and padding. */
#define PV_GAMBIT_CHECK_WORDS 12
#define PV_GAMBIT_CHECK_LABEL 6 /* words above the frame pointer */

static inline bool pv_gambit_is_register(const struct pv_gambit_frame *frame, unsigned slot)
{
	return frame->is_check &&
	       frame->base - GAMBIT_AT(slot) < frame->address + GAMBIT_AT(PV_GAMBIT_CHECK_WORDS);
}

#endif
