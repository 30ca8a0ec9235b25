/* Distinct strings, numbered from 0 as they come: the string table of a file. Starts as {0}. */
#ifndef PV_QUERY_FORMATS_NAMES_H
#define PV_QUERY_FORMATS_NAMES_H

#include "base/map.h"
#include "base/text.h"
#include "base/vec.h"

struct pv_names {
	PV_VEC(char *) all;
	struct pv_map numbers; /* each plus 1, by hash */
	bool failed;	       /* memory ran out, and some numbers are wrong */
};

/* Keeps a copy. NULL counts as "". */
uint32_t pv_names_add(struct pv_names *names, const char *name);
/* The same, and empties `text`. */
uint32_t pv_names_take(struct pv_names *names, struct pv_text *text);
void pv_names_deinit(struct pv_names *names);

#endif
