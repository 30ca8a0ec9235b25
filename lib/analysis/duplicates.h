/* The live strings, slices and buffers that have equal contents, and what sharing them would save.
 */
#ifndef PV_ANALYSIS_DUPLICATES_H
#define PV_ANALYSIS_DUPLICATES_H

#include "analysis/graph.h"

struct pv_duplicate {
	uint64_t type; /* a key for `type_name` */
	uint64_t count;
	/* What is freed once every group is down to one copy. No byte is in two groups' figures. */
	uint64_t saving;
	pv_addr example; /* one of the copies that would go */
};

struct pv_duplicates {
	PV_VEC(struct pv_duplicate) groups; /* those that save something, the most first */
	uint64_t saving;
	uint64_t skipped; /* values that were not compared, being unreadable or too much to read */
};

/* `duplicates` starts as {0}, and its groups are the caller's to free even after an error. */
struct pv_error *pv_duplicates_find(struct pv_graph *graph, struct pv_duplicates *duplicates);

#endif
