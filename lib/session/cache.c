/*
 * A blob's file is named by a hash of its name. It holds a checksum and then a zstd frame. The
 * checksum is seeded with the key and the name, so stale and damaged are one case.
 */
#include "session/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>
#include <zstd.h>

#include "base/draft.h"
#include "base/file.h"
#include "session/internal.h"

#define FOLDER "cache"
#define NAME_DIGITS 16
#define CHECKSUM_SIZE sizeof(uint64_t)
#define LARGEST_BLOB ((size_t)1 << 30)
#define MOST_FILES 512
#define MOST_BYTES ((uint64_t)256 << 20)

static bool is_usable(struct pv_session *session)
{
	struct pv_cache *cache = &session->cache;
	if (!cache->is_tried && pv_session_has_moments(session) && session->directory) {
		const char *off = getenv("PROVENANCE_NO_CACHE");
		cache->is_usable =
			(!off || !*off || !strcmp(off, "0")) && pv_cache_key(session, &cache->key);
	}
	cache->is_tried = true;
	return cache->is_usable;
}

static char *path_of(const struct pv_session *session, const char *name)
{
	return pv_format("%s/" FOLDER "/%0*" PRIx64, session->directory, NAME_DIGITS,
			 XXH3_64bits(name, strlen(name)));
}

static uint64_t checksum(const struct pv_session *session, const char *name, const char *packed,
			 size_t size)
{
	return XXH3_64bits_withSeed(packed, size,
				    XXH3_64bits_withSeed(name, strlen(name), session->cache.key));
}

static char *read_file(const char *path, size_t *size)
{
	struct stat status;
	char *bytes = NULL;
	int fd = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW) : -1;
	if (fd < 0)
		return NULL;
	if (!fstat(fd, &status) && S_ISREG(status.st_mode) &&
	    (uint64_t)status.st_size <= MOST_BYTES)
		bytes = malloc(status.st_size + 1);
	*size = bytes ? pv_read_at(fd, bytes, status.st_size, 0) : 0;
	close(fd);
	return bytes;
}

static bool unpack(const char *packed, size_t packed_size, struct pv_text *blob)
{
	unsigned long long size = ZSTD_getFrameContentSize(packed, packed_size);
	char *bytes = size <= LARGEST_BLOB ? malloc(size + 1) : NULL;
	if (!bytes || ZSTD_decompress(bytes, size, packed, packed_size) != size) {
		free(bytes);
		return false;
	}
	bytes[size] = 0;
	*blob = (struct pv_text){.data = bytes, .length = size, .capacity = size + 1};
	return true;
}

bool pv_cache_load(struct pv_session *session, const char *name, struct pv_text *blob)
{
	if (!is_usable(session))
		return false;
	size_t size = 0;
	char *path = path_of(session, name);
	char *file = read_file(path, &size);
	bool found = size > CHECKSUM_SIZE;
	if (found) {
		uint64_t sum = checksum(session, name, file + CHECKSUM_SIZE, size - CHECKSUM_SIZE);
		found = !memcmp(file, &sum, CHECKSUM_SIZE) &&
			unpack(file + CHECKSUM_SIZE, size - CHECKSUM_SIZE, blob);
	}
	free(file);
	free(path);
	return found;
}

/* Root could write to a recording that has been made read-only, but should not. */
static bool is_writable_folder(const char *path)
{
	struct stat status;
	return !lstat(path, &status) && S_ISDIR(status.st_mode) && status.st_mode & S_IWUSR;
}

static bool make_folder(const char *directory, const char *folder)
{
	char *inside = pv_format("%s/.", directory);
	bool writable = inside && is_writable_folder(inside);
	free(inside);
	if (writable)
		mkdir(folder, 0700);
	return writable && is_writable_folder(folder);
}

struct entry {
	char name[NAME_DIGITS + 1];
	uint64_t size;
	int64_t time_ns;
};

static int newest_first(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;
	return (a->time_ns < b->time_ns) - (a->time_ns > b->time_ns);
}

static void drop_oldest(const char *folder)
{
	PV_VEC(struct entry) entries = {0};
	DIR *listing = opendir(folder);
	if (!listing)
		return;
	for (const struct dirent *file; (file = readdir(listing));) {
		struct stat status;
		if (strspn(file->d_name, "0123456789abcdef") != NAME_DIGITS ||
		    file->d_name[NAME_DIGITS] || fstatat(dirfd(listing), file->d_name, &status, 0))
			continue;
		struct entry entry = {.size = status.st_size,
				      .time_ns = status.st_mtim.tv_sec * INT64_C(1000000000) +
						 status.st_mtim.tv_nsec};
		memcpy(entry.name, file->d_name, NAME_DIGITS);
		(void)pv_vec_push(&entries, entry);
	}
	if (entries.count)
		qsort(entries.items, entries.count, sizeof(struct entry), newest_first);
	uint64_t bytes = 0;
	for (size_t i = 0; i < entries.count; i++) {
		bytes += entries.items[i].size;
		if (i >= MOST_FILES || bytes > MOST_BYTES)
			unlinkat(dirfd(listing), entries.items[i].name, 0);
	}
	pv_vec_deinit(&entries);
	closedir(listing);
}

static void write_file(const char *path, uint64_t sum, const char *packed, size_t size)
{
	struct pv_draft draft;
	if (!path || !pv_succeeded(pv_draft_open_private(path, &draft)))
		return;
	if (pv_write_all(draft.fd, &sum, sizeof(sum)) && pv_write_all(draft.fd, packed, size))
		pv_error_free(pv_draft_finish(&draft));
	else
		pv_draft_discard(&draft);
}

void pv_cache_store(struct pv_session *session, const char *name, const void *bytes, size_t size)
{
	if (size > LARGEST_BLOB || !is_usable(session))
		return;
	char *folder = pv_format("%s/" FOLDER, session->directory);
	char *path = path_of(session, name);
	size_t room = ZSTD_compressBound(size);
	char *packed = folder && make_folder(session->directory, folder) ? malloc(room) : NULL;
	size_t used = packed ? ZSTD_compress(packed, room, bytes, size, 1) : 0;
	if (packed && !ZSTD_isError(used) && used < MOST_BYTES / 2) {
		write_file(path, checksum(session, name, packed, used), packed, used);
		drop_oldest(folder);
	}
	free(packed);
	free(path);
	free(folder);
}
