/*
 * Registers alone can agree for hundreds of events after a replay has gone astray, so each event
 * also hashes some memory: the top of the stack, what the call sends, and a sample of the rest.
 */
#include "replay/record/recorder.h"

#include <sys/mman.h>
#include <sys/uio.h>
#include <xxhash.h>

#include "base/file.h"

#define STACK_BYTES 256
#define SAMPLE_BYTES 2048
#define SAMPLE_EVERY_NS PV_MILLISECOND /* finding a page in use costs more than hashing it */
#define SENT_BYTES 65536
#define REGIONS_LAST_NS (20 * PV_MILLISECOND)
#define PAGEMAP_BATCH 32
#define PAGE_IN_USE (3ULL << 62) /* present, or swapped */

struct hashing {
	struct pv_recorder *recorder;
	const struct pv_tracee *thread;
	XXH3_state_t *state;
};

/* The replay sees what a blocked call writes only when that call returns. */
static bool is_being_filled(const struct pv_recorder *recorder, struct pv_range range)
{
	pv_vec_each(thread, &recorder->threads) {
		if ((*thread)->phase != PV_PHASE_IN_CALL)
			continue;
		pv_vec_each(output, &(*thread)->call.outputs)
			if (pv_ranges_overlap(output->range, range))
				return true;
	}
	return false;
}

static bool read_from(const struct pv_recorder *recorder, pid_t tid, struct pv_range range,
		      void *buffer)
{
	struct iovec ours = {buffer, range.size}, theirs = {(void *)range.address, range.size};
	return range.size && !is_being_filled(recorder, range) &&
	       process_vm_readv(tid, &ours, 1, &theirs, 1, 0) == (ssize_t)range.size;
}

bool pv_checks_read(const struct pv_recorder *recorder, pv_addr address, void *buffer, size_t size)
{
	return !is_being_filled(recorder, (struct pv_range){address, size}) &&
	       pv_peek(recorder, address, buffer, size);
}

static void add_bytes(struct hashing *hashing, struct pv_range range, const uint8_t *bytes)
{
	struct pv_checks *checks = &hashing->recorder->checks;
	if (!pv_vec_push(&checks->ranges, range))
		return;
	struct pv_range *added = &checks->ranges.items[checks->ranges.count - 1];
	if (checks->ranges.count > 1 && added[-1].address + added[-1].size == range.address) {
		added[-1].size += range.size;
		checks->ranges.count--;
	}
	XXH3_64bits_update(hashing->state, bytes, range.size);
}

/* Leaves out what it cannot read. */
static void add(struct hashing *hashing, struct pv_range range)
{
	uint8_t bytes[SENT_BYTES];
	range.size = PV_MIN(range.size, sizeof(bytes));
	if (read_from(hashing->recorder, hashing->thread->tid, range, bytes))
		add_bytes(hashing, range, bytes);
}

/* Gives a bit for each page in use, among a batch that starts at `page`. */
static uint32_t pages_in_use(const struct pv_recorder *recorder, pv_addr page, pv_addr end)
{
	uint64_t entries[PAGEMAP_BATCH];
	size_t wanted = PV_MIN((end - page) / PV_PAGE_SIZE, PAGEMAP_BATCH);
	size_t size = pv_read_at(recorder->space.pagemap, entries, wanted * sizeof(entries[0]),
				 page / PV_PAGE_SIZE * sizeof(entries[0]));
	uint32_t in_use = 0;
	for (size_t i = 0; i < size / sizeof(entries[0]); i++)
		in_use |= (uint32_t)((entries[i] & PAGE_IN_USE) != 0) << i;
	return in_use;
}

static uint64_t writable_size(const struct pv_region *region)
{
	return region->protection & PROT_WRITE ? region->end - region->start : 0;
}

static void visit_batch(const struct pv_recorder *recorder, pid_t tid, pv_addr start, pv_addr end,
			pv_page_visitor *visit, void *context)
{
	uint8_t bytes[PAGEMAP_BATCH][PV_PAGE_SIZE];
	uint32_t in_use = pages_in_use(recorder, start, end);
	bool is_read = in_use == UINT32_MAX &&
		       read_from(recorder, tid, (struct pv_range){start, sizeof(bytes)}, bytes);
	for (unsigned i = 0; i < PAGEMAP_BATCH; i++) {
		struct pv_range page = {start + i * PV_PAGE_SIZE, PV_PAGE_SIZE};
		if (in_use >> i & 1 && (is_read || read_from(recorder, tid, page, bytes[i])))
			visit(context, page.address, bytes[i]);
	}
}

