/* `inspect OBJECT`: one object's type, value and fields. It does not walk the heap. */
#include "query/heap.h"
#include "render/heap.h"

#define DEFAULT_LIMIT 50
#define LONG_PREVIEW 400

struct listing {
	struct pv_edge_visitor visitor;
	PV_VEC(struct pv_edge) edges;
	pv_scalar_vec scalars;
	uint64_t limit, edge_count;
	bool failed;
};

static void note_edge(struct pv_edge_visitor *visitor, const struct pv_edge *edge)
{
	struct listing *listing = (struct listing *)visitor;
	if (listing->edge_count++ < listing->limit)
		listing->failed |= !pv_vec_push(&listing->edges, *edge);
}

static struct pv_error *add_pointer(struct pv_runtime *runtime, const struct pv_object *object,
				    const struct pv_edge *edge, json_t *fields)
{
	struct pv_place place;
	struct pv_object referent;
	const char *name = runtime->ops->name_field(runtime, object, edge, &place);
	json_t *field =
		json_pack("{so ss so so sn sn sn sn}", "name", pv_json_string(name), "kind",
			  pv_edge_kind_name(edge->kind), "place", pv_json_place(&place), "address",
			  pv_json_address(edge->target), "type", "size", "preview", "value");
	PV_TRY(pv_json_append(fields, field));
	struct pv_error *error = runtime->ops->object_at(runtime, edge->target, &referent);
	if (!error)
		return pv_query_describe(runtime, &referent, PV_SHORT_PREVIEW, field);
	if (error->code != PV_ERR_NOT_OBJECT)
		return error;
	pv_error_free(error);
	return NULL;
}

static json_t *scalar_field(const struct pv_scalar *scalar)
{
	return json_pack("{so ss sn sn sn sn so so}", "name", pv_json_string(scalar->name), "kind",
			 "word", "place", "address", "type", "size", "preview",
			 json_sprintf("%" PRId64, (int64_t)scalar->value), "value",
			 json_sprintf("0x%" PRIx64, scalar->value));
}

static struct pv_error *add_fields(struct pv_runtime *runtime, struct pv_object *object,
				   struct listing *listing, json_t *document)
{
	PV_TRY(runtime->ops->scan(runtime, object->address, object, &listing->visitor));
	PV_TRY(runtime->ops->scalars(runtime, object, &listing->scalars));
	if (listing->failed)
		return pv_error_no_memory();
	PV_TRY(pv_json_add(document,
			   json_pack("{so s[]}", "field_count",
				     pv_json_count(listing->edge_count + listing->scalars.count),
				     "fields")));
	json_t *fields = json_object_get(document, "fields");
	pv_vec_each(edge, &listing->edges)
		PV_TRY(add_pointer(runtime, object, edge, fields));
	pv_vec_each(scalar, &listing->scalars)
		if (json_array_size(fields) < listing->limit)
			PV_TRY(pv_json_append(fields, scalar_field(scalar)));
	return NULL;
}

static json_t *details(struct pv_runtime *runtime, const struct pv_object *object)
{
	struct pv_place place;
	runtime->ops->name_field(runtime, object, NULL, &place);
	return json_pack("{so ss so so so}", "closure_type",
			 pv_json_string(runtime->ops->representation(runtime, object->type)),
			 "storage", pv_storage_name(object->storage), "generation",
			 object->generation < 0 ? json_null() : json_integer(object->generation),
			 "indirectee", pv_json_address(object->indirectee), "place",
			 pv_json_place(&place));
}

static struct pv_error *answer(struct pv_session *session, const struct pv_request *request,
			       json_t *document)
{
	struct listing listing = {.visitor = {note_edge}, .limit = DEFAULT_LIMIT};
	struct pv_runtime *runtime;
	struct pv_object object;
	PV_TRY(pv_request_number(request, "limit", &listing.limit));
	PV_TRY(pv_session_runtime(session, &runtime));
	PV_TRY(pv_session_object(session, pv_request_operand(request), &object));
	PV_TRY(pv_query_describe(runtime, &object, LONG_PREVIEW, document));
	PV_TRY(pv_json_add(document, details(runtime, &object)));
	struct pv_error *error = add_fields(runtime, &object, &listing, document);
	pv_vec_deinit(&listing.edges);
	pv_vec_deinit(&listing.scalars);
	return error;
}

const struct pv_query pv_query_inspect = {
	.name = "inspect",
	.operand = "OBJECT",
	.summary = "Shows an object's type, size, value and fields",
	.example = "Module@1",
	.results = "address fields.address",
	.options =
		(const struct pv_option[]){
			{"limit", "N", "list the first N fields (default: 50)"},
			{0},
		},
	.answer = answer,
	.write_text = pv_write_inspect,
};
