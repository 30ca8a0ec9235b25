/* Other programs that this one runs and waits for: rr and GDB. A child never outlives us. */
#ifndef PV_CLI_CHILD_H
#define PV_CLI_CHILD_H

#include "base/error.h"
#include "base/text.h"
#include "base/vec.h"

/* A command line, which starts as {0} and borrows its words. */
struct pv_words {
	PV_VEC(const char *) list;
	bool failed;
};

/* `more` ends with NULL. */
void pv_words_extend(struct pv_words *words, const char *const *more);
#define pv_words_add(words, ...) pv_words_extend(words, (const char *const[]){__VA_ARGS__, NULL})

struct pv_child {
	struct pv_words words;
	const char *advice; /* a sentence, for when it cannot be started */
	/* If not NULL, takes all that it prints, and it has no input. */
	struct pv_text *output;
	/* It runs the user's program, which is the one to get any signals sent to us. */
	bool is_recorder;
};

/* Both free the words. The second returns only if it fails. */
struct pv_error *pv_child_run(struct pv_child *child, int *wait_status);
struct pv_error *pv_child_become(struct pv_child *child);

/* Appends a whole file, from its start. */
void pv_append_file(struct pv_text *text, int fd);
/* Appends the lines of a child's output that best say why it failed. */
void pv_quote_failure(struct pv_text *message, const struct pv_text *output);

#endif
