/*
 * The files that the program maps. A replay maps a private copy of each, which is right only while
 * the file changes in no other way than through that one mapping.
 */
#include "replay/record/recorder.h"

#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/file.h"

#define DEV_ZERO makedev(1, 5)
#define SHARED_MEMORY_FOLDER "/dev/shm/"

void pv_files_deinit(struct pv_files *files)
{
	pv_vec_each(name, &files->names)
		free(*name);
	pv_vec_deinit(&files->names);
	pv_vec_deinit(&files->kept);
	pv_vec_deinit(&files->created);
}

static bool same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool same_version(const struct stat *a, const struct stat *b)
{
	return same_file(a, b) && a->st_size == b->st_size &&
	       a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

static struct pv_error *keep(struct pv_recorder *recorder, int fd, const char *name, bool shared,
			     uint32_t *index)
{
	struct pv_kept_file file = {.changed = shared, .shared = shared};
	if (fd < 0 || fstat(fd, &file.status) != 0)
		return pv_error_errno("Cannot read %s, which the program maps", name);
	pv_vec_each(kept, &recorder->files.kept) {
		*index = kept->index;
		if (!shared && !kept->changed && same_version(&kept->status, &file.status))
			return NULL;
	}
	PV_TRY(pv_writer_add_file(recorder->log.writer, fd, name, index));
	file.index = *index;
	return pv_vec_push(&recorder->files.kept, file) ? NULL : pv_error_no_memory();
}

uint32_t pv_files_keep(struct pv_recorder *recorder, const char *path, const char *name,
		       bool shared)
{
	uint32_t index = PV_NO_FILE;
	if (!recorder->recording)
		return index;
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	pv_go_on_unless(recorder, keep(recorder, fd, name, shared, &index));
	if (fd >= 0)
		close(fd);
	return index;
}

/*
 * Whether it is mapped anywhere but at `except`. This goes by the inode alone, since on overlayfs
 * and btrfs the memory map gives another device than stat does.
 */
static bool is_mapped(struct pv_recorder *recorder, const struct pv_tracee *thread,
		      const struct stat *status, struct pv_range except)
{
	pv_region_vec regions = {0};
	bool found = false;
	pv_go_on_unless(recorder, pv_proc_regions(thread->tid, &regions));
	pv_vec_each(region, &regions)
		found |= region->inode == status->st_ino &&
			 (region->start < except.address ||
			  region->end > except.address + except.size);
	pv_regions_deinit(&regions);
	return found;
}

/* GDB looks for a library by the name that the program used, which may be a symlink. */
static void name_of(const struct pv_files *files, const char *link, int fd,
		    const struct stat *status, char name[PATH_MAX])
{
	const char *opened = (size_t)fd < files->names.count ? files->names.items[fd] : NULL;
	struct stat now;
	if (opened && stat(opened, &now) == 0 && same_file(&now, status))
		*stpncpy(name, opened, PATH_MAX - 1) = '\0';
	else if (!pv_read_link(link, name) || name[0] != '/')
		stpcpy(name, "/unnamed");
}

static bool is_programs_own(const struct pv_files *files, const struct stat *status,
			    const char *name)
{
	if (strncmp(name, SHARED_MEMORY_FOLDER, strlen(SHARED_MEMORY_FOLDER)) == 0)
		return false;
	pv_vec_each(created, &files->created)
		if (same_file(created, status))
			return true;
	return false;
}

static bool was_shared(const struct pv_files *files, const struct stat *status)
{
	pv_vec_each(kept, &files->kept)
		if (kept->shared && same_file(&kept->status, status))
			return true;
	return false;
}

uint32_t pv_files_keep_mapped(struct pv_recorder *recorder, const struct pv_tracee *thread, int fd,
			      bool shared)
{
	struct pv_proc_path link = pv_proc_fd_path(thread->tid, fd);
	struct stat status, access;
	if (stat(link.text, &status) != 0 || lstat(link.text, &access) != 0) {
		pv_go_on_unless(recorder,
				pv_error_errno("Cannot find a file that the program maps"));
		return PV_NO_FILE;
	}
	if (S_ISCHR(status.st_mode) && status.st_rdev == DEV_ZERO)
		return PV_NO_FILE;
	char name[PATH_MAX];
	name_of(&recorder->files, link.text, fd, &status, name);
	/* The link's mode tells how the file was opened, and so what mprotect may later allow. */
	shared = shared && access.st_mode & S_IWUSR;
	struct pv_range mapping = {thread->regs.rax, pv_page_up(thread->call.args[1])};
	if (!S_ISREG(status.st_mode))
		pv_cannot_record(recorder, "mapped the device %s", name);
	else if (shared && !is_programs_own(&recorder->files, &status, name))
		pv_cannot_record(recorder, "mapped %s as writable memory that others may share",
				 name);
	else if ((shared || was_shared(&recorder->files, &status)) &&
		 is_mapped(recorder, thread, &status, mapping))
		pv_cannot_record(recorder, "mapped %s twice, once as shared and writable", name);
	return pv_files_keep(recorder, link.text, name, shared);
}

struct opening {
	int folder;
	pv_addr path;
	uint64_t flags;
};

static struct opening opening_of(const struct pv_recorder *recorder, const struct pv_call *call)
{
	const uint64_t *args = call->args;
	uint64_t flags = 0;
	switch (call->number) {
	case SYS_open:
		return (struct opening){AT_FDCWD, args[0], args[1]};
	case SYS_openat:
		return (struct opening){(int)args[0], args[1], args[2]};
	case SYS_openat2:
		pv_peek(recorder, args[2], &flags, sizeof(flags));
		return (struct opening){(int)args[0], args[1], flags};
	case SYS_creat:
	case SYS_truncate:
		return (struct opening){AT_FDCWD, args[0], O_CREAT | O_TRUNC};
	case SYS_memfd_create:
		return (struct opening){.flags = O_CREAT};
	default:
		return (struct opening){0};
	}
}

/* To be freed. NULL if there is none. */
static char *absolute_path(const struct pv_recorder *recorder, const struct pv_tracee *thread,
			   struct opening opening)
{
	char path[PATH_MAX], folder[PATH_MAX];
	path[pv_read_at(recorder->space.memory, path, sizeof(path) - 1, opening.path)] = '\0';
	if (path[0] == '/')
		return strdup(path);
	if (!path[0] || !pv_read_link(pv_proc_fd_path(thread->tid, opening.folder).text, folder))
		return NULL;
	return pv_format("%s/%s", folder, strncmp(path, "./", 2) == 0 ? path + 2 : path);
}

static void before_change(struct pv_recorder *recorder, const struct pv_tracee *thread,
			  const char *path)
{
	struct stat status;
	bool known = false;
	if (stat(path, &status) != 0)
		return;
	pv_vec_each(kept, &recorder->files.kept)
		if (same_file(&kept->status, &status))
			known = kept->changed = true;
	char name[PATH_MAX];
	if (known && is_mapped(recorder, thread, &status, (struct pv_range){0}))
		pv_cannot_record(recorder, "changed %s while it had that file mapped",
				 pv_read_link(path, name) ? name : path);
}

void pv_files_before_call(struct pv_recorder *recorder, const struct pv_tracee *thread)
{
	const struct pv_call *call = &thread->call;
	if (call->rule->flags & (PV_CALL_CHANGES_FD0 | PV_CALL_CHANGES_FD2)) {
		int fd = (int)call->args[call->rule->flags & PV_CALL_CHANGES_FD0 ? 0 : 2];
		before_change(recorder, thread, pv_proc_fd_path(thread->tid, fd).text);
	}
	struct opening opening = opening_of(recorder, call);
	char *path = opening.flags & O_TRUNC ? absolute_path(recorder, thread, opening) : NULL;
	if (path)
		before_change(recorder, thread, path);
	free(path);
}

/* What there is no memory to note here only costs a file its name, or a mapping its recording. */
void pv_files_opened(struct pv_recorder *recorder, const struct pv_tracee *thread, int fd)
{
	struct pv_files *files = &recorder->files;
	struct opening opening = opening_of(recorder, &thread->call);
	struct stat status;
	if ((opening.flags & O_CREAT || (opening.flags & O_TMPFILE) == O_TMPFILE) &&
	    stat(pv_proc_fd_path(thread->tid, fd).text, &status) == 0 && !status.st_size)
		(void)pv_vec_push(&files->created, status);
	while (files->names.count <= (size_t)fd)
		if (!pv_vec_push(&files->names, NULL))
			return;
	free(files->names.items[fd]);
	files->names.items[fd] = absolute_path(recorder, thread, opening);
}
