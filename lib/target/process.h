/*
 * A running process as a target. All its threads are stopped until the target is destroyed, or we
 * die, and then it carries on with no signal lost. Nothing is ever written to it.
 */
#ifndef PV_TARGET_PROCESS_H
#define PV_TARGET_PROCESS_H

#include <sys/types.h>

#include "target/target.h"

struct pv_error *pv_process_open(pid_t pid, struct pv_target **target);

#endif
