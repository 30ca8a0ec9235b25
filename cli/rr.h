/* Running rr, and reading what its commands say of a trace. $RR names another, with its flags. */
#ifndef PV_CLI_RR_H
#define PV_CLI_RR_H

#include <limits.h>

#include "child.h"
#include "replay/record/record.h"
#include "session/hosted.h"

#define PV_RR_DOCTOR "`provenance doctor` says whether rr can run here, and what to do if not."

struct pv_rr_trace {
	char directory[PATH_MAX]; /* absolute, so that rr cannot take it for an option */
	int64_t pid;		  /* of its first process */
	struct pv_run_ending ending;
};

/* Starts `child` as rr, its flags, and one of its commands. */
struct pv_error *pv_rr_command(const char *command, struct pv_child *child);
/* Runs a command that `pv_rr_command` began, and fails with rr's own words if that does. */
struct pv_error *pv_rr_ask(struct pv_child *child, const char *directory, struct pv_text *output);

struct pv_error *pv_rr_open(const char *directory, struct pv_rr_trace *trace);
/* The event at which the first process last exec'd, or 0 if it only did so at the start. */
struct pv_error *pv_rr_last_exec(const struct pv_rr_trace *trace, uint64_t *event);

/* record_rr.c: as `pv_record`. */
struct pv_error *pv_record_with_rr(const struct pv_record_options *options,
				   struct pv_record_result *result);

#endif
