/*
 * Finds the whole strings among the cells. Each is summed up from its end, and the sum is kept
 * wherever strings join, so that a shared tail is read once.
 */
#include <xxhash.h>

#include "analysis/texts.h"

struct link {
	pv_addr address;
	uint32_t character;
};

struct summing {
	struct pv_texts *texts;
	struct pv_marks tails,
		joins; /* the cells that a cell points to; that several strings have */
	struct pv_marks seen;
	struct pv_map sums; /* a pv_string for each join that is done */
	PV_VEC(struct link) chain;
	uint64_t done;
};

static struct pv_error *note_tail(void *context, const struct pv_object *object)
{
	struct summing *summing = context;
	const struct pv_texts *texts = summing->texts;
	struct pv_runtime *runtime = texts->graph->runtime;
	struct pv_cell cell;
	PV_TRY(runtime->ops->contents->cell(runtime, object->address, &cell));
	if (!pv_marks_has(&texts->cells, cell.next))
		return NULL;
	bool joins =
		pv_marks_has(&summing->tails, cell.next) || pv_marks_has(&texts->held, cell.next);
	return pv_texts_mark(joins ? &summing->joins : &summing->tails, cell.next);
}

/* Collects the cells from `*at` that are not yet seen, and leaves it at what follows them. */
static struct pv_error *follow(struct summing *summing, pv_addr *at)
{
	const struct pv_graph *graph = summing->texts->graph;
	summing->chain.count = 0;
	while (pv_marks_has(&summing->texts->cells, *at) && !pv_marks_has(&summing->seen, *at)) {
		struct pv_cell cell;
		if (++summing->done % PV_TICK_INTERVAL == 0)
			PV_TRY(pv_progress_tick(graph->progress, "Reading strings", summing->done,
						summing->texts->cell_total.objects));
		PV_TRY(graph->runtime->ops->contents->cell(graph->runtime, *at, &cell));
		PV_TRY(pv_texts_mark(&summing->seen, *at));
		if (!pv_vec_push(&summing->chain, (struct link){*at, cell.character}))
			return pv_error_no_memory();
		*at = cell.next;
	}
	return NULL;
}

/* Where in the chain `end` is, if the chain runs back into itself; otherwise its length. */
static size_t cycle_start(const struct summing *summing, pv_addr end)
{
	size_t index = 0;
	while (index < summing->chain.count && summing->chain.items[index].address != end)
		index++;
	return index;
}

static void prepend(struct pv_string *sum, const struct link *link)
{
	XXH128_hash_t hash =
		XXH3_128bits_withSeed(&sum->digest, sizeof(sum->digest), link->character);
	sum->digest = (struct pv_digest){hash.low64, hash.high64};
	sum->first = link->address;
}

static struct pv_error *remember(struct summing *summing, const struct pv_string *sum)
{
	struct pv_string *copy = malloc(sizeof(*copy));
	if (!copy || !pv_map_put(&summing->sums, sum->first, copy)) {
		free(copy);
		return pv_error_no_memory();
	}
	*copy = *sum;
	return NULL;
}

static struct pv_error *add_string(void *context, const struct pv_object *object)
{
	struct summing *summing = context;
	if (!pv_marks_has(&summing->texts->cells, object->address))
		return NULL;
	pv_addr end = object->address;
	PV_TRY(follow(summing, &end));
	const struct pv_string *known = pv_map_get(&summing->sums, end);
	size_t count = summing->chain.count, cycle = cycle_start(summing, end);
	/* Strings with different unevaluated ends are not known to be equal. */
	struct pv_string sum = {.size = (count - cycle) * object->size, .digest = {end}};
	sum = known ? *known : sum;
	for (size_t i = count; i-- > 0;) {
		prepend(&sum, &summing->chain.items[i]);
		sum.size += i < cycle ? object->size : 0;
		if (pv_marks_has(&summing->joins, sum.first))
			PV_TRY(remember(summing, &sum));
	}
	return pv_vec_push(&summing->texts->strings, sum) ? NULL : pv_error_no_memory();
}

struct pv_error *pv_texts_find_strings(struct pv_texts *texts)
{
	if (texts->knows_strings || !texts->cell_total.objects)
		return NULL;
	PV_TRY(pv_texts_find_holders(texts));
	struct summing summing = {.texts = texts};
	texts->strings.count = 0;
	struct pv_error *error = pv_texts_each(texts, &texts->cells, note_tail, &summing);
	if (!error)
		error = pv_texts_each(texts, &texts->held, add_string, &summing);
	pv_marks_deinit(&summing.tails);
	pv_marks_deinit(&summing.joins);
	pv_marks_deinit(&summing.seen);
	pv_map_deinit(&summing.sums, free);
	pv_vec_deinit(&summing.chain);
	texts->knows_strings = !error;
	return error;
}
