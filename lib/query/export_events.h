/* A run's collections, and the births, moves and deaths of chosen objects, in order. */
#ifndef PV_QUERY_EXPORT_EVENTS_H
#define PV_QUERY_EXPORT_EVENTS_H

#include "query/query.h"

/* In the order that they have among the events of one `gc`. */
enum pv_heap_event_kind {
	PV_HEAP_GC_START,
	PV_HEAP_MOVE,
	PV_HEAP_DEATH,
	PV_HEAP_GC_END,
	PV_HEAP_BIRTH
};

/* Unknown is NULL or 0. */
struct pv_event_birth {
	const char *type;
	uint64_t size;
	double weight;
	const struct pv_place *allocation, *blame;
	bool is_inferred;
	pv_addr at_moment;
};

/* What does not apply to its kind is 0. */
struct pv_heap_event {
	enum pv_heap_event_kind kind;
	uint64_t gc;
	uint64_t object;  /* from 1 */
	pv_addr from, to; /* a birth has only the second, and a death the first */
	struct pv_event_birth birth;
	const struct pv_collection *collection, *previous;
};

struct pv_event_visitor {
	struct pv_error *(*visit)(struct pv_event_visitor *visitor,
				  const struct pv_heap_event *event);
	bool stopped; /* `visit` sets this to see no more */
};

/* `request` is one for `export`, whose options choose the objects. */
struct pv_error *pv_visit_events(struct pv_session *session, const struct pv_request *request,
				 struct pv_event_visitor *visitor);

#endif
