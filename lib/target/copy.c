#include "target/copy.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "base/file.h"
#include "symbols/sorted.h"

#define PIECE_PAGES 2048
#define PRESENT_OR_SWAPPED (UINT64_C(3) << 62)

struct copier {
	int memory, pagemap;
	struct pv_progress *progress;
	uint64_t done, total;
};

/* Goes through each run of pages that have contents. It only counts them, if there is no room yet.
 */
static struct pv_error *sweep(struct copier *copier, const struct pv_copied_range *range)
{
	for (uint64_t at = 0; at < range->size; at += PIECE_PAGES * PV_PAGE_SIZE) {
		uint64_t entries[PIECE_PAGES];
		size_t count = PV_MIN(PIECE_PAGES, (range->size - at) / PV_PAGE_SIZE);
		if (!range->is_anonymous ||
		    !pv_read_whole(copier->pagemap,
				   (range->address + at) / PV_PAGE_SIZE * sizeof(*entries), entries,
				   count * sizeof(*entries)))
			memset(entries, 0xff, sizeof(entries));
		for (size_t first = 0, end; first < count; first = end + 1) {
			for (end = first; end < count && entries[end] & PRESENT_OR_SWAPPED;)
				end++;
			uint64_t offset = at + first * PV_PAGE_SIZE,
				 size = (end - first) * PV_PAGE_SIZE;
			if (size && range->bytes)
				pv_read_at(copier->memory, range->bytes + offset, size,
					   range->address + offset);
			copier->done += size;
		}
		PV_TRY(pv_progress_tick(copier->progress, "Copying the process", copier->done,
					copier->total));
	}
	return NULL;
}

static uint64_t available_memory(void)
{
	char line[128];
	uint64_t bytes = UINT64_MAX;
	FILE *file = fopen("/proc/meminfo", "re");
	while (file && fgets(line, sizeof(line), file))
		if (!strncmp(line, "MemAvailable:", strlen("MemAvailable:")))
			bytes = strtoull(line + strlen("MemAvailable:"), NULL, 10) << 10;
	if (file)
		fclose(file);
	return bytes;
}

/* Running the machine out of memory could end the very process that we are to leave unharmed. */
static struct pv_error *check_room(struct copier *copier, const pv_copy_vec *copy)
{
	pv_vec_each(range, copy) {
		uint64_t before = copier->done;
		PV_TRY(sweep(copier, range));
		if (copier->done - before > PV_LARGEST_HEAP)
			return pv_error_too_large(copier->done - before);
	}
	copier->total = copier->done;
	copier->done = 0;
	uint64_t available = available_memory();
	if (copier->total <= available / 3 * 2)
		return NULL;
	return pv_error(
		PV_ERR_NO_MEMORY,
		"The process has %" PRIu64 " MiB, and the %" PRIu64
		" MiB that are free cannot hold a copy and its analysis. Take a core with `gcore`, "
		"and ask about that.",
		copier->total >> 20, available >> 20);
}

struct pv_error *pv_copy_take(pv_copy_vec *copy, int memory, int pagemap,
			      struct pv_progress *progress)
{
	struct copier copier = {memory, pagemap, progress, 0, 0};
	PV_TRY(check_room(&copier, copy));
	pv_vec_each(range, copy) {
		void *bytes = mmap(NULL, range->size, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
		if (bytes == MAP_FAILED)
			return pv_error_no_memory();
		range->bytes = bytes;
		PV_TRY(sweep(&copier, range));
	}
	return NULL;
}

const uint8_t *pv_copy_find(const pv_copy_vec *copy, pv_addr address, size_t *size)
{
	size_t count = pv_vec_count_up_to(copy, address);
	const struct pv_copied_range *range = count ? &copy->items[count - 1] : NULL;
	if (!range || !range->bytes || address - range->address >= range->size)
		return NULL;
	*size = PV_MIN(*size, range->size - (address - range->address));
	return range->bytes + (address - range->address);
}

void pv_copy_deinit(pv_copy_vec *copy)
{
	pv_vec_each(range, copy)
		if (range->bytes)
			munmap(range->bytes, range->size);
	pv_vec_deinit(copy);
}
