/*
 * Turns events into the contents of a chunk, and back. Registers and times are stored as changes
 * from the last ones in the same chunk, so each chunk decodes by itself.
 */
#ifndef PV_REPLAY_FORMAT_EVENTS_H
#define PV_REPLAY_FORMAT_EVENTS_H

#include "base/vec.h"
#include "replay/format/codec.h"
#include "replay/format/event.h"

/* Starts as {0}. */
struct pv_event_encoder {
	struct pv_text contents, record;
	uint32_t count;
	struct pv_regs last_regs;
	uint64_t last_time_ns;
};

void pv_event_encoder_deinit(struct pv_event_encoder *encoder);
void pv_event_encode(struct pv_event_encoder *encoder, const struct pv_event *event);

/* Starts as {0}. The bytes of its effects point into the contents that it was decoded from. */
struct pv_event_list {
	PV_VEC(struct pv_event) events;
	PV_VEC(struct pv_effect) effects;
	PV_VEC(struct pv_range) ranges;
	PV_VEC(struct pv_clue) clues;
};

void pv_event_list_deinit(struct pv_event_list *list);
struct pv_error *pv_events_decode(struct pv_cursor contents, size_t file_count,
				  struct pv_event_list *list);

#endif
