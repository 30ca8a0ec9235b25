/* Finds the buffers that stay alive for the sake of small slices. */
#include "analysis/texts.h"

/* A buffer is wasted if its slices use no more than one part in this many. */
#define SPARSE 4
/* What is unused matters from this many bytes, and one part in this many of the heap. */
#define LEAST_BYTES 32768
#define LEAST_SHARE 20

struct use {
	pv_addr address;
	struct pv_slice slice;
};

struct uses {
	struct pv_texts *texts;
	PV_VEC(struct use) all;
};

static struct pv_error *add_use(void *context, const struct pv_object *object)
{
	struct uses *uses = context;
	struct pv_runtime *runtime = uses->texts->graph->runtime;
	struct use use = {.address = object->address};
	bool found;
	PV_TRY(runtime->ops->contents->slice(runtime, use.address, &use.slice, &found));
	if (found && use.slice.buffer && !pv_vec_push(&uses->all, use))
		return pv_error_no_memory();
	return NULL;
}

/* Buffers do not overlap, so this also brings the slices of each together. */
static int by_data(const void *left, const void *right)
{
	const struct use *a = left, *b = right;
	if (a->slice.data != b->slice.data)
		return a->slice.data < b->slice.data ? -1 : 1;
	return (a->address > b->address) - (a->address < b->address);
}

/* Sums up the buffer of `first`. Bytes that are in several slices count once. */
static struct pv_waste measure(const struct uses *uses, const struct use *first, bool *elsewhere)
{
	struct pv_waste one = {.buffers = 1, .held = first->slice.held, .example = first->address};
	pv_addr covered = 0;
	*elsewhere = false;
	for (const struct use *use = first;
	     use < uses->all.items + uses->all.count && use->slice.buffer == first->slice.buffer;
	     use++) {
		pv_addr start = PV_MAX(covered, use->slice.data);
		covered = PV_MAX(covered, use->slice.data + use->slice.used);
		one.used += covered - start;
		one.slices++;
		*elsewhere |= pv_texts_held_elsewhere(uses->texts, &use->slice);
	}
	return one;
}

static struct pv_waste total_waste(const struct uses *uses)
{
	struct pv_waste total = {0};
	uint64_t worst = 0;
	for (size_t i = 0; i < uses->all.count;) {
		bool elsewhere;
		struct pv_waste one = measure(uses, &uses->all.items[i], &elsewhere);
		i += one.slices;
		if (elsewhere || !one.held || one.used > one.held / SPARSE)
			continue;
		total.slices += one.slices;
		total.buffers++;
		total.used += one.used;
		total.held += one.held;
		if (one.held - one.used > worst) {
			worst = one.held - one.used;
			total.example = one.example;
		}
	}
	uint64_t least = PV_MAX(LEAST_BYTES, uses->texts->graph->total.bytes / LEAST_SHARE);
	return total.held - total.used >= least ? total : (struct pv_waste){0};
}

static struct pv_error *find(struct uses *uses)
{
	struct pv_texts *texts = uses->texts;
	PV_TRY(pv_texts_each(texts, &texts->slices, add_use, uses));
	if (!uses->all.count)
		return NULL;
	qsort(uses->all.items, uses->all.count, sizeof(struct use), by_data);
	/* Finding the other holders scans the whole heap, and can only lessen the figure. */
	if (total_waste(uses).buffers)
		PV_TRY(pv_texts_find_holders(texts));
	texts->waste = total_waste(uses);
	return NULL;
}

struct pv_error *pv_texts_find_waste(struct pv_texts *texts)
{
	if (texts->knows_waste)
		return NULL;
	struct uses uses = {.texts = texts};
	struct pv_error *error = find(&uses);
	pv_vec_deinit(&uses.all);
	texts->knows_waste = !error;
	return error;
}
