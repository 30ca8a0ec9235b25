#include "query/heap.h"

#include "render/json.h"
#include "runtime/contents.h"

#define NOTABLE_GUESS_BYTES 4096
#define NOTABLE_GUESS_PARTS 100

struct pv_error *pv_query_graph(struct pv_session *session, struct pv_graph **graph)
{
	struct pv_heap *heap;
	PV_TRY(pv_session_heap(session, &heap));
	PV_TRY(pv_heap_graph(heap, graph));
	if ((*graph)->caveat)
		pv_session_partial(session, "%s", (*graph)->caveat);
	if ((*graph)->unreadable)
		pv_session_partial(
			session,
			"%" PRIu64 " of the live objects could not be read, the first at "
			"0x%" PRIx64 ", so what they hold may be missed. The heap is damaged, "
			"cut short, or in the middle of a change; try another moment.",
			(*graph)->unreadable, (*graph)->first_unreadable);
	uint64_t guessed = (*graph)->guessed_bytes, total = (*graph)->total.bytes;
	if (!(*graph)->runtime->is_conservative && guessed >= NOTABLE_GUESS_BYTES &&
	    guessed >= total / NOTABLE_GUESS_PARTS)
		pv_session_warn(
			session,
			"%.0f%% of these bytes are held only by registers that may be stale, so "
			"they may be garbage. The end of a collection has no such doubt.",
			100.0 * (double)guessed / (double)total);
	return NULL;
}

static struct pv_error *describe_slice(struct pv_runtime *runtime, const struct pv_object *object,
				       json_t *description)
{
	struct pv_slice slice;
	bool found = false;
	if (runtime->ops->contents->shape(runtime, object->type) == PV_SHAPE_SLICE)
		PV_TRY(runtime->ops->contents->slice(runtime, object->address, &slice, &found));
	if (!found)
		return NULL;
	return pv_json_add(description,
			   json_pack("{so so so}", "bytes_used", pv_json_count(slice.used),
				     "bytes_held",
				     slice.buffer ? pv_json_count(slice.held) : json_null(),
				     "buffer", pv_json_address(slice.buffer)));
}

struct pv_error *pv_query_describe(struct pv_runtime *runtime, const struct pv_object *object,
				   size_t width, json_t *description)
{
	struct pv_text preview = {0};
	struct pv_error *error = runtime->ops->preview(runtime, object, width, &preview);
	if (!error)
		error = pv_json_add(
			description,
			json_pack("{so so so so}", "address", pv_json_address(object->address),
				  "type",
				  pv_json_string(runtime->ops->type_name(runtime, object->type)),
				  "size", pv_json_count(object->size), "preview",
				  pv_json_string(preview.data)));
	pv_text_deinit(&preview);
	return error ? error : describe_slice(runtime, object, description);
}
