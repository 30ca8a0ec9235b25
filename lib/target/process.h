/*
 * A running process as a target. It is stopped only to be looked at or copied, and carries on with
 * no signal lost, also if we die. Nothing is ever written to it.
 */
#ifndef PV_TARGET_PROCESS_H
#define PV_TARGET_PROCESS_H

#include <sys/types.h>

#include "base/progress.h"
#include "target/target.h"

/* This leaves it running, so the target has its files and no threads. */
struct pv_error *pv_process_open(pid_t pid, struct pv_target **target);
/* Stops all its threads, until one of the two below, or until the target is destroyed. */
struct pv_error *pv_process_stop(struct pv_target *target);
void pv_process_resume(struct pv_target *target);
/* Resumes it, even after a failure, and leaves the target as the process was while it stood still.
 */
struct pv_error *pv_process_copy(struct pv_target *target, struct pv_progress *progress);

#endif
