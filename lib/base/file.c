#include "base/file.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

bool pv_write_all(int fd, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t count = write(fd, (const char *)bytes + done, size - done);
		if (count < 0 && errno != EINTR)
			return false;
		done += PV_MAX(count, 0);
	}
	return true;
}

size_t pv_read_at(int fd, void *bytes, size_t size, uint64_t offset)
{
	size_t done = 0;
	while (done < size) {
		ssize_t count =
			pread(fd, (char *)bytes + done, size - done, (off_t)(offset + done));
		if (count == 0 || (count < 0 && errno != EINTR))
			break;
		done += PV_MAX(count, 0);
	}
	return done;
}

char *pv_unescape_map_name(char *name)
{
	static const char newline[] = "\\012";
	for (char *at = name; (at = strstr(at, newline)); *at++ = '\n')
		memmove(at + 1, at + strlen(newline), strlen(at + strlen(newline)) + 1);
	return name;
}
