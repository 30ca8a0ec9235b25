/*
 * The immediate dominators of a graph given as a list of arcs, by Lengauer and Tarjan's algorithm.
 * The variants that climb the dominator tree take quadratic time on two lists of the same elements.
 */
#ifndef PV_ANALYSIS_FLOW_H
#define PV_ANALYSIS_FLOW_H

#include "analysis/tree.h"

#define PV_DOMINATING "Finding dominators"

/*
 * Vertices are numbered below `count`, and vertex 0 is the root. Empties `arcs`. `dominators` has
 * an item for each vertex and is the caller's to free; the root, and any vertex that it does not
 * reach, get 0.
 */
struct pv_error *pv_flow_dominators(uint32_t count, pv_arc_vec *arcs, struct pv_progress *progress,
				    uint32_t **dominators);

#endif
