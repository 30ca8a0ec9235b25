/* Why an object is still in memory: the shortest path to it from a root, or the reason for none. */
#ifndef PV_ANALYSIS_RETAINERS_H
#define PV_ANALYSIS_RETAINERS_H

#include "analysis/graph.h"

enum pv_reason {
	PV_REASON_REACHABLE,
	PV_REASON_GARBAGE,
	PV_REASON_PINNED_BLOCK,
	PV_REASON_COMPACT_REGION,
	PV_REASON_STATIC
};

/* Starts as {0}. It has no objects if there is no path. */
struct pv_path {
	struct pv_start start;
	pv_addr_vec objects; /* from the start's target down */
};

/* The shortest path to a live object. */
struct pv_error *pv_path_find(struct pv_graph *graph, pv_addr object, struct pv_path *path);

/* The last link of that path. `holder` is left alone if the object is not live. */
struct pv_error *pv_nearest_holder(struct pv_graph *graph, pv_addr object,
				   struct pv_holder *holder);

struct pv_retention {
	bool live;
	enum pv_reason reason;
	/* For a dead object that shares its fate with a live one: that one. Else its address is 0.
	 */
	struct pv_object neighbour;
	struct pv_path path; /* to the neighbour, if there is one */
};

/*
 * An indirection that nothing reaches is garbage whatever becomes of its value, which is what the
 * asker meant. This replaces such an object with that value.
 */
void pv_retention_subject(const struct pv_graph *graph, struct pv_object *object);
struct pv_error *pv_retention_find(struct pv_graph *graph, const struct pv_object *object,
				   struct pv_retention *retention);
void pv_retention_deinit(struct pv_retention *retention);

struct pv_step {
	struct pv_object object;
	struct pv_edge onward; /* its target is 0 in the last step */
};

struct pv_error *pv_path_step(struct pv_runtime *runtime, const struct pv_path *path, size_t index,
			      struct pv_step *step);

#endif
