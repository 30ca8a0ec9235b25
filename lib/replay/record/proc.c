#include "replay/record/proc.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

#define LONGEST_COMMAND 400
#define STAT_FIELD_NAME 2
#define STAT_FIELD_START_BRK 47

struct pv_proc_path pv_proc_path(pid_t tid, const char *entry)
{
	struct pv_proc_path path;
	snprintf(path.text, sizeof(path.text), "/proc/%d/%s", tid, entry);
	return path;
}

struct pv_proc_path pv_proc_fd_path(pid_t tid, int fd)
{
	char entry[16];
	snprintf(entry, sizeof(entry), "fd/%d", fd);
	return pv_proc_path(tid, fd == AT_FDCWD ? "cwd" : entry);
}

bool pv_read_link(const char *link, char target[PATH_MAX])
{
	ssize_t length = readlink(link, target, PATH_MAX - 1);
	target[PV_MAX(length, 0)] = '\0';
	return length > 0;
}

/* To be freed. NULL, with errno set, on failure. */
static char *read_entry(pid_t tid, const char *entry)
{
	int fd = open(pv_proc_path(tid, entry).text, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return NULL;
	struct pv_text text = {0};
	char block[4096];
	ssize_t count;
	while ((count = read(fd, block, sizeof(block))) > 0)
		pv_text_append(&text, block, count);
	close(fd);
	text.failed |= count < 0;
	return pv_text_take(&text);
}

/* "START-END PERMISSIONS OFFSET DEVICE INODE NAME" */
static struct pv_region parse_region(char *line)
{
	struct pv_region region = {.start = strtoull(line, &line, 16)};
	region.end = strtoull(line + 1, &line, 16);
	region.protection = (line[1] == 'r' ? PROT_READ : 0) | (line[2] == 'w' ? PROT_WRITE : 0) |
			    (line[3] == 'x' ? PROT_EXEC : 0);
	region.shared = line[4] == 's';
	region.offset = strtoull(line + 5, &line, 16);
	region.inode = strtoull(strchrnul(line + 1, ' '), &line, 10);
	region.name = strdup(pv_unescape_map_name(line + strspn(line, " ")));
	return region;
}

struct pv_error *pv_proc_regions(pid_t tid, pv_region_vec *regions)
{
	pv_regions_deinit(regions);
	char *text = read_entry(tid, "maps");
	if (!text)
		return pv_error_errno("Cannot read the program's memory map");
	bool ok = true;
	char *rest;
	for (char *line = strtok_r(text, "\n", &rest); ok && line;
	     line = strtok_r(NULL, "\n", &rest)) {
		struct pv_region region = parse_region(line);
		ok = region.name && pv_vec_push(regions, region);
		if (!ok)
			free(region.name);
	}
	free(text);
	return ok ? NULL : pv_error_no_memory();
}

void pv_regions_deinit(pv_region_vec *regions)
{
	pv_vec_each(region, regions)
		free(region->name);
	pv_vec_deinit(regions);
}

static uint64_t signal_set(const char *text, const char *label)
{
	const char *line = strstr(text, label);
	return line ? strtoull(line + strlen(label), NULL, 16) : 0;
}

bool pv_proc_status(pid_t tid, struct pv_proc_status *status)
{
	char *text = read_entry(tid, "status");
	if (!text)
		return false;
	status->zombie = strstr(text, "\nState:\tZ") != NULL;
	status->pending = signal_set(text, "\nShdPnd:");
	status->blocked = signal_set(text, "\nSigBlk:");
	status->ignored = signal_set(text, "\nSigIgn:");
	status->caught = signal_set(text, "\nSigCgt:");
	free(text);
	return true;
}

void pv_proc_children(pid_t pid, pv_pid_vec *children)
{
	DIR *threads = opendir(pv_proc_path(pid, "task").text);
	for (const struct dirent *thread; threads && (thread = readdir(threads));) {
		char entry[40];
		snprintf(entry, sizeof(entry), "task/%.10s/children", thread->d_name);
		char *list = thread->d_name[0] == '.' ? NULL : read_entry(pid, entry);
		pid_t child;
		for (char *next = list; next && (child = (pid_t)strtol(next, &next, 10)) > 0;)
			if (!pv_vec_push(children, child))
				break;
		free(list);
	}
	if (threads)
		closedir(threads);
}

char *pv_proc_command(pid_t pid)
{
	char words[LONGEST_COMMAND + 1];
	struct pv_text command = {0};
	int fd = open(pv_proc_path(pid, "cmdline").text, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return NULL;
	size_t size = pv_read_at(fd, words, LONGEST_COMMAND, 0);
	close(fd);
	words[size] = '\0';
	for (size_t at = 0; at < size; at += strlen(words + at) + 1) {
		pv_text_printf(&command, "%s", at ? " " : "");
		pv_text_shell_word(&command, words + at);
	}
	if (size == LONGEST_COMMAND)
		pv_text_printf(&command, " ...");
	return size ? pv_text_take(&command) : NULL;
}

uint64_t pv_proc_own_pages(pid_t tid)
{
	static const char label[] = "\nRssAnon:";
	char *text = read_entry(tid, "status");
	const char *line = text ? strstr(text, label) : NULL;
	uint64_t kibibytes = line ? strtoull(line + strlen(label), NULL, 10) : 0;
	free(text);
	return kibibytes * 1024 / PV_PAGE_SIZE;
}

struct pv_error *pv_proc_initial_brk(pid_t tid, pv_addr *brk)
{
	char *text = read_entry(tid, "stat");
	if (!text)
		return pv_error_errno("Cannot read the program's status");
	/* The name, in parentheses, may hold anything. */
	const char *field = strrchr(text, ')');
	for (int i = STAT_FIELD_NAME; field && i < STAT_FIELD_START_BRK; i++)
		field = strchr(field + 1, ' ');
	*brk = field ? strtoull(field, NULL, 10) : 0;
	free(text);
	return *brk ? NULL : pv_error(PV_ERR_SYSTEM, "/proc does not say where the heap starts.");
}
