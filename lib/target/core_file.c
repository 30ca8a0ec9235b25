#include "target/core_file.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/procfs.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "symbols/sorted.h"

/* Enough for the registers of tens of thousands of threads. */
#define MAX_NOTES_SIZE ((uint64_t)512 << 20)

static struct pv_error *damaged(const char *path)
{
	return pv_error(PV_ERR_BAD_FILE, "The core file %s is damaged. Take another with `gcore`.",
			path);
}

static struct pv_error *truncated(const char *path)
{
	return pv_error(PV_ERR_BAD_FILE,
			"The core file %s is truncated, and its threads are lost. Check the free "
			"disk space and `ulimit -c`, and take another.",
			path);
}

static bool add_thread(struct pv_core_file *file, const uint8_t *bytes, size_t size)
{
	struct elf_prstatus status;
	struct user_regs_struct regs;
	if (size < sizeof(status))
		return false;
	memcpy(&status, bytes, sizeof(status));
	memcpy(&regs, status.pr_reg, sizeof(regs));
	struct pv_thread thread = {.id = status.pr_pid};
	pv_regs_from_kernel(&thread.regs, &regs);
	return pv_vec_push(&file->threads, thread);
}

/* NT_FILE: a count and a page size, then a start, an end and a page for each, then the names. */
static bool add_mappings(struct pv_core_file *file, const uint8_t *bytes, size_t size)
{
	uint64_t header[2], entry[3];
	if (size < sizeof(header))
		return false;
	memcpy(header, bytes, sizeof(header));
	if (header[0] > (size - sizeof(header)) / sizeof(entry))
		return false;
	size_t name = sizeof(header) + header[0] * sizeof(entry);
	for (uint64_t i = 0; i < header[0]; i++) {
		memcpy(entry, bytes + sizeof(header) + i * sizeof(entry), sizeof(entry));
		const uint8_t *end = memchr(bytes + name, 0, size - name);
		if (!end || !pv_mappings_add(&file->mappings, entry[0], entry[1],
					     entry[2] * header[1], (const char *)bytes + name))
			return false;
		name = (size_t)(end - bytes) + 1;
	}
	return true;
}

static void find_entry(struct pv_core_file *file, const uint8_t *bytes, size_t size)
{
	Elf64_auxv_t item;
	for (size_t at = 0; at + sizeof(item) <= size; at += sizeof(item)) {
		memcpy(&item, bytes + at, sizeof(item));
		if (item.a_type == AT_ENTRY)
			file->entry = item.a_un.a_val;
	}
}

static uint64_t padded(uint64_t size)
{
	return (size + 3) & ~(uint64_t)3;
}

static bool parse_notes(struct pv_core_file *file, const uint8_t *bytes, size_t size)
{
	Elf64_Nhdr note;
	for (size_t at = 0; at + sizeof(note) <= size;) {
		memcpy(&note, bytes + at, sizeof(note));
		const uint8_t *owner = bytes + at + sizeof(note);
		size_t body = at + sizeof(note) + padded(note.n_namesz);
		if (body + note.n_descsz > size)
			return false;
		at = body + padded(note.n_descsz);
		if (note.n_namesz != sizeof("CORE") || memcmp(owner, "CORE", sizeof("CORE")) != 0)
			continue;
		if (note.n_type == NT_AUXV)
			find_entry(file, bytes + body, note.n_descsz);
		if ((note.n_type == NT_PRSTATUS &&
		     !add_thread(file, bytes + body, note.n_descsz)) ||
		    (note.n_type == NT_FILE && !add_mappings(file, bytes + body, note.n_descsz)))
			return false;
	}
	return true;
}

static struct pv_error *read_notes(struct pv_core_file *file, const char *path,
				   const Elf64_Phdr *segment)
{
	if (segment->p_filesz > MAX_NOTES_SIZE)
		return damaged(path);
	uint8_t *bytes = malloc(segment->p_filesz);
	if (!bytes)
		return pv_error_no_memory();
	struct pv_error *error = NULL;
	if (!pv_read_whole(file->fd, segment->p_offset, bytes, segment->p_filesz))
		error = truncated(path);
	else if (!parse_notes(file, bytes, segment->p_filesz))
		error = damaged(path);
	free(bytes);
	return error;
}

