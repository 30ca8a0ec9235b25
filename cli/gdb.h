/* Starting GDB with the extension loaded, on one of our recordings or, by way of rr, on a trace. */
#ifndef PV_CLI_GDB_H
#define PV_CLI_GDB_H

#include "query/query.h"
#include "rr.h"

/* Each makes the command line, to which more of GDB's arguments may be added. */
struct pv_error *pv_gdb_alone(struct pv_child *gdb);
struct pv_error *pv_gdb_on_recording(const char *directory, const char *moment,
				     struct pv_child *gdb);
struct pv_error *pv_gdb_on_rr_trace(const struct pv_rr_trace *trace, struct pv_child *gdb);

/*
 * Runs GDB, which does the errand once it has its target. If `users` is NULL it is silent, and ends
 * there. Otherwise it goes on to those arguments, and the reply has its exit status. Frees the
 * errand.
 */
struct pv_error *pv_gdb_run_errand(struct pv_child *gdb, struct pv_text *errand,
				   const char *const *users, struct pv_reply *reply);

#endif
