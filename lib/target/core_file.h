/* What an ELF core file itself holds: its segments, and the threads and mappings in its notes. */
#ifndef PV_TARGET_CORE_FILE_H
#define PV_TARGET_CORE_FILE_H

#include "target/mappings.h"

/* Memory that was written to the file, which may be less than the process had there. */
struct pv_core_segment {
	pv_addr start;
	uint64_t size, offset;
};

struct pv_core_file {
	int fd;
	uint64_t size, expected_size;
	pv_addr entry;				 /* of the program */
	PV_VEC(struct pv_core_segment) segments; /* in address order */
	PV_VEC(struct pv_thread) threads;
	pv_mapping_vec mappings;
	char *contents; /* all `size` bytes, once something has been borrowed */
};

/* Reads the headers and notes only. To be closed even if this fails. */
struct pv_error *pv_core_file_open(struct pv_core_file *file, const char *path);
void pv_core_file_close(struct pv_core_file *file);

/* As a target's `borrow`. It lasts until the file is closed. */
const uint64_t *pv_core_file_borrow(struct pv_core_file *file, pv_addr address, size_t size);
/* False once the file has shrunk, when touching what was borrowed could raise SIGBUS. */
bool pv_core_file_intact(const struct pv_core_file *file);

#endif
