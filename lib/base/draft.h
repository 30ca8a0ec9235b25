/*
 * A file that appears under its name whole or not at all. A pipe or a device cannot do that, and
 * is written as it is.
 */
#ifndef PV_BASE_DRAFT_H
#define PV_BASE_DRAFT_H

#include "base/error.h"

struct pv_draft {
	int fd;
	char *path;
	char *temporary; /* NULL for a pipe or a device */
	bool is_linked;	 /* `temporary` exists */
};

/* Follows a symbolic link at `path`. After a success, one of the last two must be called. */
struct pv_error *pv_draft_open(const char *path, struct pv_draft *draft);
/* Replaces whatever has the name, a link included, with a file that only its owner can read. */
struct pv_error *pv_draft_open_private(const char *path, struct pv_draft *draft);
struct pv_error *pv_draft_open_stdout(struct pv_draft *draft);
/* Gives the file its name. The draft is gone even after a failure. */
struct pv_error *pv_draft_finish(struct pv_draft *draft);
void pv_draft_discard(struct pv_draft *draft);

#endif
