/*
 * The objects that earlier answers showed, numbered from 1 so that a later query can name one as
 * %3. An address means an object only between two collections, so each number remembers which.
 */
#ifndef PV_SESSION_RESULTS_H
#define PV_SESSION_RESULTS_H

#include "base/map.h"
#include "session/session.h"

/* What GDB's convenience variables are called, before the number. */
#define PV_RESULT_VARIABLE "$pv"

struct pv_result {
	pv_addr address;
	int64_t collections;
};

/* Starts as {0}. */
struct pv_results {
	PV_VEC(struct pv_result) all;
	struct pv_map numbers; /* by address, the latest */
};

void pv_results_deinit(struct pv_results *results);
/* The same object keeps its number. 0 if memory ran out. */
uint64_t pv_results_number(struct pv_results *results, struct pv_result result);
/* `text` is %N or $pvN, as the user wrote it. `results` may be NULL. */
struct pv_error *pv_results_find(const struct pv_results *results, const char *text,
				 int64_t collections, pv_addr *address);
bool pv_names_result(const char *text);

/* Has the session number what it shows, and take those numbers. `results` must outlast it. */
void pv_session_lend_results(struct pv_session *session, struct pv_results *results);
/* NULL if none were lent. */
struct pv_results *pv_session_results(const struct pv_session *session);

#endif
