/* A hash of all that a cached blob depends on, apart from its name. */
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/file.h"
#include "replay/format/chunk.h"
#include "replay/play/replay.h"
#include "session/internal.h"
#include "symbols/elf_file.h"

#define BLOCK_SIZE ((size_t)128 * 1024)

static void mix(uint64_t *key, const void *bytes, size_t size)
{
	*key = XXH3_64bits_withSeed(bytes, size, *key);
}

static bool mix_build_id(uint64_t *key, const char *notes, size_t size, size_t alignment)
{
	for (size_t at = 0; at + sizeof(Elf64_Nhdr) <= size;) {
		const Elf64_Nhdr *note = (const Elf64_Nhdr *)(notes + at);
		size_t contents =
			(at + sizeof(*note) + note->n_namesz + alignment - 1) & -alignment;
		at = (contents + note->n_descsz + alignment - 1) & -alignment;
		if (note->n_type == NT_GNU_BUILD_ID && at <= size) {
			mix(key, notes + contents, note->n_descsz);
			return true;
		}
	}
	return false;
}

static bool has_this_code(const struct dl_phdr_info *image)
{
	for (size_t i = 0; i < image->dlpi_phnum; i++) {
		const Elf64_Phdr *segment = &image->dlpi_phdr[i];
		if (segment->p_type == PT_LOAD &&
		    (uintptr_t)has_this_code - image->dlpi_addr - segment->p_vaddr <
			    segment->p_memsz)
			return true;
	}
	return false;
}

static int mix_own_build(struct dl_phdr_info *image, size_t size, void *key)
{
	for (size_t i = 0; has_this_code(image) && i < image->dlpi_phnum; i++) {
		const Elf64_Phdr *segment = &image->dlpi_phdr[i];
		if (segment->p_type == PT_NOTE &&
		    mix_build_id(key, (const char *)(image->dlpi_addr + segment->p_vaddr),
				 segment->p_memsz, PV_MAX(segment->p_align, 4)))
			return 1;
	}
	return 0;
}

/* The log has the checksums of the mapped files, which opening the recording has verified. */
static bool mix_log(uint64_t *key, const char *directory)
{
	char *path = pv_format("%s/" PV_LOG_NAME, directory);
	char *block = malloc(BLOCK_SIZE);
	int fd = path && block ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
	for (size_t at = 0, size; fd >= 0 && (size = pv_read_at(fd, block, BLOCK_SIZE, at));
	     at += size)
		mix(key, block, size);
	if (fd >= 0)
		close(fd);
	free(block);
	free(path);
	return fd >= 0;
}

/* A separate debug file is outside the recording, and may be installed between two queries. */
static void mix_debug_file(uint64_t *key, const struct pv_mapped_file *mapped)
{
	struct pv_elf file = {0}, debug = {0};
	if (pv_elf_open(&file, mapped->path) && !pv_elf_has_dwarf(&file) &&
	    pv_elf_open_debug(&file, mapped->name, &debug)) {
		mix(key, mapped->name, strlen(mapped->name));
		mix(key, &debug.status.st_size, sizeof(debug.status.st_size));
		mix(key, &debug.status.st_mtim, sizeof(debug.status.st_mtim));
	}
	pv_elf_close(&debug);
	pv_elf_close(&file);
}

bool pv_cache_key(struct pv_session *session, uint64_t *key)
{
	const struct pv_recording_info *info = pv_replay_info(session->host.timeline);
	/* A log that is still being written may have grown since it was opened. */
	*key = info->last_event << 2 | info->ending;
	mix(key, session->assumed_layout, strlen(session->assumed_layout));
	for (size_t i = 0; i < info->file_count; i++)
		mix_debug_file(key, &info->files[i]);
	return dl_iterate_phdr(mix_own_build, key) && mix_log(key, session->directory);
}
