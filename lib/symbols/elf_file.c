#include "symbols/elf_file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

#define DEBUG_ROOT "/usr/lib/debug"

bool pv_elf_open(struct pv_elf *file, const char *path)
{
	*file = (struct pv_elf){0};
	/* A core names whatever was mapped, and opening a device or a FIFO has side effects. */
	if (stat(path, &file->status) || !S_ISREG(file->status.st_mode) ||
	    elf_version(EV_CURRENT) == EV_NONE)
		return false;
	file->fd = open(path, O_RDONLY | O_CLOEXEC);
	if (file->fd < 0)
		return false;
	file->elf = elf_begin(file->fd, ELF_C_READ, NULL);
	if (!file->elf) {
		close(file->fd);
		return false;
	}
	if (gelf_getehdr(file->elf, &file->header) && gelf_getclass(file->elf) == ELFCLASS64 &&
	    file->header.e_machine == EM_X86_64)
		return true;
	pv_elf_close(file);
	return false;
}

void pv_elf_close(struct pv_elf *file)
{
	if (!file->elf)
		return;
	elf_end(file->elf);
	close(file->fd);
	*file = (struct pv_elf){0};
}

bool pv_elf_replaced(const struct pv_elf *file, const char *path)
{
	struct stat now;
	return file->elf && !stat(path, &now) &&
	       (now.st_dev != file->status.st_dev || now.st_ino != file->status.st_ino ||
		now.st_mtim.tv_sec != file->status.st_mtim.tv_sec ||
		now.st_mtim.tv_nsec != file->status.st_mtim.tv_nsec);
}

bool pv_elf_segment(const struct pv_elf *file, size_t index, GElf_Phdr *segment)
{
	size_t count;
	return !elf_getphdrnum(file->elf, &count) && index < count && index <= INT_MAX &&
	       gelf_getphdr(file->elf, (int)index, segment);
}

Elf_Scn *pv_elf_section(const struct pv_elf *file, const char *name, GElf_Shdr *header)
{
	size_t names;
	if (elf_getshdrstrndx(file->elf, &names))
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		if (!gelf_getshdr(section, header))
			continue;
		const char *found = elf_strptr(file->elf, names, header->sh_name);
		if (found && !strcmp(found, name))
			return section;
	}
	return NULL;
}

bool pv_elf_section_bytes(const struct pv_elf *file, const char *name, const void **bytes,
			  size_t *size)
{
	GElf_Shdr header;
	Elf_Scn *section = pv_elf_section(file, name, &header);
	Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;
	if (!data || !data->d_buf)
		return false;
	*bytes = data->d_buf;
	*size = data->d_size;
	return true;
}

bool pv_elf_has_dwarf(const struct pv_elf *file)
{
	GElf_Shdr header;
	return pv_elf_section(file, ".debug_info", &header) && header.sh_type != SHT_NOBITS;
}

/* In hexadecimal, to be freed. NULL if there is none. */
static char *build_id(const struct pv_elf *file)
{
	const size_t start = sizeof(Elf64_Nhdr) + sizeof("GNU");
	const void *note;
	size_t size;
	if (!pv_elf_section_bytes(file, ".note.gnu.build-id", &note, &size) || size < start + 2)
		return NULL;
	struct pv_text id = {0};
	for (size_t i = start; i < size; i++)
		pv_text_printf(&id, "%02x", ((const uint8_t *)note)[i]);
	return pv_text_take(&id);
}

/* Frees `path`. */
static bool open_same_build(char *path, const char *id, struct pv_elf *debug)
{
	bool opened = path && pv_elf_open(debug, path);
	free(path);
	if (!opened)
		return false;
	char *found = build_id(debug);
	bool same = found && !strcmp(found, id) && pv_elf_has_dwarf(debug);
	free(found);
	if (!same)
		pv_elf_close(debug);
	return same;
}

static bool open_linked(const struct pv_elf *file, const char *name, const char *id,
			struct pv_elf *debug)
{
	const void *bytes;
	size_t size;
	const char *slash = strrchr(name, '/');
	if (!slash || !pv_elf_section_bytes(file, ".gnu_debuglink", &bytes, &size) ||
	    !memchr(bytes, 0, size))
		return false;
	const char *link = bytes;
	int folder = (int)(slash - name);
	return open_same_build(pv_format("%.*s/%s", folder, name, link), id, debug) ||
	       open_same_build(pv_format("%.*s/.debug/%s", folder, name, link), id, debug) ||
	       open_same_build(pv_format(DEBUG_ROOT "%.*s/%s", folder, name, link), id, debug);
}

bool pv_elf_open_debug(const struct pv_elf *file, const char *name, struct pv_elf *debug)
{
	char *id = build_id(file);
	if (!id)
		return false;
	char *path = pv_format(DEBUG_ROOT "/.build-id/%.2s/%s.debug", id, id + 2);
	bool found = open_same_build(path, id, debug) || open_linked(file, name, id, debug);
	free(id);
	return found;
}
