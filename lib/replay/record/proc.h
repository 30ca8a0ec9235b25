/* What the recorder learns about a thread from /proc. */
#ifndef PV_REPLAY_RECORD_PROC_H
#define PV_REPLAY_RECORD_PROC_H

#include <limits.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/vec.h"

struct pv_proc_path {
	char text[64];
};

struct pv_proc_path pv_proc_path(pid_t tid, const char *entry);
/* Takes AT_FDCWD too. */
struct pv_proc_path pv_proc_fd_path(pid_t tid, int fd);
bool pv_read_link(const char *link, char target[PATH_MAX]);

struct pv_region {
	pv_addr start, end;
	uint32_t protection;
	bool shared;
	uint64_t offset, inode;
	char *name;
};
/* In address order. */
typedef PV_VEC(struct pv_region) pv_region_vec;

/* Replaces the contents of `regions`. */
struct pv_error *pv_proc_regions(pid_t tid, pv_region_vec *regions);
void pv_regions_deinit(pv_region_vec *regions);

#define PV_SIGNAL_BIT(signal) (1ULL << ((signal)-1))

struct pv_proc_status {
	bool zombie;
	/* Sets of PV_SIGNAL_BIT. `pending` is for the whole process. */
	uint64_t pending, blocked, ignored, caught;
};

bool pv_proc_status(pid_t tid, struct pv_proc_status *status);
typedef PV_VEC(pid_t) pv_pid_vec;
/* Appends those of all its threads. */
void pv_proc_children(pid_t pid, pv_pid_vec *children);
/* As a shell would take it. To be freed; NULL if it cannot be read. */
char *pv_proc_command(pid_t pid);
/* How many resident pages it has that are not those of a file. */
uint64_t pv_proc_own_pages(pid_t tid);
struct pv_error *pv_proc_initial_brk(pid_t tid, pv_addr *brk);

#endif
