#include "render/destination.h"

#include <elf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "replay/format/chunk.h"
#include "replay/format/copies.h"

bool pv_names_stdout(const char *path)
{
	static const char *const names[] = {"-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"};
	for (size_t i = 0; i < PV_COUNT(names); i++)
		if (!strcmp(path, names[i]))
			return true;
	return false;
}

static bool starts_with(const char *path, const char *magic)
{
	char start[sizeof(PV_LOG_MAGIC)] = "";
	struct stat status;
	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return false;
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	(void)pv_read_at(fd, start, sizeof(start) - 1, 0);
	close(fd);
	return !strncmp(start, magic, strlen(magic));
}

static bool is_recorded_copy(const char *path)
{
	static const char folder[] = "/" PV_COPIES_NAME;
	const size_t length = sizeof(folder) - 1;
	char *real = realpath(path, NULL), *log = NULL;
	const char *slash = real ? strrchr(real, '/') : NULL;
	if (slash && (size_t)(slash - real) >= length && !strncmp(slash - length, folder, length))
		log = pv_format("%.*s/" PV_LOG_NAME, (int)(slash - length - real), real);
	bool found = log && starts_with(log, PV_LOG_MAGIC);
	free(log);
	free(real);
	return found;
}

struct pv_error *pv_check_destination(const char *path)
{
	bool is_recorded = starts_with(path, PV_LOG_MAGIC) || is_recorded_copy(path);
	if (!is_recorded && !starts_with(path, ELFMAG))
		return NULL;
	return pv_error(PV_ERR_USAGE, "%s is %s, and would be lost. Give -o another name.", path,
			is_recorded ? "part of a recording" : "a core file or a program");
}
