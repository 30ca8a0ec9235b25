#include "base/draft.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/progress.h"
#include "base/text.h"

static struct pv_error *give_up(struct pv_draft *draft)
{
	struct pv_error *error =
		draft->path ? pv_error_errno("Cannot write %s", draft->path) : pv_error_no_memory();
	pv_draft_discard(draft);
	return error;
}

/* Where the file system allows, the draft has no name, so that a killed writer leaves nothing. */
static struct pv_error *open_beside(const char *path, mode_t mode, struct pv_draft *draft)
{
	const char *slash = strrchr(path, '/');
	char *folder = slash ? strndup(path, slash - path + 1) : strdup("./");
	*draft = (struct pv_draft){.fd = -1, .path = strdup(path)};
	if (folder && draft->path)
		draft->temporary =
			pv_format("%s.draft-%d-%" PRIx64, folder, (int)getpid(), pv_now_ns());
	if (folder && draft->temporary && !access("/proc/self/fd", F_OK))
		draft->fd = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
	free(folder);
	if (draft->temporary && draft->fd < 0) {
		draft->fd = open(draft->temporary, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
		draft->is_linked = draft->fd >= 0;
	}
	return draft->fd < 0 ? give_up(draft) : NULL;
}

struct pv_error *pv_draft_open_private(const char *path, struct pv_draft *draft)
{
	return open_beside(path, 0600, draft);
}

struct pv_error *pv_draft_open(const char *path, struct pv_draft *draft)
{
	struct stat status;
	if (stat(path, &status))
		return open_beside(path, 0666, draft);
	if (!S_ISREG(status.st_mode)) {
		*draft = (struct pv_draft){.path = strdup(path)};
		draft->fd = draft->path ? open(path, O_WRONLY | O_CLOEXEC) : -1;
		return draft->fd < 0 ? give_up(draft) : NULL;
	}
	char *real = access(path, W_OK) ? NULL : realpath(path, NULL);
	if (!real)
		return pv_error_errno("Cannot write %s", path);
	struct pv_error *error = open_beside(real, status.st_mode & 0777, draft);
	free(real);
	return error;
}

struct pv_error *pv_draft_open_stdout(struct pv_draft *draft)
{
	*draft = (struct pv_draft){.path = strdup("standard output")};
	draft->fd = draft->path ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0) : -1;
	return draft->fd < 0 ? give_up(draft) : NULL;
}

static bool take_name(struct pv_draft *draft)
{
	char self[32];
	snprintf(self, sizeof(self), "/proc/self/fd/%d", draft->fd);
	if (!draft->is_linked &&
	    linkat(AT_FDCWD, self, AT_FDCWD, draft->temporary, AT_SYMLINK_FOLLOW))
		return false;
	draft->is_linked = true;
	int failed = close(draft->fd);
	draft->fd = -1;
	if (failed || rename(draft->temporary, draft->path))
		return false;
	draft->is_linked = false;
	return true;
}

struct pv_error *pv_draft_finish(struct pv_draft *draft)
{
	if (draft->temporary && !take_name(draft))
		return give_up(draft);
	pv_draft_discard(draft);
	return NULL;
}

void pv_draft_discard(struct pv_draft *draft)
{
	if (draft->fd >= 0)
		close(draft->fd);
	if (draft->is_linked && draft->temporary)
		unlink(draft->temporary);
	free(draft->temporary);
	free(draft->path);
	*draft = (struct pv_draft){.fd = -1};
}
