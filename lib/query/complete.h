/* Completes a half-typed query from the table, for the shell, GDB and bash alike. */
#ifndef PV_QUERY_COMPLETE_H
#define PV_QUERY_COMPLETE_H

#include "query/query.h"

/* What only the front end can list. */
enum pv_completion_need {
	PV_NEEDS_NOTHING,
	PV_NEEDS_FILES,
	PV_NEEDS_TYPES,
	PV_NEEDS_OBJECTS /* types, each followed by @ */
};

/* Starts as {.prefix}. A word that ends in @ or : is not finished. */
struct pv_completion {
	const char *prefix; /* what has been typed of the word */
	PV_VEC(char *) words;
	enum pv_completion_need need;
};

void pv_completion_deinit(struct pv_completion *completion);
/* Adds the word if it starts with the prefix. */
void pv_completion_offer(struct pv_completion *completion, const char *word);
void pv_complete_moment(struct pv_completion *completion);
/* `kind` is an operand or an option's argument, as the help shows it. */
void pv_complete_value(const char *kind, struct pv_completion *completion);
void pv_complete_options(const struct pv_option *options, struct pv_completion *completion);
/* `argv` is the words before the one being typed, from the query's name on. */
void pv_complete(enum pv_front_end front_end, int argc, const char *const *argv,
		 struct pv_completion *completion);
/* Meets a need for types or objects, from what `census --json` printed. */
void pv_complete_types(struct pv_completion *completion, const char *census);

#endif
