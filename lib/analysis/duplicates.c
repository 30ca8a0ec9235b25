/*
 * Values are sorted by a hash of their contents. One of each is kept, with all that it needs; a
 * copy then saves whatever it needs that nothing has yet claimed.
 */
#include "analysis/duplicates.h"

#include <xxhash.h>

#include "analysis/texts.h"

#define PIECE 4096
/* Most values differ within this many bytes, and are never read further. */
#define PREFIX 256
/* Overlapping slices can add up to far more than the heap, so there is a limit to the reading. */
#define BUDGET_HEAPS 16
#define BUDGET_LEAST ((uint64_t)1 << 30)

struct value {
	uint64_t type, length;
	struct pv_digest digest;
	uint64_t held; /* the copy with the smallest buffer is the one to keep */
	pv_addr data, address;
};

struct search {
	struct pv_texts *texts;
	struct pv_runtime *runtime;
	struct pv_duplicates *result;
	PV_VEC(struct value) values;
	struct pv_marks claimed;
	uint64_t budget, steps;
};

#define COMPARE(a, b, member)                                                                      \
	if ((a)->member != (b)->member)                                                            \
	return (a)->member < (b)->member ? -1 : 1

static int by_contents(const struct value *a, const struct value *b)
{
	COMPARE(a, b, type);
	COMPARE(a, b, length);
	COMPARE(a, b, digest.low);
	COMPARE(a, b, digest.high);
	return 0;
}

static int in_order(const void *left, const void *right)
{
	const struct value *a = left, *b = right;
	int order = by_contents(a, b);
	if (order)
		return order;
	COMPARE(a, b, held);
	COMPARE(a, b, data);
	COMPARE(a, b, address);
	return 0;
}

static int most_saved_first(const void *left, const void *right)
{
	const struct pv_duplicate *a = left, *b = right;
	COMPARE(b, a, saving);
	COMPARE(a, b, example);
	return 0;
}

static struct pv_error *tick(struct search *search)
{
	if (++search->steps % PV_TICK_INTERVAL)
		return NULL;
	return pv_progress_tick(search->texts->graph->progress, "Comparing values", search->steps,
				0);
}

/* From here on the value equals no other. */
static void set_apart(struct value *value)
{
	value->length = 0;
	value->digest = (struct pv_digest){value->address, UINT64_MAX};
}

static struct pv_error *hash(struct search *search, struct value *value, uint64_t length)
{
	for (uint64_t done = 0; done < length; done += PIECE) {
		struct {
			struct pv_digest before;
			uint8_t bytes[PIECE];
		} piece;
		size_t size = PV_MIN(PIECE, length - done);
		PV_TRY(tick(search));
		struct pv_error *error = search->runtime->ops->contents->read(
			search->runtime, value->data + done, piece.bytes, size);
		if (error && error->code != PV_ERR_FAULT)
			return error;
		if (!pv_succeeded(error)) {
			search->result->skipped++;
			set_apart(value);
			break;
		}
		piece.before = value->digest;
		XXH128_hash_t sum = XXH3_128bits(&piece, sizeof(piece.before) + size);
		value->digest = (struct pv_digest){sum.low64, sum.high64};
	}
	return NULL;
}

static struct pv_error *add_bytes(void *context, const struct pv_object *object)
{
	struct search *search = context;
	const struct pv_contents_ops *contents = search->runtime->ops->contents;
	struct pv_slice slice;
	bool found;
	bool is_slice = pv_marks_has(&search->texts->slices, object->address);
	/* A buffer that has slices is accounted for by them. */
	if (!is_slice && (object->storage == PV_STORAGE_STATIC ||
			  contents->shape(search->runtime, object->type) != PV_SHAPE_BUFFER ||
			  pv_marks_has(&search->texts->buffers, object->address)))
		return NULL;
	PV_TRY(contents->slice(search->runtime, object->address, &slice, &found));
	if (!found)
		return NULL;
	if (is_slice && pv_texts_held_elsewhere(search->texts, &slice))
		PV_TRY(pv_texts_mark(&search->claimed, slice.buffer));
	struct value value = {object->type, slice.used, {0},
			      slice.held,   slice.data, object->address};
	if (slice.continues)
		set_apart(&value);
	PV_TRY(hash(search, &value, PV_MIN(value.length, PREFIX)));
	return pv_vec_push(&search->values, value) ? NULL : pv_error_no_memory();
}

/* How many values from `first` on have its contents. */
static size_t run_length(const struct search *search, const struct value *first)
{
	const struct value *end = first + 1;
	while (end < search->values.items + search->values.count && !by_contents(first, end))
		end++;
	return (size_t)(end - first);
}

