/* The checks of `provenance doctor`. Each tries the real thing, rather than guessing from versions.
 */
#ifndef PV_CLI_DOCTOR_H
#define PV_CLI_DOCTOR_H

#include <jansson.h>

#include "base/error.h"

enum pv_health {
	PV_HEALTH_OK,
	PV_HEALTH_LIMITED, /* the main job still works */
	PV_HEALTH_FAILED
};

/* `cause` is a constant for programs, and with `fix` is NULL if all is well. */
struct pv_finding {
	const char *name;
	enum pv_health health;
	const char *cause, *fix;
};

/* Appends a finding, with a sentence that describes it. */
PV_PRINTF(3, 4)
void pv_doctor_note(json_t *checks, struct pv_finding finding, const char *format, ...);

/* Gives whether ptrace is allowed. */
bool pv_doctor_builtin(json_t *checks);
void pv_doctor_gdb(json_t *checks);
void pv_doctor_rr(json_t *checks, bool may_trace);
void pv_doctor_target(json_t *checks, const char *target, const char *exe);

/* A new private directory, to be given to the second, which frees the name. NULL on failure. */
char *pv_scratch_create(void);
void pv_scratch_remove(char *directory);

#endif
