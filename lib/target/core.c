#include "target/core.h"

#include <unistd.h>

#include "base/file.h"
#include "symbols/elf_file.h"
#include "symbols/sorted.h"
#include "target/core_file.h"

struct core {
	struct pv_target target;
	struct pv_core_file file;
	pv_image_vec images;
	PV_VEC(struct pv_elf) files; /* one for each image */
};

/* Reads from the file that was mapped at `address`. `size` is cut to what one read can give. */
static bool read_mapped(const struct core *core, pv_addr address, void *buffer, size_t *size)
{
	const struct pv_mapping *mapping = pv_mappings_find(&core->file.mappings, address);
	for (size_t i = 0; mapping && i < core->files.count; i++) {
		if (strcmp(core->images.items[i].name, mapping->name) != 0)
			continue;
		*size = PV_MIN(*size, mapping->end - address);
		return pv_read_whole(core->files.items[i].fd,
				     mapping->offset + (address - mapping->start), buffer, *size);
	}
	return false;
}

static struct pv_error *read_piece(const struct core *core, pv_addr address, void *buffer,
				   size_t *size)
{
	const struct pv_core_file *file = &core->file;
	size_t next = pv_vec_count_up_to(&file->segments, address);
	const struct pv_core_segment *segments = file->segments.items;
	if (next && address - segments[next - 1].start < segments[next - 1].size) {
		const struct pv_core_segment *segment = &segments[next - 1];
		uint64_t into = address - segment->start;
		*size = PV_MIN(*size, segment->size - into);
		if (pv_read_whole(file->fd, segment->offset + into, buffer, *size))
			return NULL;
		return pv_error(PV_ERR_FAULT,
				"The core file is truncated, and has lost the memory at 0x%" PRIx64
				". Check the free disk space and `ulimit -c`, and take another.",
				address);
	}
	if (next < file->segments.count)
		*size = PV_MIN(*size, segments[next].start - address);
	return read_mapped(core, address, buffer, size) ? NULL : pv_error_fault(address);
}

static struct pv_error *core_read(struct pv_target *target, pv_addr address, void *buffer,
				  size_t size)
{
	for (size_t done = 0; done < size;) {
		size_t piece = size - done;
		PV_TRY(read_piece((struct core *)target, address + done, (char *)buffer + done,
				  &piece));
		done += piece;
	}
	return NULL;
}

static const uint64_t *core_borrow(struct pv_target *target, pv_addr address, size_t size)
{
	return pv_core_file_borrow(&((struct core *)target)->file, address, size);
}

static struct pv_error *core_threads(struct pv_target *target, const struct pv_thread **threads,
				     size_t *count)
{
	struct core *core = (struct core *)target;
	*threads = core->file.threads.items;
	*count = core->file.threads.count;
	return NULL;
}

static struct pv_error *core_images(struct pv_target *target, const struct pv_image **images,
				    size_t *count)
{
	struct core *core = (struct core *)target;
	*images = core->images.items;
	*count = core->images.count;
	return NULL;
}

static void core_destroy(struct pv_target *target)
{
	struct core *core = (struct core *)target;
	pv_vec_each(file, &core->files)
		pv_elf_close(file);
	pv_vec_deinit(&core->files);
	pv_images_deinit(&core->images);
	pv_core_file_close(&core->file);
	free(core);
}

static bool same_notes(const struct pv_elf *file, const GElf_Phdr *notes, const uint8_t *page)
{
	uint8_t bytes[PV_PAGE_SIZE];
	if (notes->p_offset > sizeof(bytes) || notes->p_filesz > sizeof(bytes) - notes->p_offset)
		return true;
	return pv_read_whole(file->fd, notes->p_offset, bytes, notes->p_filesz) &&
	       !memcmp(bytes, page + notes->p_offset, notes->p_filesz);
}

/*
 * A core keeps each image's first page. That has its layout and its build id, neither of which
 * changes when a file is stripped.
 */
static bool same_build(const struct pv_elf *file, const uint8_t *page)
{
	Elf64_Ehdr header;
	Elf64_Phdr loaded;
	GElf_Phdr segment;
	memcpy(&header, page, sizeof(header));
	if (header.e_entry != file->header.e_entry || header.e_phnum != file->header.e_phnum)
		return false;
	for (size_t i = 0; pv_elf_segment(file, i, &segment); i++) {
		uint64_t at = header.e_phoff + i * sizeof(loaded);
		if (at > PV_PAGE_SIZE - sizeof(loaded))
			break;
		memcpy(&loaded, page + at, sizeof(loaded));
		if (segment.p_type == PT_LOAD &&
		    (segment.p_vaddr != loaded.p_vaddr || segment.p_memsz != loaded.p_memsz))
			return false;
		if (segment.p_type == PT_NOTE && !same_notes(file, &segment, page))
			return false;
	}
	return true;
}

