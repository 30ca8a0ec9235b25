/* One object, and what it points to. Neither needs a walk of the heap. */
#include <string.h>

#include "api/error.h"
#include "api/target.h"
#include "api/views.h"
#include "render/json.h"

/* With its own copy of the type's name, to outlast the runtime. */
struct kept_object {
	struct pv_api_object view;
	char type[];
};

struct finding {
	const char *text;
	bool has_destination;
	struct provenance_object *found;
};

static struct pv_error *find(struct provenance_target *target, void *arguments)
{
	struct finding *finding = arguments;
	struct pv_runtime *runtime;
	struct pv_object object;
	if (!finding->text || !finding->has_destination)
		return pv_api_missing(finding->text ? "found" : "object");
	PV_TRY(pv_session_runtime(target->session, &runtime));
	PV_TRY(pv_session_object(target->session, finding->text, &object));
	const char *type = runtime->ops->type_name(runtime, object.type);
	size_t size = strlen(type) + 1;
	struct kept_object *kept = malloc(sizeof(*kept) + size);
	if (!kept)
		return pv_error_no_memory();
	pv_api_show_object(runtime, &object, &kept->view);
	kept->view.shown.type = memcpy(kept->type, type, size);
	finding->found = &kept->view.shown;
	return NULL;
}

PV_EXPORT struct provenance_error *provenance_find_object(struct provenance_target *target,
							  const char *object,
							  struct provenance_object **found)
{
	struct finding finding = {.text = object, .has_destination = found != NULL};
	struct provenance_error *error = pv_api_call(target, __func__, find, &finding);
	if (error)
		provenance_free_object(finding.found);
	if (found)
		*found = error ? NULL : finding.found;
	return error;
}

PV_EXPORT void provenance_free_object(struct provenance_object *object)
{
	free(object);
}

/* The edges are gathered first, since a callback may use the runtime and a scan's visitor may not.
 */
struct listing {
	struct pv_edge_visitor visitor;
	const char *text;
	provenance_referent_fn *visit;
	void *context;
	PV_VEC(struct pv_edge) edges;
	bool failed;
};

static void note_edge(struct pv_edge_visitor *visitor, const struct pv_edge *edge)
{
	struct listing *listing = (struct listing *)visitor;
	listing->failed |= !pv_vec_push(&listing->edges, *edge);
}

static struct pv_error *list_referents(struct provenance_target *target, void *arguments)
{
	struct listing *listing = arguments;
	struct pv_runtime *runtime;
	struct pv_object object;
	if (!listing->text || !listing->visit)
		return pv_api_missing(listing->text ? "visit" : "object");
	PV_TRY(pv_session_runtime(target->session, &runtime));
	PV_TRY(pv_session_object(target->session, listing->text, &object));
	PV_TRY(runtime->ops->scan(runtime, object.address, &object, &listing->visitor));
	if (listing->failed)
		return pv_error_no_memory();
	pv_vec_each(edge, &listing->edges) {
		struct pv_place place;
		struct pv_api_object view;
		struct provenance_referent referent = {
			.kind = pv_edge_kind_name(edge->kind),
			.field = runtime->ops->name_field(runtime, &object, edge, &place),
			.address = edge->target,
			.key = edge->kind == PV_EDGE_KEYED ? edge->key : 0};
		PV_TRY(pv_api_show_address(runtime, edge->target, &view, &referent.object));
		if (!pv_api_goes_on(target, listing->visit(listing->context, &referent)))
			break;
	}
	return NULL;
}

PV_EXPORT struct provenance_error *provenance_list_referents(struct provenance_target *target,
							     const char *object,
							     provenance_referent_fn *visit,
							     void *context)
{
	struct listing listing = {
		.visitor = {note_edge}, .text = object, .visit = visit, .context = context};
	struct provenance_error *error = pv_api_call(target, __func__, list_referents, &listing);
	pv_vec_deinit(&listing.edges);
	return error;
}