static struct pv_error *add_segment(struct pv_core_file *file, const char *path,
				    const Elf64_Phdr *segment)
{
	uint64_t size = segment->p_filesz;
	if (!size)
		return NULL;
	if (segment->p_offset + size < size || segment->p_vaddr + size < size)
		return damaged(path);
	if (segment->p_type == PT_NOTE)
		return read_notes(file, path, segment);
	if (segment->p_type != PT_LOAD)
		return NULL;
	file->expected_size = PV_MAX(file->expected_size, segment->p_offset + size);
	struct pv_core_segment dumped = {segment->p_vaddr, size, segment->p_offset};
	return pv_vec_push(&file->segments, dumped) ? NULL : pv_error_no_memory();
}

/* By hand, since libelf refuses a file that is shorter than its headers say. */
static struct pv_error *read_segments(struct pv_core_file *file, const char *path)
{
	Elf64_Ehdr header;
	Elf64_Shdr first;
	Elf64_Phdr segment;
	if (!pv_read_whole(file->fd, 0, &header, sizeof(header)))
		return truncated(path);
	if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != EM_X86_64)
		return pv_error(PV_ERR_UNSUPPORTED,
				"%s is not the core of an x86-64 program, the only kind that "
				"Provenance reads.",
				path);
	uint64_t count = header.e_phnum;
	if (count == PN_XNUM) {
		if (!pv_read_whole(file->fd, header.e_shoff, &first, sizeof(first)))
			return truncated(path);
		count = first.sh_info;
	}
	for (uint64_t i = 0; i < count; i++) {
		if (!pv_read_whole(file->fd, header.e_phoff + i * sizeof(segment), &segment,
				   sizeof(segment)))
			return truncated(path);
		PV_TRY(add_segment(file, path, &segment));
	}
	return NULL;
}

/* Segments and mappings both begin with their address. */
static int compare_starts(const void *left, const void *right)
{
	return PV_COMPARE(*(const pv_addr *)left, *(const pv_addr *)right);
}

struct pv_error *pv_core_file_open(struct pv_core_file *file, const char *path)
{
	struct stat status;
	*file = (struct pv_core_file){.fd = open(path, O_RDONLY | O_CLOEXEC)};
	if (file->fd < 0 || fstat(file->fd, &status))
		return pv_error_errno("Cannot read %s", path);
	file->size = (uint64_t)status.st_size;
	PV_TRY(read_segments(file, path));
	pv_vec_sort(&file->segments, compare_starts);
	pv_vec_sort(&file->mappings, compare_starts);
	return file->threads.count ? NULL : damaged(path);
}

bool pv_core_file_intact(const struct pv_core_file *file)
{
	struct stat status;
	return !fstat(file->fd, &status) && (uint64_t)status.st_size >= file->size;
}

const uint64_t *pv_core_file_borrow(struct pv_core_file *file, pv_addr address, size_t size)
{
	size_t next = pv_vec_count_up_to(&file->segments, address);
	if (!next)
		return NULL;
	const struct pv_core_segment *segment = &file->segments.items[next - 1];
	uint64_t into = address - segment->start, offset = segment->offset + into;
	if (into > segment->size || size > segment->size - into || offset + size > file->size ||
	    offset % sizeof(uint64_t) || !pv_core_file_intact(file))
		return NULL;
	if (!file->contents) {
		void *contents = mmap(NULL, file->size, PROT_READ, MAP_PRIVATE, file->fd, 0);
		if (contents == MAP_FAILED)
			return NULL;
		file->contents = contents;
	}
	return (const uint64_t *)(file->contents + offset);
}

void pv_core_file_close(struct pv_core_file *file)
{
	if (file->contents)
		munmap(file->contents, file->size);
	if (file->fd >= 0)
		close(file->fd);
	pv_vec_deinit(&file->segments);
	pv_vec_deinit(&file->threads);
	pv_mappings_deinit(&file->mappings);
}
