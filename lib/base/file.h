/* Reads and writes that carry on after a signal or a short count. */
#ifndef PV_BASE_FILE_H
#define PV_BASE_FILE_H

#include "base/base.h"

/* Sets errno on failure. */
bool pv_write_all(int fd, const void *bytes, size_t size);
/* Reads until an error or the end, and gives the count. */
size_t pv_read_at(int fd, void *bytes, size_t size, uint64_t offset);

/* Turns a file's name in /proc/N/maps back into the name, in place, and gives it. */
char *pv_unescape_map_name(char *name);

static inline bool pv_read_whole(int fd, uint64_t offset, void *bytes, size_t size)
{
	return pv_read_at(fd, bytes, size, offset) == size;
}

#endif
