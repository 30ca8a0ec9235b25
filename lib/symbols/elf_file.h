/* One open ELF file: its segments and sections, and the separate file that holds its DWARF. */
#ifndef PV_SYMBOLS_ELF_FILE_H
#define PV_SYMBOLS_ELF_FILE_H

#include <gelf.h>
#include <sys/stat.h>

#include "base/base.h"

/* Closed while `elf` is NULL, so it starts as {0}. */
struct pv_elf {
	Elf *elf;
	int fd;
	GElf_Ehdr header;
	struct stat status;
};

/* False unless `path` is a readable x86-64 ELF file. Contents are read on demand, never mapped. */
bool pv_elf_open(struct pv_elf *file, const char *path);
void pv_elf_close(struct pv_elf *file);
/* Whether `path` now has other contents than when `file` was opened. */
bool pv_elf_replaced(const struct pv_elf *file, const char *path);

/* False once `index` is past the last segment. */
bool pv_elf_segment(const struct pv_elf *file, size_t index, GElf_Phdr *segment);
Elf_Scn *pv_elf_section(const struct pv_elf *file, const char *name, GElf_Shdr *header);
/* The bytes last until the file is closed. */
bool pv_elf_section_bytes(const struct pv_elf *file, const char *name, const void **bytes,
			  size_t *size);
bool pv_elf_has_dwarf(const struct pv_elf *file);

/* Opens the debug file that the build id or .gnu_debuglink names, if it is of the same build. */
bool pv_elf_open_debug(const struct pv_elf *file, const char *name, struct pv_elf *debug);

#endif
