/* libFuzzer's entry for the reader of core files. It reads each segment's and each mapping's start.
 */
#include "target/core.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "target/core_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_from(struct pv_target *target, pv_addr address)
{
	uint8_t bytes[PV_PAGE_SIZE + 8];
	pv_error_free(pv_target_read(target, address, bytes, sizeof(bytes)));
	const uint64_t *word = target->ops->borrow(target, address & -8, 8);
	if (word)
		(void)*(const volatile uint64_t *)word;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct pv_text warnings = {0};
	struct pv_core_file file;
	struct pv_target *target;
	int fd = open("core", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	if (fd < 0 || !pv_write_all(fd, data, size))
		abort();
	close(fd);
	if (pv_succeeded(pv_core_file_open(&file, "core")) &&
	    pv_succeeded(pv_core_open("core", "files/0-tiny", &warnings, &target))) {
		pv_vec_each(segment, &file.segments)
			read_from(target, segment->start);
		pv_vec_each(mapping, &file.mappings)
			read_from(target, mapping->start);
		pv_target_destroy(target);
	}
	pv_core_file_close(&file);
	pv_text_deinit(&warnings);
	return 0;
}
