/* An exec's effects build the whole process from nothing, so that a replay can start there. */
#include "replay/record/recorder.h"

#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"

#define CODE_SEGMENT_64 0x33
#define MAX_AUXV 64

void pv_address_space_close(struct pv_address_space *space)
{
	if (space->memory >= 0)
		close(space->memory);
	if (space->pagemap >= 0)
		close(space->pagemap);
	pv_vec_deinit(&space->pauses);
	*space = (struct pv_address_space){.memory = -1, .pagemap = -1};
}

/* The name by which the program asks for its dynamic linker, or "". */
static void read_interpreter(const char *program, char name[PATH_MAX])
{
	int fd = open(program, O_RDONLY | O_CLOEXEC);
	elf_version(EV_CURRENT);
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	GElf_Phdr header;
	size_t length = 0;
	for (int i = 0; elf && gelf_getphdr(elf, i, &header); i++)
		if (header.p_type == PT_INTERP)
			length = pv_read_at(fd, name, PV_MIN(header.p_filesz, PATH_MAX - 1),
					    header.p_offset);
	name[length] = '\0';
	elf_end(elf);
	if (fd >= 0)
		close(fd);
}

struct program {
	char name[PATH_MAX], interpreter[PATH_MAX];
	uint32_t file;
};

static void log_segment(struct pv_recorder *recorder, const struct program *program,
			const struct pv_region *region)
{
	struct pv_range range = {region->start, region->end - region->start};
	bool is_linker = strcmp(region->name, program->name) != 0;
	const char *name = program->interpreter[0] == '/' ? program->interpreter : region->name;
	uint32_t file =
		is_linker ? pv_files_keep(recorder, region->name, name, false) : program->file;
	pv_memory_map(recorder, range, region->protection, file, region->offset);
	/* The kernel has zeroed the part of this page that belongs to .bss. */
	if (region->protection & PROT_WRITE)
		pv_log_memory(recorder, region->end - PV_PAGE_SIZE, PV_PAGE_SIZE);
	if (is_linker && region->protection & PROT_EXEC && recorder->recording)
		pv_patch_lazy_binding(recorder, range);
}

static void log_region(struct pv_recorder *recorder, const struct program *program,
		       const struct pv_region *region)
{
	bool is_stack = strcmp(region->name, "[stack]") == 0;
	if (region->name[0] == '/')
		log_segment(recorder, program, region);
	else if (is_stack || !region->name[0] || strcmp(region->name, "[heap]") == 0)
		pv_memory_map(recorder,
			      (struct pv_range){region->start, region->end - region->start},
			      region->protection, PV_NO_FILE, 0);
	if (is_stack) {
		recorder->space.stack_start = region->start;
		recorder->space.stack_end = region->end;
		recorder->space.stack_protection = region->protection;
	}
}

/* The vDSO stays mapped but unused, so its `syscall` serves for calls that we inject. */
static void find_syscall_instruction(struct pv_recorder *recorder, const struct pv_region *vdso)
{
	static const uint8_t instruction[PV_SYSCALL_LENGTH] = {0x0f, 0x05};
	uint8_t code[4 * PV_PAGE_SIZE];
	size_t size = pv_read_at(recorder->space.memory, code,
				 PV_MIN(sizeof(code), vdso->end - vdso->start), vdso->start);
	const uint8_t *found = memmem(code, size, instruction, sizeof(instruction));
	if (found)
		recorder->space.syscall_instruction = vdso->start + (found - code);
}

static struct pv_error *log_mappings(struct pv_recorder *recorder, pid_t tid, uint32_t *file)
{
	struct program program;
	struct pv_proc_path link = pv_proc_path(tid, "exe");
	if (!pv_read_link(link.text, program.name))
		return pv_error_errno("Cannot find the program's file");
	read_interpreter(link.text, program.interpreter);
	*file = program.file = pv_files_keep(recorder, link.text, program.name, false);
	pv_region_vec regions = {0};
	struct pv_image image = {.path = link.text, .name = program.name, .is_program = true};
	struct pv_error *error = pv_proc_regions(tid, &regions);
	pv_vec_each(region, &regions) {
		log_region(recorder, &program, region);
		if (strcmp(region->name, "[vdso]") == 0)
			find_syscall_instruction(recorder, region);
		if (!image.address && strcmp(region->name, program.name) == 0)
			image.address = region->start;
	}
	pv_regions_deinit(&regions);
	if (image.address && recorder->recording)
		pv_safe_point_seek(recorder, &image);
	return error;
}

