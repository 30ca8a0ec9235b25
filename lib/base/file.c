#include "base/file.h"

#include <errno.h>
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