static struct pv_error *hash_in_full(struct search *search, struct value *run, size_t count)
{
	for (struct value *value = run; value < run + count; value++) {
		if (value > run && value[-1].data == value->data && value[-1].length) {
			value->digest = value[-1].digest;
		} else if (value->length <= search->budget) {
			search->budget -= value->length;
			PV_TRY(hash(search, value, value->length));
		} else {
			search->result->skipped++;
			set_apart(value);
		}
	}
	return NULL;
}

static void sort_values(struct search *search)
{
	if (search->values.count)
		qsort(search->values.items, search->values.count, sizeof(struct value), in_order);
}

static struct pv_error *collect(struct search *search)
{
	struct pv_texts *texts = search->texts;
	PV_TRY(pv_texts_find_holders(texts));
	PV_TRY(pv_texts_find_strings(texts));
	PV_TRY(pv_texts_each(texts, &texts->graph->live, add_bytes, search));
	sort_values(search);
	for (size_t i = 0, count; i < search->values.count; i += count) {
		struct value *run = &search->values.items[i];
		count = run_length(search, run);
		if (count > 1 && run->length > PREFIX)
			PV_TRY(hash_in_full(search, run, count));
	}
	pv_vec_each(string, &texts->strings) {
		struct value value = {PV_TYPE_STRING, string->size, string->digest,
				      .address = string->first};
		if (!pv_vec_push(&search->values, value))
			return pv_error_no_memory();
	}
	sort_values(search);
	return NULL;
}

/* Adds the object's size to `bytes`, unless it has been claimed before. */
static struct pv_error *claim(struct search *search, pv_addr address, uint64_t *bytes)
{
	struct pv_object object;
	if (!address || pv_marks_has(&search->claimed, address))
		return NULL;
	PV_TRY(tick(search));
	PV_TRY(search->runtime->ops->object_at(search->runtime, address, &object));
	*bytes += object.storage == PV_STORAGE_STATIC ? 0 : object.size;
	return pv_texts_mark(&search->claimed, address);
}

static struct pv_error *claim_value(struct search *search, const struct value *value,
				    uint64_t *bytes)
{
	const struct pv_contents_ops *contents = search->runtime->ops->contents;
	if (value->type == PV_TYPE_STRING) {
		struct pv_cell cell = {.next = value->address};
		while (pv_marks_has(&search->texts->cells, cell.next) &&
		       !pv_marks_has(&search->claimed, cell.next)) {
			PV_TRY(claim(search, cell.next, bytes));
			PV_TRY(contents->cell(search->runtime, cell.next, &cell));
		}
		return NULL;
	}
	struct pv_slice slice;
	bool found;
	PV_TRY(contents->slice(search->runtime, value->address, &slice, &found));
	if (!pv_marks_has(&search->texts->held, slice.owner))
		PV_TRY(claim(search, slice.owner, bytes));
	PV_TRY(claim(search, slice.buffer, bytes));
	return claim(search, value->address, bytes);
}

static struct pv_error *add_group(struct search *search, const struct value *run, size_t count)
{
	struct pv_duplicate group = {.type = run->type, .count = count};
	for (size_t i = 1; i < count; i++) {
		PV_TRY(claim_value(search, &run[i], &group.saving));
		if (group.saving && !group.example)
			group.example = run[i].address;
	}
	search->result->saving += group.saving;
	if (group.saving && !pv_vec_push(&search->result->groups, group))
		return pv_error_no_memory();
	return NULL;
}

static struct pv_error *find(struct search *search)
{
	PV_TRY(collect(search));
	const struct value *values = search->values.items;
	uint64_t kept = 0;
	for (size_t i = 0; i < search->values.count; i += run_length(search, &values[i]))
		PV_TRY(claim_value(search, &values[i], &kept));
	for (size_t i = 0, count; i < search->values.count; i += count) {
		count = run_length(search, &values[i]);
		PV_TRY(add_group(search, &values[i], count));
	}
	return NULL;
}

struct pv_error *pv_duplicates_find(struct pv_graph *graph, struct pv_duplicates *duplicates)
{
	struct search search = {.runtime = graph->runtime, .result = duplicates};
	search.budget = BUDGET_LEAST + BUDGET_HEAPS * graph->total.bytes;
	PV_TRY(pv_texts_of(graph, &search.texts));
	struct pv_error *error = find(&search);
	pv_vec_deinit(&search.values);
	pv_marks_deinit(&search.claimed);
	if (!error && duplicates->groups.count)
		qsort(duplicates->groups.items, duplicates->groups.count,
		      sizeof(struct pv_duplicate), most_saved_first);
	return error;
}
