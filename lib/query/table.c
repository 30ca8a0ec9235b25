/* The table of queries, and what is said of a name that is not in it. */
#include <string.h>

#include "base/spelling.h"
#include "query/query.h"

/* In the order that help lists them. X(census) is pv_query_census. */
/* clang-format off */
#define QUERIES(X) \
	X(summary) X(trace) X(retainers) X(sites) X(census) X(objects) X(inspect) X(dominators) \
	X(roots) X(stats) X(calls) X(report) X(export) X(goto) X(follow)
/* clang-format on */

#define DECLARE(name) extern const struct pv_query pv_query_##name;
#define ADDRESS(name) &pv_query_##name,
QUERIES(DECLARE)
const struct pv_query *const pv_queries[] = {QUERIES(ADDRESS) NULL};

const struct pv_query *pv_query_find(const char *name)
{
	if (!strcmp(name, "find-retainer"))
		name = "retainers";
	for (const struct pv_query *const *query = pv_queries; *query; query++)
		if (!strcmp((*query)->name, name))
			return *query;
	return NULL;
}

struct suggestion {
	const char *typed, *best;
	size_t distance;
};

static void consider(struct suggestion *suggestion, const char *name)
{
	const char *typed = suggestion->typed;
	size_t distance =
		strlen(typed) > 2 && strstr(name, typed) ? 1 : pv_edit_distance(typed, name);
	if (distance < suggestion->distance) {
		suggestion->best = name;
		suggestion->distance = distance;
	}
}

struct pv_error *pv_query_unknown(const char *name, const char *const *others)
{
	struct suggestion suggestion = {.typed = name, .distance = 3};
	for (const struct pv_query *const *query = pv_queries; *query; query++)
		consider(&suggestion, (*query)->name);
	consider(&suggestion, "find-retainer");
	for (; others && *others; others++)
		consider(&suggestion, *others);
	if (suggestion.best)
		return pv_error(PV_ERR_USAGE, "There is no command `%s`. Did you mean `%s`?", name,
				suggestion.best);
	return pv_error(PV_ERR_USAGE, "There is no command `%s`. `provenance help` lists them.",
			name);
}
