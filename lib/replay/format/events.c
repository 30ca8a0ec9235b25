#include "replay/format/events.h"

#include <signal.h>
#include <sys/mman.h>

#include "replay/format/cpu.h"

/* An effect's record has its kind as its tag. */
#define TAG_EVENT 32
#define ADDRESS_LIMIT (1ULL << 56)
#define ALL_PROTECTIONS (PROT_READ | PROT_WRITE | PROT_EXEC)
/* The registers that version 1 stores: any that pv_regs gains need a record of their own. */
#define STORED_REGS (PV_GS_BASE + 1)

void pv_event_encoder_deinit(struct pv_event_encoder *encoder)
{
	pv_text_deinit(&encoder->contents);
	pv_text_deinit(&encoder->record);
	*encoder = (struct pv_event_encoder){0};
}

static void put_regs(struct pv_event_encoder *encoder, const struct pv_regs *regs)
{
	uint64_t changed = 0;
	for (int i = 0; i < STORED_REGS; i++)
		changed |= (uint64_t)(regs->r[i] != encoder->last_regs.r[i]) << i;
	pv_put_number(&encoder->record, changed);
	for (int i = 0; i < STORED_REGS; i++)
		if (changed >> i & 1)
			pv_put_number(&encoder->record, regs->r[i]);
	encoder->last_regs = *regs;
}

static void put_range(struct pv_text *out, pv_addr address, uint64_t size)
{
	pv_put_number(out, address);
	pv_put_number(out, size);
}

static void put_effect(struct pv_event_encoder *encoder, const struct pv_effect *effect)
{
	struct pv_text *out = &encoder->record;
	switch (effect->kind) {
	case PV_EFFECT_WRITE:
		pv_put_number(out, effect->address);
		pv_put_bytes(out, effect->bytes, effect->size);
		break;
	case PV_EFFECT_MAP:
		put_range(out, effect->address, effect->size);
		pv_put_number(out, effect->protection);
		pv_put_number(out, effect->file == PV_NO_FILE ? 0 : effect->file + 1ULL);
		pv_put_number(out, effect->offset);
		break;
	case PV_EFFECT_UNMAP:
	case PV_EFFECT_DISCARD:
		put_range(out, effect->address, effect->size);
		break;
	case PV_EFFECT_PROTECT:
		put_range(out, effect->address, effect->size);
		pv_put_number(out, effect->protection);
		break;
	case PV_EFFECT_REMAP:
		put_range(out, effect->address, effect->size);
		put_range(out, effect->new_address, effect->new_size);
		break;
	case PV_EFFECT_REGS:
		pv_put_number(out, effect->thread);
		put_regs(encoder, &effect->regs);
		break;
	case PV_EFFECT_XSTATE:
		pv_put_number(out, effect->thread);
		pv_put_bytes(out, effect->bytes, effect->size);
		break;
	case PV_EFFECT_THREAD_EXIT:
		pv_put_number(out, effect->thread);
		break;
	}
	pv_put_record(&encoder->contents, effect->kind, out);
}

static void put_clues(struct pv_text *out, const struct pv_event *event)
{
	pv_put_number(out, event->busy_regs);
	pv_put_number(out, event->clue_count);
	for (size_t i = 0; i < event->clue_count; i++) {
		pv_put_number(out, event->clues[i].address);
		pv_put_number(out, event->clues[i].value);
	}
}

void pv_event_encode(struct pv_event_encoder *encoder, const struct pv_event *event)
{
	struct pv_text *out = &encoder->record;
	for (size_t i = 0; i < event->effect_count; i++)
		put_effect(encoder, &event->effects[i]);
	pv_put_number(out, event->kind);
	pv_put_number(out, event->thread);
	pv_put_number(out, event->signal);
	pv_put_number(out, event->time_ns - encoder->last_time_ns);
	put_regs(encoder, &event->regs);
	pv_put_number(out, event->checked_count);
	for (size_t i = 0; i < event->checked_count; i++)
		put_range(out, event->checked[i].address, event->checked[i].size);
	pv_put_fixed(out, event->hash, 8);
	if (event->kind == PV_EVENT_PREEMPTED)
		put_clues(out, event);
	else if (event->was_spinning)
		pv_put_number(out, 1);
	pv_put_record(&encoder->contents, TAG_EVENT, out);
	encoder->last_time_ns = event->time_ns;
	encoder->count++;
}

