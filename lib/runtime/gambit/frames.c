#include "runtime/gambit/frames.h"

#include "runtime/gambit/spaces.h"

#define RETURN_HEADER (GAMBIT_RETURN << 3 | GAMBIT_PERMANENT)
#define RESERVED_WORDS 3 /* on the stack, between a frame's last slot and the next frame */
#define CHECK_KIND 2

struct descriptor {
	unsigned kind, slots, link;
	uint64_t live_bits;
	pv_addr live_words;
};

bool pv_gambit_is_return_label(struct pv_gambit *gambit, uint64_t value)
{
	return value % GAMBIT_WORD == GAMBIT_TAG_SUBTYPED &&
	       pv_gambit_word(gambit, pv_gambit_untag(value)) == RETURN_HEADER;
}

/* One that is too large for a word is elsewhere, and has its bits after it. */
static struct descriptor descriptor_of(struct pv_gambit *gambit, uint64_t label)
{
	uint64_t word = pv_gambit_field(gambit, label, 0), outside;
	if (word % 4)
		return (struct descriptor){word % 4, word >> 2 & 0x1f, word >> 7 & 0x1f,
					   word >> 12 & 0xfffff, 0};
	outside = pv_gambit_word(gambit, word);
	return (struct descriptor){outside % 4, outside >> 2 & 0x3fff, outside >> 16 & 0x3fff, 0,
				   word + GAMBIT_WORD};
}

bool pv_gambit_slots_at_check(struct pv_gambit *gambit, uint64_t label, unsigned *slots)
{
	if (!pv_gambit_is_return_label(gambit, label))
		return false;
	struct descriptor descriptor = descriptor_of(gambit, label);
	*slots = descriptor.slots;
	return descriptor.kind == CHECK_KIND;
}

static struct pv_gambit_value word_at(struct pv_gambit *gambit,
				      const struct pv_gambit_emulator *future, pv_addr address)
{
	return future ? pv_gambit_peek(future, address)
		      : (struct pv_gambit_value){.bits = pv_gambit_word(gambit, address)};
}

/* `fp` is where the frame pointer would be, if the frame were on the stack. */
static void describe(struct pv_gambit *gambit, pv_addr fp, struct pv_gambit_value label,
		     struct pv_gambit_frame *frame)
{
	bool is_check = label.bits == pv_gambit_state(gambit, GAMBIT_INTERNAL_RETURN);
	if (is_check && !label.is_unknown)
		label = word_at(gambit, frame->future, fp + GAMBIT_AT(PV_GAMBIT_CHECK_LABEL));
	if (label.is_unknown || !pv_gambit_is_return_label(gambit, label.bits)) {
		frame->footing = PV_GAMBIT_LOST;
		return;
	}
	struct descriptor descriptor = descriptor_of(gambit, label.bits);
	frame->label = label.bits;
	frame->is_check = is_check;
	frame->is_to_come = label.is_computed;
	frame->size = is_check ? pv_gambit_aligned_slots(descriptor.slots) + PV_GAMBIT_CHECK_WORDS -
					 RESERVED_WORDS
			       : descriptor.slots;
	frame->link = descriptor.link + 1;
	frame->live_bits = descriptor.live_bits;
	frame->live_words = descriptor.live_words;
	if (frame->link > frame->size || is_check != (descriptor.kind == CHECK_KIND))
		frame->footing = PV_GAMBIT_LOST;
}

static struct pv_gambit_frame on_stack(struct pv_gambit *gambit,
				       const struct pv_gambit_emulator *future, pv_addr fp,
				       struct pv_gambit_value label)
{
	struct pv_gambit_frame frame = {
		.footing = PV_GAMBIT_ON_STACK, .future = future, .address = fp};
	describe(gambit, fp, label, &frame);
	frame.base = fp + GAMBIT_AT(pv_gambit_aligned_slots(frame.size + RESERVED_WORDS));
	if (fp % GAMBIT_WORD)
		frame.footing = PV_GAMBIT_LOST;
	return frame;
}

struct pv_gambit_frame pv_gambit_frame_from(struct pv_gambit *gambit,
					    const struct pv_gambit_emulator *future,
					    uint64_t pointer)
{
	struct pv_gambit_frame frame = {
		.footing = PV_GAMBIT_LOST, .future = future, .address = pv_gambit_untag(pointer)};
	if (pointer == GAMBIT_VOID) {
		frame.footing = PV_GAMBIT_AT_END;
	} else if (pv_gambit_tag(pointer) == GAMBIT_TAG_FIXNUM) {
		frame = on_stack(gambit, future, pointer, word_at(gambit, future, pointer));
	} else if (pv_gambit_is(gambit, pointer, GAMBIT_FRAME, 2)) {
		frame.footing = PV_GAMBIT_IN_HEAP;
		describe(gambit, pv_gambit_slot(pointer, 1) - GAMBIT_AT(RESERVED_WORDS),
			 word_at(gambit, NULL, pv_gambit_slot(pointer, 0)), &frame);
		frame.base = pv_gambit_slot(pointer, 1 + frame.size);
		if (pv_gambit_words(pv_gambit_header(gambit, pointer)) != 1 + frame.size)
			frame.footing = PV_GAMBIT_LOST;
	}
	frame.follows_break = true;
	return frame;
}

struct pv_gambit_frame pv_gambit_frame_at(struct pv_gambit *gambit,
					  const struct pv_gambit_emulator *future, pv_addr fp,
					  struct pv_gambit_value label)
{
	if (label.is_unknown || label.bits != pv_gambit_state(gambit, GAMBIT_BREAK_HANDLER))
		return on_stack(gambit, future, fp, label);
	struct pv_gambit_value next = word_at(gambit, future, fp + GAMBIT_WORD);
	return pv_gambit_frame_from(gambit, future, next.is_unknown ? 0 : next.bits);
}

void pv_gambit_next_frame(struct pv_gambit *gambit, struct pv_gambit_frame *frame)
{
	struct pv_gambit_value link = pv_gambit_in_slot(gambit, frame, frame->link);
	*frame = frame->footing == PV_GAMBIT_IN_HEAP
			 ? pv_gambit_frame_from(gambit, frame->future, link.bits)
			 : pv_gambit_frame_at(gambit, frame->future, frame->base, link);
}

uint64_t pv_gambit_most_frames(struct pv_gambit *gambit)
{
	return pv_gambit_sections(gambit)->count * (GAMBIT_HALF / GAMBIT_AT(RESERVED_WORDS));
}

bool pv_gambit_is_live(struct pv_gambit *gambit, const struct pv_gambit_frame *frame, unsigned slot)
{
	unsigned word = (slot - 1) / 64, bit = (slot - 1) % 64;
	if (slot == frame->link)
		return false;
	if (frame->live_words)
		return pv_gambit_word(gambit, frame->live_words + GAMBIT_AT(word)) >> bit & 1;
	return !word && frame->live_bits >> bit & 1;
}

struct pv_gambit_value pv_gambit_in_slot(struct pv_gambit *gambit,
					 const struct pv_gambit_frame *frame, unsigned slot)
{
	return word_at(gambit, frame->future, frame->base - GAMBIT_AT(slot));
}
