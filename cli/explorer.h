/* What the shell keeps from one query to the next: the open target, its moment and the results. */
#ifndef PV_CLI_EXPLORER_H
#define PV_CLI_EXPLORER_H

#include "query/query.h"
#include "session/results.h"

/* Starts as {.target, .exe, .progress}. */
struct pv_explorer {
	const char *target, *exe;
	struct pv_progress *progress;
	struct pv_session *session; /* NULL between queries on a process, which runs on meanwhile */
	struct pv_results results;
	char *moment; /* as chosen with `at`; NULL for the default */
	bool arrived; /* the session stands at that moment */
};

/* Checks that the target opens. Going to its moment waits for the first query. */
struct pv_error *pv_explorer_open(struct pv_explorer *explorer);
void pv_explorer_deinit(struct pv_explorer *explorer);
/* Goes to `moment`, or if that is NULL to the one last chosen, and says where it is. */
void pv_explorer_go(struct pv_explorer *explorer, const char *moment, struct pv_reply *reply);
/* `argv` starts with the query's name. */
void pv_explorer_ask(struct pv_explorer *explorer, int argc, const char *const *argv,
		     struct pv_reply *reply);

/* What `census --json` prints, for completion. */
void pv_explorer_list_types(struct pv_explorer *explorer, struct pv_reply *reply);

#endif