void pv_checks_each_page(struct pv_recorder *recorder, const struct pv_tracee *thread,
			 pv_page_visitor *visit, void *context)
{
	pv_error_free(pv_proc_regions(thread->tid, &recorder->checks.regions));
	pv_vec_each(region, &recorder->checks.regions) {
		pv_addr end = region->start + writable_size(region);
		for (pv_addr page = region->start; page < end; page += PAGEMAP_BATCH * PV_PAGE_SIZE)
			visit_batch(recorder, thread->tid, page, end, visit, context);
	}
}

static void add_page(void *context, pv_addr address, const uint8_t *bytes)
{
	add_bytes(context, (struct pv_range){address, PV_PAGE_SIZE}, bytes);
}

/* Takes the first page in use from `address` on, if one is near. */
static void add_sample_near(struct hashing *hashing, pv_addr address, pv_addr end)
{
	uint32_t in_use = pages_in_use(hashing->recorder, address & -PV_PAGE_SIZE, end);
	address -= address % SAMPLE_BYTES;
	if (in_use)
		add(hashing, (struct pv_range){address + __builtin_ctz(in_use) * PV_PAGE_SIZE,
					       SAMPLE_BYTES});
}

/* Draws by size and by region in turn, since a few big regions may be nearly all unused. */
static void add_sample(struct hashing *hashing)
{
	struct pv_checks *checks = &hashing->recorder->checks;
	checks->sample_ns = hashing->recorder->log.last_event_ns;
	bool by_size = ++checks->draws % 2;
	uint64_t random = XXH3_64bits(&checks->draws, sizeof(checks->draws)), total = 0;
	pv_vec_each(region, &checks->regions)
		total += by_size ? writable_size(region) : writable_size(region) > 0;
	uint64_t draw = total ? (random >> 8) % total : 0;
	pv_vec_each(region, &checks->regions) {
		uint64_t size = writable_size(region), weight = by_size ? size : size > 0;
		if (draw < weight) {
			add_sample_near(hashing, region->start + random % size, region->end);
			return;
		}
		draw -= weight;
	}
}

static void add_all(struct hashing *hashing, enum pv_event_kind kind)
{
	struct pv_recorder *recorder = hashing->recorder;
	const struct pv_tracee *thread = hashing->thread;
	if (recorder->options->check_all_memory ||
	    (kind == PV_EVENT_PREEMPTED && !recorder->checks.is_safe_point)) {
		pv_checks_each_page(recorder, thread, add_page, hashing);
		return;
	}
	if (recorder->log.last_event_ns - recorder->checks.regions_ns > REGIONS_LAST_NS) {
		recorder->checks.regions_ns = recorder->log.last_event_ns;
		pv_error_free(pv_proc_regions(thread->tid, &recorder->checks.regions));
	}
	pv_addr top = thread->regs.rsp;
	add(hashing, (struct pv_range){top, PV_MIN(STACK_BYTES, pv_page_up(top + 1) - top)});
	if (kind == PV_EVENT_SYSCALL)
		add(hashing, pv_call_input(recorder, &thread->call));
	for (size_t i = 0; kind == PV_EVENT_PREEMPTED && i < recorder->checks.clue_count; i++)
		add(hashing,
		    (struct pv_range){recorder->checks.clues[i].address, sizeof(uint64_t)});
	if (recorder->log.last_event_ns - recorder->checks.sample_ns > SAMPLE_EVERY_NS)
		add_sample(hashing);
}

void pv_checks_take(struct pv_recorder *recorder, const struct pv_tracee *thread,
		    struct pv_event *event)
{
	struct hashing hashing = {recorder, thread, XXH3_createState()};
	if (!hashing.state) {
		pv_go_on_unless(recorder, pv_error_no_memory());
		return;
	}
	XXH3_64bits_reset(hashing.state);
	recorder->checks.ranges.count = 0;
	/* A fatal signal may have come after code that the replay will not run. */
	if (event->kind != PV_EVENT_SIGNAL)
		add_all(&hashing, event->kind);
	event->checked = recorder->checks.ranges.items;
	event->checked_count = recorder->checks.ranges.count;
	if (event->kind == PV_EVENT_PREEMPTED) {
		event->busy_regs = recorder->checks.busy_regs;
		event->clues = recorder->checks.clues;
		event->clue_count = recorder->checks.clue_count;
	}
	event->hash = XXH3_64bits_digest(hashing.state);
	XXH3_freeState(hashing.state);
}
