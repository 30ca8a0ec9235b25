/* `stats`: where the heap's memory goes, and the collector's own figures. */
#include "render/stats.h"
#include "analysis/account.h"
#include "query/figures.h"
#include "query/heap.h"
#include "query/stats_watch.h"

#define GROWTH_EXCEEDED 3

static const char *const part_keys[PV_PART_COUNT] = {
	[PV_PART_LIVE] = "live",
	[PV_PART_GARBAGE] = "garbage",
	[PV_PART_SLOP] = "slop",
	[PV_PART_NURSERY] = "nursery",
	[PV_PART_PINNED] = "pinned",
	[PV_PART_COMPACT] = "compact",
	[PV_PART_FREE] = "free",
	[PV_PART_COLLECTOR] = "collector",
	[PV_PART_DESCRIPTORS] = "descriptors",
	[PV_PART_UNACCOUNTED] = "unaccounted",
};

static const char *const difference_keys[PV_DIFFERENCE_COUNT] = {
	[PV_DIFFERENCE_GARBAGE] = "garbage",
	[PV_DIFFERENCE_PINNED] = "pinned",
	[PV_DIFFERENCE_PADDING] = "padding",
	[PV_DIFFERENCE_COMPACT] = "compact",
	[PV_DIFFERENCE_OPEN_PINNED] = "open_pinned",
	[PV_DIFFERENCE_NEW] = "new",
	[PV_DIFFERENCE_EXTERNAL] = "external",
	[PV_DIFFERENCE_UNACCOUNTED] = "unaccounted",
	[PV_DIFFERENCE_RESERVE] = "reserve",
	[PV_DIFFERENCE_STACK] = "stack",
	[PV_DIFFERENCE_LINKS] = "links",
	[PV_DIFFERENCE_REQUESTED] = "requested",
};

static json_t *ledger(const char *const *keys, const int64_t *bytes, size_t count)
{
	json_t *object = json_object();
	for (size_t i = 0; object && i < count; i++) {
		if (json_object_set_new(object, keys[i], json_integer(bytes[i]))) {
			json_decref(object);
			return NULL;
		}
	}
	return object;
}

static json_t *pinned_json(const struct pv_account *account)
{
	return json_pack("{so so so so}", "blocks", pv_json_count(account->pinned.blocks),
			 "objects", pv_json_count(account->pinned.live.objects), "live_bytes",
			 pv_json_count(account->pinned.live.bytes), "example",
			 pv_json_address(account->pinned.example));
}

static struct pv_error *add_account(const struct pv_account *account, uint64_t live_bytes,
				    json_t *document)
{
	bool collected = account->last.number && !account->last.is_untold;
	PV_TRY(pv_json_add(document,
			   json_pack("{so so so so so so}", "live_bytes", pv_json_count(live_bytes),
				     "external_bytes", pv_json_count(account->external_bytes),
				     "movable_bytes",
				     pv_json_count(live_bytes - account->unmovable_bytes),
				     "unmovable_bytes", pv_json_count(account->unmovable_bytes),
				     "heap_bytes", pv_json_count(account->heap_bytes),
				     "returned_bytes", pv_json_count(account->returned_bytes))));
	return pv_json_add(
		document,
		json_pack("{so so so so so}", "allocated_by_last_collection",
			  pv_json_count(account->allocated_bytes), "memory",
			  ledger(part_keys, account->parts, PV_PART_COUNT), "pinned",
			  pinned_json(account), "last_collection",
			  collected ? pv_collection_json(&account->last, NULL) : json_null(),
			  "difference",
			  collected ? ledger(difference_keys, account->differences,
					     PV_DIFFERENCE_COUNT)
				    : json_null()));
}

/* Its rows have the recorder's times, so one of them replaces `last_collection`. */
static struct pv_error *add_history(struct pv_session *session, uint64_t last, json_t *document)
{
	const pv_collection_vec *history;
	struct pv_session_totals run;
	PV_TRY(pv_session_history(session, &history));
	if (!history)
		return pv_json_add(document, json_pack("{sn sn}", "run", "history"));
	PV_TRY(pv_session_run_totals(session, &run));
	PV_TRY(pv_json_add(document,
			   json_pack("{so s[]}", "run", pv_totals_json(&run), "history")));
	pv_vec_each(collection, history) {
		json_t *row = pv_collection_json(
			collection, collection > history->items ? collection - 1 : NULL);
		PV_TRY(pv_json_append(json_object_get(document, "history"), row));
		if (collection->number == last && json_object_set(document, "last_collection", row))
			return pv_error_no_memory();
	}
	return NULL;
}

static struct pv_error *look(struct pv_session *session, json_t *document)
{
	struct pv_graph *graph;
	struct pv_account account;
	struct pv_session_totals totals;
	PV_TRY(pv_query_graph(session, &graph));
	PV_TRY(pv_account_take(graph, &account));
	if (account.parts[PV_PART_UNACCOUNTED] || account.stray_bytes)
		pv_session_partial(session,
				   "The runtime's blocks do not add up to its heap, or do not hold "
				   "every live object. It may be in the middle of changing them: "
				   "try another moment.");
	PV_TRY(add_account(&account, graph->total.bytes, document));
	PV_TRY(pv_session_totals(session, &totals));
	PV_TRY(pv_json_add(document, pv_totals_json(&totals)));
	return add_history(session, account.last.number, document);
}

static struct pv_error *answer(struct pv_session *session, const struct pv_request *request,
			       json_t *document)
{
	return pv_stats_watch(session, request, look, document);
}

static int status(const json_t *document)
{
	const json_t *growth = json_object_get(document, "growth");
	return json_is_true(json_object_get(growth, "exceeded")) ? GROWTH_EXCEEDED : 0;
}

const struct pv_query pv_query_stats = {
	.name = "stats",
	.summary = "Explains the heap's size and the collector's work, and checks for growth",
	.example = "--max-growth 1M",
	.options =
		(const struct pv_option[]){
			{"watch", "SECONDS", "look at a process repeatedly, for this long"},
			{"interval", "SECONDS", "with --watch: how long it runs between looks"},
			{"max-growth", "BYTES",
			 "exit with 3 if live bytes grow by more, such as 64M"},
			{0},
		},
	.answer = answer,
	.write_text = pv_write_stats,
	.status = status,
};