void pv_event_list_deinit(struct pv_event_list *list)
{
	pv_vec_deinit(&list->events);
	pv_vec_deinit(&list->effects);
	pv_vec_deinit(&list->ranges);
	pv_vec_deinit(&list->clues);
}

struct decoder {
	struct pv_event_list *list;
	size_t file_count;
	size_t effect_count; /* since the last event */
	struct pv_regs last_regs;
	uint64_t last_time_ns;
};

static struct pv_regs get_regs(struct decoder *decoder, struct pv_cursor *in)
{
	uint64_t changed = pv_get_at_most(in, (1U << STORED_REGS) - 1);
	for (int i = 0; i < STORED_REGS; i++)
		if (changed >> i & 1)
			decoder->last_regs.r[i] = pv_get_number(in);
	return decoder->last_regs;
}

static int32_t get_thread(struct pv_cursor *in)
{
	int32_t thread = (int32_t)pv_get_at_most(in, INT32_MAX);
	pv_cursor_require(in, thread > 0);
	return thread;
}

static struct pv_range get_range(struct pv_cursor *in)
{
	pv_addr address = pv_get_at_most(in, ADDRESS_LIMIT);
	return (struct pv_range){address, pv_get_at_most(in, ADDRESS_LIMIT - address)};
}

static void get_pages(struct pv_cursor *in, pv_addr *address, uint64_t *size)
{
	struct pv_range range = get_range(in);
	pv_cursor_require(in, range.size && (range.address | range.size) % PV_PAGE_SIZE == 0);
	*address = range.address;
	*size = range.size;
}

static void get_contents(struct pv_cursor *in, struct pv_effect *effect)
{
	struct pv_cursor bytes = pv_get_bytes(in);
	effect->bytes = bytes.next;
	effect->size = bytes.left;
}

static void get_effect(struct decoder *decoder, struct pv_cursor *in, struct pv_effect *effect)
{
	switch (effect->kind) {
	case PV_EFFECT_WRITE:
		effect->address = pv_get_at_most(in, ADDRESS_LIMIT);
		get_contents(in, effect);
		break;
	case PV_EFFECT_MAP:
		get_pages(in, &effect->address, &effect->size);
		effect->protection = pv_get_at_most(in, ALL_PROTECTIONS);
		effect->file = (uint32_t)(pv_get_at_most(in, decoder->file_count) - 1);
		effect->offset = pv_get_at_most(in, INT64_MAX - effect->size);
		pv_cursor_require(in, effect->offset % PV_PAGE_SIZE == 0);
		break;
	case PV_EFFECT_UNMAP:
	case PV_EFFECT_DISCARD:
		get_pages(in, &effect->address, &effect->size);
		break;
	case PV_EFFECT_PROTECT:
		get_pages(in, &effect->address, &effect->size);
		effect->protection = pv_get_at_most(in, ALL_PROTECTIONS);
		break;
	case PV_EFFECT_REMAP:
		get_pages(in, &effect->address, &effect->size);
		get_pages(in, &effect->new_address, &effect->new_size);
		break;
	case PV_EFFECT_REGS:
		effect->thread = get_thread(in);
		effect->regs = get_regs(decoder, in);
		break;
	case PV_EFFECT_XSTATE:
		effect->thread = get_thread(in);
		get_contents(in, effect);
		pv_cursor_require(in, effect->size >= PV_XSTATE_MIN_SIZE &&
					      effect->size <= PV_XSTATE_MAX_SIZE);
		break;
	case PV_EFFECT_THREAD_EXIT:
		effect->thread = get_thread(in);
		break;
	}
}