enum verdict {
	SAME,
	UNCHECKED, /* the core has nothing to compare it with */
	MISSING,
	DIFFERENT,
	NOT_AN_IMAGE
};

/* Leaves `file` open if it may be used. */
static enum verdict open_image(struct core *core, const struct pv_mapping *mapping,
			       const char *path, struct pv_elf *file)
{
	uint8_t page[PV_PAGE_SIZE];
	bool dumped = pv_succeeded(core_read(&core->target, mapping->start, page, sizeof(page)));
	if (dumped && memcmp(page, ELFMAG, SELFMAG) != 0)
		return NOT_AN_IMAGE;
	if (!pv_elf_open(file, path)) {
		if (access(path, R_OK))
			return MISSING;
		return dumped ? DIFFERENT : NOT_AN_IMAGE;
	}
	if (!dumped)
		return UNCHECKED;
	if (same_build(file, page))
		return SAME;
	pv_elf_close(file);
	return DIFFERENT;
}

static struct pv_error *wrong_program(enum verdict verdict, const char *path, const char *name)
{
	return pv_error(PV_ERR_BAD_FILE,
			"%s %s. Give the very file that ran as %s with `--exe FILE`.", path,
			verdict == MISSING ? "is missing or unreadable"
					   : "is not the program that this core came from",
			name);
}

static struct pv_error *add_image(struct core *core, const struct pv_mapping *mapping,
				  const char *path, bool is_program, struct pv_text *warnings)
{
	struct pv_elf file = {0};
	enum verdict verdict = open_image(core, mapping, path, &file);
	if (is_program && !file.elf)
		return wrong_program(verdict, path, mapping->name);
	if (is_program && verdict == UNCHECKED)
		pv_text_printf(warnings, "The core does not show whether %s has been rebuilt.\n",
			       path);
	if (verdict == MISSING || verdict == DIFFERENT)
		pv_text_printf(warnings, "%s %s, so its code and symbols are unknown.\n", path,
			       verdict == MISSING ? "is missing"
						  : "has changed since the core was taken");
	if (!file.elf)
		return NULL;
	if (pv_images_add(&core->images, mapping, strdup(path), is_program) &&
	    pv_vec_push(&core->files, file))
		return NULL;
	pv_elf_close(&file);
	return pv_error_no_memory();
}

static struct pv_error *load(struct core *core, const char *path, const char *exe,
			     struct pv_text *warnings)
{
	const struct pv_core_file *file = &core->file;
	PV_TRY(pv_core_file_open(&core->file, path));
	core->target.is_truncated = file->size < file->expected_size;
	if (core->target.is_truncated)
		pv_text_printf(warnings,
			       "The core file is truncated: it has %" PRIu64 " of its %" PRIu64
			       " bytes.\n",
			       file->size, file->expected_size);
	const struct pv_mapping *program = pv_mappings_find(&file->mappings, file->entry);
	if (!program)
		return pv_error(PV_ERR_BAD_FILE,
				"The core file %s does not list its mapped files. Open it in GDB "
				"with its program, and ask there.",
				path);
	pv_vec_each(mapping, &file->mappings) {
		bool is_program = !strcmp(mapping->name, program->name);
		if (pv_mapping_starts_image(&file->mappings, mapping))
			PV_TRY(add_image(core, mapping, is_program && exe ? exe : mapping->name,
					 is_program, warnings));
	}
	return NULL;
}

struct pv_error *pv_core_open(const char *path, const char *exe, struct pv_text *warnings,
			      struct pv_target **target)
{
	static const struct pv_target_ops ops = {core_read, core_threads, core_images, core_destroy,
						 core_borrow};
	struct core *core = calloc(1, sizeof(*core));
	if (!core)
		return pv_error_no_memory();
	core->target.ops = &ops;
	struct pv_error *error = load(core, path, exe, warnings);
	if (error)
		core_destroy(&core->target);
	else
		*target = &core->target;
	return error;
}
