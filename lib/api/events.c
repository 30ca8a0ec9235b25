/* Callbacks for the events that `export --format events` writes. */
#include "api/error.h"
#include "api/options.h"
#include "api/target.h"
#include "api/views.h"
#include "query/export_events.h"

struct listing {
	struct pv_event_visitor visitor;
	struct provenance_target *target;
	const char *const *options;
	provenance_event_fn *visit;
	void *context;
};

/* An event, with all that it may point to. */
struct view {
	struct provenance_event shown;
	struct provenance_birth birth;
	struct provenance_place allocation, blame;
	struct provenance_collection collection;
};

static void show_birth(const struct pv_event_birth *birth, struct view *view)
{
	view->birth = (struct provenance_birth){
		.type = birth->type,
		.size = birth->size,
		.weight = birth->weight,
		.allocation = pv_api_show_place(birth->allocation, &view->allocation),
		.blame = pv_api_show_place(birth->blame, &view->blame),
		.blame_inferred = birth->is_inferred,
		.at_moment = birth->at_moment};
	view->shown.birth = &view->birth;
}

static void show_collection(const struct pv_collection *collection, struct view *view)
{
	view->collection =
		(struct provenance_collection){.generation = collection->generation,
					       .full = collection->is_full,
					       .live_estimated = collection->is_estimate,
					       .live_bytes = collection->live_bytes,
					       .copied_bytes = collection->copied_bytes,
					       .heap_bytes = collection->heap_bytes,
					       .allocated_bytes = collection->allocated_bytes,
					       .elapsed_ns = collection->elapsed_ns,
					       .end_ns = collection->end_ns};
	view->shown.collection = &view->collection;
}

static struct pv_error *show_event(struct pv_event_visitor *visitor,
				   const struct pv_heap_event *event)
{
	static const enum provenance_event_kind kinds[] = {
		[PV_HEAP_GC_START] = PROVENANCE_EVENT_GC_START,
		[PV_HEAP_MOVE] = PROVENANCE_EVENT_MOVE,
		[PV_HEAP_DEATH] = PROVENANCE_EVENT_DEATH,
		[PV_HEAP_GC_END] = PROVENANCE_EVENT_GC_END,
		[PV_HEAP_BIRTH] = PROVENANCE_EVENT_BIRTH};
	struct listing *listing = (struct listing *)visitor;
	struct view view = {.shown = {.kind = kinds[event->kind],
				      .gc = event->gc,
				      .object = event->object,
				      .from = event->from,
				      .to = event->to}};
	if (event->kind == PV_HEAP_BIRTH)
		show_birth(&event->birth, &view);
	if (event->collection)
		show_collection(event->collection, &view);
	listing->target->barred = "events";
	bool wanted = listing->visit(listing->context, &view.shown);
	listing->target->barred = NULL;
	visitor->stopped = !pv_api_goes_on(listing->target, wanted);
	return NULL;
}

static struct pv_error *list_events(struct provenance_target *target, void *arguments)
{
	static const char *const allowed[] = {"--exact",	 "--allocated", "--type=TYPE",
					      "--object=OBJECT", "--samples=N", "--seed=N",
					      "--mine=PATTERN",	 "--thunks=N",	NULL};
	struct listing *listing = arguments;
	struct pv_request *request;
	if (!listing->visit)
		return pv_api_missing("visit");
	PV_TRY(pv_api_request("export", NULL, listing->options, allowed, &request));
	struct pv_error *error = pv_visit_events(target->session, request, &listing->visitor);
	pv_request_destroy(request);
	return error;
}

PV_EXPORT struct provenance_error *provenance_list_events(struct provenance_target *target,
							  const char *const *options,
							  provenance_event_fn *visit, void *context)
{
	struct listing listing = {.visitor = {.visit = show_event},
				  .target = target,
				  .options = options,
				  .visit = visit,
				  .context = context};
	return pv_api_call(target, __func__, list_events, &listing);
}