static struct pv_error *decode_effect(struct decoder *decoder, uint64_t tag, struct pv_cursor *in)
{
	struct pv_effect effect = {.kind = tag, .file = PV_NO_FILE};
	get_effect(decoder, in, &effect);
	decoder->effect_count++;
	return pv_vec_push(&decoder->list->effects, effect) ? NULL : pv_error_no_memory();
}

static struct pv_error *decode_clues(struct decoder *decoder, struct pv_cursor *in,
				     struct pv_event *event)
{
	event->busy_regs = pv_get_at_most(in, UINT16_MAX);
	event->clue_count = pv_get_at_most(in, PV_MOST_CLUES);
	for (size_t i = 0; i < event->clue_count; i++) {
		struct pv_clue clue = {.address = pv_get_number(in)};
		clue.value = pv_get_number(in);
		if (!pv_vec_push(&decoder->list->clues, clue))
			return pv_error_no_memory();
	}
	return NULL;
}

static struct pv_error *decode_event(struct decoder *decoder, struct pv_cursor *in)
{
	uint64_t kind = pv_get_at_most(in, PV_FIRST_OPTIONAL_TAG - 1);
	if (kind > PV_EVENT_PREEMPTED)
		return pv_unknown_tag("an event", kind);
	struct pv_event event = {.kind = kind, .effect_count = decoder->effect_count};
	event.thread = get_thread(in);
	event.signal = (int32_t)pv_get_at_most(in, NSIG - 1);
	pv_cursor_require(in, kind && kind != PV_EVENT_END);
	pv_cursor_require(in, (kind == PV_EVENT_FAULT || kind == PV_EVENT_SIGNAL) ==
				      (event.signal != 0));
	event.time_ns = decoder->last_time_ns += pv_get_number(in);
	event.regs = get_regs(decoder, in);
	event.checked_count = pv_get_at_most(in, in->left);
	for (size_t i = 0; i < event.checked_count; i++)
		if (!pv_vec_push(&decoder->list->ranges, get_range(in)))
			return pv_error_no_memory();
	event.hash = pv_get_fixed(in, 8);
	if (kind == PV_EVENT_PREEMPTED)
		PV_TRY(decode_clues(decoder, in, &event));
	else
		event.was_spinning = in->left && pv_get_number(in) == 1;
	decoder->effect_count = 0;
	return pv_vec_push(&decoder->list->events, event) ? NULL : pv_error_no_memory();
}

/* Only now have the arrays stopped moving. */
static void link_events(struct pv_event_list *list)
{
	size_t effects = 0, ranges = 0, clues = 0;
	pv_vec_each(event, &list->events) {
		event->effects = event->effect_count ? &list->effects.items[effects] : NULL;
		event->checked = event->checked_count ? &list->ranges.items[ranges] : NULL;
		event->clues = event->clue_count ? &list->clues.items[clues] : NULL;
		clues += event->clue_count;
		effects += event->effect_count;
		ranges += event->checked_count;
	}
}

struct pv_error *pv_events_decode(struct pv_cursor contents, size_t file_count,
				  struct pv_event_list *list)
{
	struct decoder decoder = {.list = list, .file_count = file_count};
	list->events.count = list->effects.count = list->ranges.count = list->clues.count = 0;
	uint64_t tag;
	struct pv_cursor body;
	while (pv_get_record(&contents, &tag, &body)) {
		if (tag == TAG_EVENT)
			PV_TRY(decode_event(&decoder, &body));
		else if (tag >= PV_EFFECT_WRITE && tag <= PV_EFFECT_THREAD_EXIT)
			PV_TRY(decode_effect(&decoder, tag, &body));
		else
			PV_TRY(pv_unknown_tag("a record", tag));
		pv_cursor_require(&contents, !body.failed);
	}
	if (contents.failed || decoder.effect_count)
		return pv_error_damaged("an event is malformed");
	link_events(list);
	return NULL;
}
