/*
 * The shortest paths to all the instances of a type, merged by shape. A path's shape is the role of
 * its root and the fields that it goes through, leaving out every field that is recursive: one that
 * leads to its own type, or comes twice on any of the paths. So depth in a container does not
 * count.
 */
#ifndef PV_ANALYSIS_SHAPES_H
#define PV_ANALYSIS_SHAPES_H

#include "analysis/census.h"

struct pv_merged_path {
	struct pv_tally tally;
	uint64_t roots;		    /* how many the paths begin at */
	uint32_t shortest, longest; /* in steps */
	pv_addr example;
};
typedef PV_VEC(struct pv_merged_path) pv_merged_path_vec;

/* Appends them, largest first. Each instance is in exactly one. Uses up `instances`. */
struct pv_error *pv_paths_merge(struct pv_instances *instances, pv_merged_path_vec *paths);

struct pv_weighed {
	pv_addr address;
	uint64_t bytes; /* that it stands for */
};

/* The same for distinct live objects of any types, such as a sample, with the bytes given. */
struct pv_error *pv_paths_merge_some(struct pv_graph *graph, const struct pv_weighed *objects,
				     size_t count, pv_merged_path_vec *paths);

#endif
