#include "replay/remote/sysroot.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

/* Closes `parent`. A link is never followed, since it leads out of the sysroot. */
static int enter(int parent, const char *name)
{
	mkdirat(parent, name, 0700);
	int child = openat(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	close(parent);
	return child;
}

/*
 * GDB opens the name as it stands, so each folder that a ".." leaves has to exist too. The name is
 * untrusted, and one that cannot be linked costs only that file's symbols.
 */
static void link_file(int top, const char *folder, const char *name, const char *path)
{
	char *rest = strdup(name), *copy = rest;
	if (!copy)
		return;
	int at = enter(dup(top), folder);
	size_t depth = 0;
	for (char *part; at >= 0 && (part = strsep(&rest, "/"));) {
		if (!rest) {
			if (symlinkat(path, at, part) != 0)
				break;
		} else if (!strcmp(part, "..")) {
			at = depth ? enter(at, part) : at;
			depth -= depth > 0;
		} else if (*part && strcmp(part, ".") != 0) {
			at = enter(at, part);
			depth++;
		}
	}
	if (at >= 0)
		close(at);
	free(copy);
}

static void link_both(int top, const struct pv_mapped_file *file)
{
	link_file(top, "root", file->name, file->path);
	link_file(top, "flat", basename(file->name), file->path);
}

void pv_sysroot_program_name(const struct pv_recording_info *info, struct pv_text *name)
{
	for (const char *at = info->files[info->program].name; *at; at++)
		pv_text_append(name, (unsigned char)*at < ' ' || *at == 0x7f ? "?" : at, 1);
}

static void link_program(int top, const struct pv_recording_info *info)
{
	struct pv_mapped_file file = info->files[info->program];
	struct pv_text name = {0};
	pv_sysroot_program_name(info, &name);
	file.name = name.data ? name.data : file.name;
	link_both(top, &file);
	pv_text_deinit(&name);
}

struct pv_error *pv_sysroot_fill(const char *directory, const struct pv_recording_info *info)
{
	int top = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (top < 0)
		return pv_error_errno("Cannot open %s", directory);
	/* Where a name was used twice, the first link stands: the program's, or else the latest. */
	if (info->program < info->file_count)
		link_program(top, info);
	for (size_t i = info->file_count; i-- > 0;)
		link_both(top, &info->files[i]);
	close(top);
	return NULL;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	if (type == FTW_SL || type == FTW_DP)
		(void)remove(path);
	return 0;
}

void pv_sysroot_remove(const char *directory)
{
	static const char *const folders[] = {"root", "flat"};
	for (size_t i = 0; i < PV_COUNT(folders); i++) {
		char *path = pv_format("%s/%s", directory, folders[i]);
		if (path)
			nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
		free(path);
	}
	rmdir(directory);
}
