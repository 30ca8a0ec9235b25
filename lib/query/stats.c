/* `stats`: where the heap's memory goes, and the collector's own figures. */
#include "render/stats.h"
#include "analysis/account.h"
#include "query/heap.h"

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
	[PV_DIFFERENCE_GARBAGE] = "garbage",	     [PV_DIFFERENCE_PINNED] = "pinned",
	[PV_DIFFERENCE_PADDING] = "padding",	     [PV_DIFFERENCE_COMPACT] = "compact",
	[PV_DIFFERENCE_OPEN_PINNED] = "open_pinned", [PV_DIFFERENCE_NEW] = "new",
	[PV_DIFFERENCE_UNACCOUNTED] = "unaccounted",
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

static json_t *collection_json(const struct pv_collection *collection)
{
	return json_pack("{so so sb so so so}", "gc", pv_json_count(collection->number),
			 "generation", pv_json_count(collection->generation), "major",
			 collection->is_full, "live_bytes", pv_json_count(collection->live_bytes),
			 "allocated_bytes", pv_json_count(collection->allocated_bytes),
			 "copied_bytes", pv_json_count(collection->copied_bytes));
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
	bool collected = account->last.number;
	PV_TRY(pv_json_add(document,
			   json_pack("{so so so so so}", "collections",
				     pv_json_count(account->last.number), "allocated_bytes",
				     pv_json_count(account->allocated_bytes), "live_bytes",
				     pv_json_count(live_bytes), "heap_bytes",
				     pv_json_count(account->heap_bytes), "returned_bytes",
				     pv_json_count(account->returned_bytes))));
	return pv_json_add(document,
			   json_pack("{so so so so}", "memory",
				     ledger(part_keys, account->parts, PV_PART_COUNT), "pinned",
				     pinned_json(account), "last_collection",
				     collected ? collection_json(&account->last) : json_null(),
				     "difference",
				     collected ? ledger(difference_keys, account->differences,
							PV_DIFFERENCE_COUNT)
					       : json_null()));
}

static struct pv_error *add_history(struct pv_session *session, json_t *document)
{
	const pv_collection_vec *history;
	PV_TRY(pv_session_history(session, &history));
	PV_TRY(pv_json_add(document,
			   json_pack("{so}", "history", history ? json_array() : json_null())));
	for (size_t i = 0; history && i < history->count; i++)
		PV_TRY(pv_json_append(json_object_get(document, "history"),
				      collection_json(&history->items[i])));
	return NULL;
}

static struct pv_error *answer(struct pv_session *session, const struct pv_request *request,
			       json_t *document)
{
	struct pv_graph *graph;
	struct pv_account account;
	if (pv_request_option(request, "watch") || pv_request_option(request, "max-growth"))
		return pv_error(PV_ERR_USAGE, "--watch and --max-growth are not built yet. Run "
					      "`provenance stats` again, and compare.");
	PV_TRY(pv_query_graph(session, &graph));
	PV_TRY(pv_account_take(graph, &account));
	if (account.parts[PV_PART_UNACCOUNTED] || account.stray_bytes)
		pv_session_partial(session,
				   "The runtime's blocks do not add up to its heap, or do not hold "
				   "every live object. It may be in the middle of changing them: "
				   "try another moment.");
	PV_TRY(add_account(&account, graph->total.bytes, document));
	return add_history(session, document);
}

const struct pv_query pv_query_stats = {
	.name = "stats",
	.summary = "Explains the heap's size: live data, garbage, slop, pinned and free blocks",
	.example = "--json",
	.options =
		(const struct pv_option[]){
			{"watch", "SECONDS", "not built yet"},
			{"max-growth", "BYTES", "not built yet"},
			{0},
		},
	.answer = answer,
	.write_text = pv_write_stats,
};
