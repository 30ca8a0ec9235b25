#include "analysis/account.h"

#include <string.h>

#include "runtime/usage.h"

struct occupants {
	struct pv_tally live;
	pv_addr first;
};

/* `next` is the first live object that has not been passed yet, or 0. */
static struct pv_error *find_occupants(struct pv_graph *graph, const struct pv_region *region,
				       pv_addr *next, struct occupants *found)
{
	struct pv_runtime *runtime = graph->runtime;
	if (*next && *next < region->start)
		*next = pv_marks_next(&graph->live, region->start);
	*found = (struct occupants){.first = *next};
	while (*next && *next - region->start < region->size) {
		struct pv_object object;
		struct pv_error *error = runtime->ops->object_at(runtime, *next, &object);
		/* The graph has counted one that is unreadable, and has said so. */
		if (error && error->code != PV_ERR_NOT_OBJECT)
			return error;
		if (pv_succeeded(error)) {
			found->live.objects++;
			found->live.bytes += object.size - object.external;
		}
		*next = pv_marks_next(&graph->live, *next + sizeof(pv_addr));
	}
	return NULL;
}

static void note_pinned(struct pv_account *account, const struct occupants *occupants)
{
	account->pinned.blocks++;
	account->pinned.live.objects += occupants->live.objects;
	account->pinned.live.bytes += occupants->live.bytes;
	if (!account->pinned.example || occupants->live.bytes < account->pinned.example_bytes) {
		account->pinned.example = occupants->first;
		account->pinned.example_bytes = occupants->live.bytes;
	}
}

/* Where the handed-out bytes of a region go if they are not live, and where the rest goes. */
struct booking {
	enum pv_part used, unused;
	enum pv_difference difference;
};

static struct booking booking_of(enum pv_region_kind kind, bool is_held)
{
	static const struct booking bookings[] = {
		[PV_REGION_OBJECTS] = {PV_PART_GARBAGE, PV_PART_SLOP, PV_DIFFERENCE_GARBAGE},
		[PV_REGION_LARGE] = {PV_PART_SLOP, PV_PART_SLOP, PV_DIFFERENCE_PADDING},
		[PV_REGION_PINNED] = {PV_PART_PINNED, PV_PART_PINNED, PV_DIFFERENCE_PINNED},
		[PV_REGION_COMPACT] = {PV_PART_COMPACT, PV_PART_COMPACT, PV_DIFFERENCE_COMPACT},
		[PV_REGION_NURSERY] = {PV_PART_NURSERY, PV_PART_NURSERY},
		[PV_REGION_FREE] = {PV_PART_FREE, PV_PART_FREE},
		[PV_REGION_COLLECTOR] = {PV_PART_COLLECTOR, PV_PART_COLLECTOR},
		[PV_REGION_DESCRIPTORS] = {PV_PART_DESCRIPTORS, PV_PART_DESCRIPTORS},
	};
	return bookings[is_held || kind >= PV_REGION_NURSERY ? kind : PV_REGION_OBJECTS];
}

static void book(struct pv_account *account, const struct pv_region *region, int64_t live,
		 bool is_held)
{
	struct booking booking = booking_of(region->kind, is_held);
	account->parts[PV_PART_LIVE] += live;
	if (region->kind != PV_REGION_OBJECTS && region->kind != PV_REGION_NURSERY)
		account->unmovable_bytes += (uint64_t)live;
	account->parts[booking.used] += (int64_t)region->used - live;
	account->parts[booking.unused] += (int64_t)(region->size - region->used - region->free);
	account->parts[PV_PART_FREE] += (int64_t)region->free;
	if (region->counted)
		account->differences[booking.difference] += (int64_t)region->used - live;
	else
		account->differences[region->open ? PV_DIFFERENCE_OPEN_PINNED
						  : PV_DIFFERENCE_NEW] -= live;
}

static struct pv_error *book_all(struct pv_graph *graph, const struct pv_usage *usage,
				 struct pv_account *account)
{
	pv_addr next = pv_marks_next(&graph->live, 0);
	for (size_t i = 0; i < usage->regions.count; i++) {
		const struct pv_region *region = &usage->regions.items[i];
		struct occupants occupants = {0};
		if (i % PV_TICK_INTERVAL == 0)
			PV_TRY(pv_progress_tick(graph->progress, "Accounting for memory", i,
						usage->regions.count));
		if (region->kind <= PV_REGION_NURSERY)
			PV_TRY(find_occupants(graph, region, &next, &occupants));
		bool is_held = occupants.live.objects ||
			       (region->keeper && pv_marks_has(&graph->live, region->keeper));
		book(account, region, (int64_t)occupants.live.bytes, is_held);
		if (is_held && region->kind == PV_REGION_PINNED)
			note_pinned(account, &occupants);
	}
	return NULL;
}

static int64_t sum(const int64_t *terms, size_t count)
{
	int64_t total = 0;
	for (size_t i = 0; i < count; i++)
		total += terms[i];
	return total;
}

static void balance(const struct pv_graph *graph, struct pv_account *account)
{
	int64_t live = account->parts[PV_PART_LIVE];
	uint64_t inside = graph->total.bytes - graph->external_bytes;
	account->stray_bytes = inside - PV_MIN(inside, (uint64_t)live);
	account->external_bytes = graph->external_bytes;
	account->unmovable_bytes += graph->external_bytes;
	account->differences[PV_DIFFERENCE_EXTERNAL] = -(int64_t)graph->external_bytes;
	/* Such a figure is of what was marked, and not of what the regions have handed out. */
	if (account->last.has_external) {
		memset(account->differences, 0, sizeof(account->differences));
		account->differences[PV_DIFFERENCE_GARBAGE] =
			(int64_t)(account->last.live_bytes - graph->total.bytes);
	}
	account->parts[PV_PART_UNACCOUNTED] =
		(int64_t)account->heap_bytes - sum(account->parts, PV_PART_COUNT);
	account->differences[PV_DIFFERENCE_UNACCOUNTED] =
		(int64_t)(account->last.live_bytes - graph->total.bytes) -
		sum(account->differences, PV_DIFFERENCE_COUNT);
}

struct pv_error *pv_account_take(struct pv_graph *graph, struct pv_account *account)
{
	struct pv_runtime *runtime = graph->runtime;
	struct pv_usage usage = {0};
	struct pv_error *error = runtime->ops->usage(runtime, &usage);
	*account = (struct pv_account){.heap_bytes = usage.heap_bytes,
				       .returned_bytes = usage.returned_bytes,
				       .allocated_bytes = usage.allocated_bytes};
	account->differences[PV_DIFFERENCE_RESERVE] = (int64_t)usage.counted.reserve;
	account->differences[PV_DIFFERENCE_STACK] = (int64_t)usage.counted.stack;
	account->differences[PV_DIFFERENCE_LINKS] = (int64_t)usage.counted.links;
	account->differences[PV_DIFFERENCE_REQUESTED] = (int64_t)usage.counted.requested;
	if (!error)
		error = book_all(graph, &usage, account);
	pv_vec_deinit(&usage.regions);
	PV_TRY(error);
	PV_TRY(runtime->ops->last_collection(runtime, &account->last));
	balance(graph, account);
	return NULL;
}
