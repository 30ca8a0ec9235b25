/*
 * Weighted stacks, as a tree in which equal ones are merged, for the formats that draw flame
 * graphs. Functions and locations count from 1, and node 0 is the empty stack.
 */
#ifndef PV_QUERY_FORMATS_STACKS_H
#define PV_QUERY_FORMATS_STACKS_H

#include "query/formats/names.h"
#include "runtime/runtime.h"

enum pv_population {
	PV_ALLOCATED,
	PV_LIVE,
	PV_POPULATIONS
};

struct pv_amount {
	double objects, bytes;
};

/* A function is its name and its file, and a location is its function and its line. */
struct pv_pair {
	uint32_t first, second;
};

struct pv_pairs {
	PV_VEC(struct pv_pair) all;
	struct pv_map numbers;
};

struct pv_stack {
	uint32_t caller;
	uint32_t location; /* 0 if this only tells its caller's amounts apart by `type` */
	uint32_t type;	   /* a name */
	struct pv_amount own[PV_POPULATIONS];
};

/* Starts as {.with_lines, .with_types}, and needs its deinit even if its init fails. */
struct pv_stacks {
	bool with_lines, with_types;
	bool has[PV_POPULATIONS];
	struct pv_names names; /* the first is "" */
	struct pv_pairs functions, locations;
	PV_VEC(struct pv_stack) nodes;
	struct pv_map callees;
	bool failed;
};

struct pv_error *pv_stacks_init(struct pv_stacks *stacks);
void pv_stacks_deinit(struct pv_stacks *stacks);
/* The error, if memory has run out in any of the following. */
struct pv_error *pv_stacks_check(const struct pv_stacks *stacks);

/* These two give a location. */
uint32_t pv_stacks_place(struct pv_stacks *stacks, const struct pv_place *place);
uint32_t pv_stacks_label(struct pv_stacks *stacks, const char *label);
/* The stack that is `caller` and one more frame. `find` gives 0 if that is new. */
uint32_t pv_stacks_find(const struct pv_stacks *stacks, uint32_t caller, uint32_t location);
uint32_t pv_stacks_call(struct pv_stacks *stacks, uint32_t caller, uint32_t location);
/* `type` may be NULL. */
void pv_stacks_add(struct pv_stacks *stacks, uint32_t stack, const char *type,
		   enum pv_population population, struct pv_amount amount);
/* Makes every amount whole, in a way that keeps the totals. */
void pv_stacks_round(struct pv_stacks *stacks);

#endif
