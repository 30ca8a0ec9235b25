/*
 * PTRACE_SYSEMU keeps recorded code from making any system call. This is a second wall: a seccomp
 * filter that leaves the task only the few calls that we inject, from our own page.
 */
#ifndef PV_REPLAY_PLAY_SANDBOX_H
#define PV_REPLAY_PLAY_SANDBOX_H

#include "replay/play/task.h"

/* It lasts for the task's life, and its copies inherit it. Any other call fails with EPERM. */
struct pv_error *pv_sandbox_enter(struct pv_task *task);

#endif
