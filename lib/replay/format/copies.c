#include "replay/format/copies.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/file.h"

#define BLOCK_SIZE ((size_t)128 * 1024)

/* Hashes `size` bytes of `source`, and writes them to `target` unless that is -1. Sets errno. */
static bool digest(int source, uint64_t size, int target, uint64_t *checksum)
{
	char *block = malloc(BLOCK_SIZE);
	XXH3_state_t *state = XXH3_createState();
	bool ok = block && state && XXH3_64bits_reset(state) == XXH_OK;
	for (uint64_t done = 0; ok && done < size; done += BLOCK_SIZE) {
		size_t count = PV_MIN(BLOCK_SIZE, size - done);
		errno = ENODATA;
		ok = pv_read_at(source, block, count, done) == count &&
		     XXH3_64bits_update(state, block, count) == XXH_OK &&
		     (target < 0 || pv_write_all(target, block, count));
	}
	if (ok)
		*checksum = XXH3_64bits_digest(state);
	XXH3_freeState(state);
	free(block);
	return ok;
}

struct pv_error *pv_copy_create(int folder, int source, struct pv_file_note *file)
{
	struct stat status;
	if (fstat(source, &status) != 0)
		return pv_error_errno("Cannot read %s", file->name);
	file->size = status.st_size;
	int target = openat(folder, file->copy, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	struct pv_error *error = NULL;
	if (target < 0 || !digest(source, file->size, target, &file->checksum))
		error = pv_error_errno("Cannot copy %s into the recording", file->name);
	if (target >= 0) {
		close(target);
		if (error)
			unlinkat(folder, file->copy, 0);
	}
	return error;
}

struct pv_error *pv_copy_verify(const char *path, const struct pv_file_note *file)
{
	/* O_NONBLOCK, lest it be a FIFO. */
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return pv_error(PV_ERR_BAD_FILE,
				"The recording is damaged: its copy of %s cannot be opened (%s: "
				"%s). Restore that file, or record again.",
				file->name, path, strerror(errno));
	struct stat status;
	uint64_t checksum;
	bool same = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
		    (uint64_t)status.st_size == file->size &&
		    digest(fd, file->size, -1, &checksum) && checksum == file->checksum;
	close(fd);
	if (!same)
		return pv_error(PV_ERR_BAD_FILE,
				"The recording is damaged: its copy of %s (%s) fails its checksum. "
				"Restore that file, or record again.",
				file->name, path);
	return NULL;
}