/* The stack holds argc, then argv and the environment, each ended by a null, then the vector. */
static pv_addr find_auxv(const struct pv_recorder *recorder, pv_addr stack)
{
	pv_addr address = stack + sizeof(uint64_t);
	uint64_t word;
	for (int nulls = 0; nulls < 2 && pv_peek(recorder, address, &word, sizeof(word));
	     address += sizeof(word))
		nulls += !word;
	return address;
}

/* Without the vDSO, the C library asks the kernel for the time, and that is an event. */
static size_t hide_vdso(const struct pv_recorder *recorder, pv_addr stack,
			Elf64_auxv_t auxv[MAX_AUXV])
{
	pv_addr address = find_auxv(recorder, stack);
	size_t size = pv_read_at(recorder->space.memory, auxv, MAX_AUXV * sizeof(*auxv), address);
	size_t count = 0;
	while (count < size / sizeof(*auxv) && auxv[count++].a_type != AT_NULL)
		if (auxv[count - 1].a_type == AT_SYSINFO_EHDR)
			auxv[count - 1] = (Elf64_auxv_t){.a_type = AT_IGNORE};
	pv_poke(recorder, address, auxv, count * sizeof(*auxv));
	return count * sizeof(*auxv);
}

static struct pv_error *log_process(struct pv_recorder *recorder, struct pv_tracee *thread)
{
	struct pv_address_space *space = &recorder->space;
	space->memory = open(pv_proc_path(thread->tid, "mem").text, O_RDWR | O_CLOEXEC);
	if (space->memory < 0)
		return pv_error_errno("Cannot read the program's memory");
	space->pagemap = open(pv_proc_path(thread->tid, "pagemap").text, O_RDONLY | O_CLOEXEC);
	if (thread->regs.cs != CODE_SEGMENT_64)
		return pv_error(PV_ERR_UNSUPPORTED, "Only 64-bit programs can be recorded.");
	Elf64_auxv_t auxv[MAX_AUXV];
	struct pv_exec_note exec = {.event = pv_writer_next_event(recorder->log.writer),
				    .auxv = (const uint8_t *)auxv};
	PV_TRY(log_mappings(recorder, thread->tid, &exec.program));
	PV_TRY(pv_proc_initial_brk(thread->tid, &space->brk));
	if (!space->syscall_instruction)
		return pv_error(PV_ERR_UNSUPPORTED, "Recording needs a kernel with the vDSO on.");
	if (!recorder->recording)
		return NULL;
	exec.auxv_size = hide_vdso(recorder, thread->regs.rsp, auxv);
	pv_memory_fit_stack(recorder, thread);
	pv_log_memory(recorder, thread->regs.rsp, space->stack_end - thread->regs.rsp);
	pv_log_regs(recorder, thread);
	pv_log_xstate(recorder, thread);
	pv_note_exec(pv_writer_notes(recorder->log.writer), &exec);
	return NULL;
}

void pv_exec_finished(struct pv_recorder *recorder, struct pv_tracee *thread)
{
	pv_log_drop_effects(recorder);
	pv_address_space_close(&recorder->space);
	pv_go_on_unless(recorder, log_process(recorder, thread));
	pv_trap_cpuid(recorder, thread);

	struct pv_proc_status status;
	if (pv_proc_status(thread->tid, &status) && status.ignored & PV_SIGNAL_BIT(SIGSEGV))
		recorder->space.segv_action.handler = (uint64_t)SIG_IGN;
	pv_signals_note_mask(thread);
	thread->clear_tid = thread->robust_list = 0;
	memset(thread->breakpoints, 0, sizeof(thread->breakpoints));
	recorder->checks.regions_ns = 0;
	recorder->log.flush_next = true;
}
