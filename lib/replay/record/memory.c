/* Turns changes to the memory map into effects that cannot fail in a replay. */
#include "replay/record/recorder.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#define PROTECTIONS (PROT_READ | PROT_WRITE | PROT_EXEC)
/* The most of an unlimited stack that a replay has room for. */
#define MAX_STACK ((uint64_t)16 << 30)

static void log_range(struct pv_recorder *recorder, enum pv_effect_kind kind, struct pv_range range,
		      uint32_t protection)
{
	if (range.size)
		pv_log_effect(recorder,
			      (struct pv_effect){kind, .address = range.address, range.size,
						 .protection = protection & PROTECTIONS});
}

void pv_memory_map(struct pv_recorder *recorder, struct pv_range range, uint32_t protection,
		   uint32_t file, uint64_t offset)
{
	pv_log_effect(recorder,
		      (struct pv_effect){PV_EFFECT_MAP, .address = range.address, range.size,
					 .protection = protection & PROTECTIONS, .file = file,
					 .offset = file == PV_NO_FILE ? 0 : offset});
}

static pv_region_vec regions_of(struct pv_recorder *recorder, const struct pv_tracee *thread)
{
	pv_region_vec regions = {0};
	pv_go_on_unless(recorder, pv_proc_regions(thread->tid, &regions));
	return regions;
}

static struct pv_range part_within(const struct pv_region *region, struct pv_range range)
{
	pv_addr start = PV_MAX(region->start, range.address);
	pv_addr end = PV_MIN(region->end, range.address + range.size);
	return (struct pv_range){start, end > start ? end - start : 0};
}

static void on_brk(struct pv_recorder *recorder, pv_addr brk)
{
	pv_addr before = pv_page_up(recorder->space.brk), after = pv_page_up(brk);
	recorder->space.brk = brk;
	if (after > before)
		pv_memory_map(recorder, (struct pv_range){before, after - before},
			      PROT_READ | PROT_WRITE, PV_NO_FILE, 0);
	else
		log_range(recorder, PV_EFFECT_UNMAP, (struct pv_range){after, before - after}, 0);
}

static void on_mmap(struct pv_recorder *recorder, const struct pv_tracee *thread)
{
	const uint64_t *args = thread->call.args;
	bool shared = args[3] & MAP_SHARED;
	uint32_t file = PV_NO_FILE;
	if (args[3] & MAP_GROWSDOWN)
		pv_cannot_record(recorder, "used mmap with MAP_GROWSDOWN");
	else if (!(args[3] & MAP_ANONYMOUS))
		file = pv_files_keep_mapped(recorder, thread, (int)args[4], shared);
	recorder->space.has_shared |= shared;
	pv_memory_map(recorder, (struct pv_range){thread->regs.rax, pv_page_up(args[1])}, args[2],
		      file, args[5]);
}

/* MREMAP_DONTUNMAP leaves the old range mapped, and empty. */
static void map_again(struct pv_recorder *recorder, const struct pv_tracee *thread,
		      struct pv_range range)
{
	pv_region_vec regions = regions_of(recorder, thread);
	pv_vec_each(region, &regions) {
		struct pv_range part = part_within(region, range);
		if (part.size && region->inode)
			pv_cannot_record(recorder, "used MREMAP_DONTUNMAP on %s", region->name);
		else if (part.size)
			pv_memory_map(recorder, part, region->protection, PV_NO_FILE, 0);
	}
	pv_regions_deinit(&regions);
}

static void on_mremap(struct pv_recorder *recorder, const struct pv_tracee *thread,
		      struct pv_range range)
{
	if (!range.size)
		pv_cannot_record(recorder, "used mremap to map the same memory twice");
	pv_log_effect(recorder, (struct pv_effect){PV_EFFECT_REMAP, .address = range.address,
						   range.size, .new_address = thread->regs.rax,
						   .new_size = pv_page_up(thread->call.args[2])});
	if (thread->call.args[3] & MREMAP_DONTUNMAP)
		map_again(recorder, thread, range);
}

static void on_mprotect(struct pv_recorder *recorder, const struct pv_tracee *thread,
			struct pv_range range)
{
	uint32_t protection = thread->call.args[2];
	pv_addr stack = recorder->space.stack_start;
	if (!thread->regs.rax) {
		if (protection & PROT_GROWSDOWN && range.address > stack)
			range = (struct pv_range){stack, range.address + range.size - stack};
		log_range(recorder, PV_EFFECT_PROTECT, range, protection);
		return;
	}
	/* It may have changed some of the range before it failed. */
	pv_region_vec regions = regions_of(recorder, thread);
	pv_vec_each(region, &regions)
		if (region->name[0] != '[' ||
		    region->name[1] != 'v') /* [vdso], [vvar]: not replayed */
			log_range(recorder, PV_EFFECT_PROTECT, part_within(region, range),
				  region->protection);
	pv_regions_deinit(&regions);
}

static void on_discard(struct pv_recorder *recorder, const struct pv_tracee *thread,
		       struct pv_range range)
{
	if (!thread->regs.rax && !recorder->space.has_shared) {
		log_range(recorder, PV_EFFECT_DISCARD, range, 0);
		return;
	}
	/* ENOMEM says that it skipped holes. Shared memory keeps its contents. */
	if (thread->regs.rax && thread->regs.rax != (uint64_t)-ENOMEM)
		return;
	pv_region_vec regions = regions_of(recorder, thread);
	pv_vec_each(region, &regions)
		if (!region->shared)
			log_range(recorder, PV_EFFECT_DISCARD, part_within(region, range), 0);
	pv_regions_deinit(&regions);
}

void pv_memory_changed(struct pv_recorder *recorder, const struct pv_tracee *thread)
{
	const struct pv_call *call = &thread->call;
	struct pv_range range = {call->args[0], pv_page_up(call->args[1])};
	if (call->number == SYS_mprotect && range.address % PV_PAGE_SIZE == 0)
		on_mprotect(recorder, thread, range);
	else if (call->number == SYS_madvise)
		on_discard(recorder, thread, range);
	else if (pv_call_failed(thread->regs.rax))
		return;
	else if (call->number == SYS_brk)
		on_brk(recorder, thread->regs.rax);
	else if (call->number == SYS_mmap)
		on_mmap(recorder, thread);
	else if (call->number == SYS_mremap)
		on_mremap(recorder, thread, range);
	else
		log_range(recorder, PV_EFFECT_UNMAP, range, 0);
}

void pv_memory_fit_stack(struct pv_recorder *recorder, const struct pv_tracee *thread)
{
	struct pv_address_space *space = &recorder->space;
	struct rlimit limit;
	if (!recorder->recording || prlimit(recorder->pid, RLIMIT_STACK, NULL, &limit) != 0)
		return;
	pv_addr start = space->stack_end - (PV_MIN(limit.rlim_cur, MAX_STACK) & -PV_PAGE_SIZE);
	if (start >= space->stack_start)
		return;
	pv_region_vec regions = regions_of(recorder, thread);
	pv_vec_each(region, &regions)
		if (region->end <= space->stack_start)
			start = PV_MAX(start, region->end);
	pv_regions_deinit(&regions);
	if (start < space->stack_start)
		pv_memory_map(recorder, (struct pv_range){start, space->stack_start - start},
			      space->stack_protection, PV_NO_FILE, 0);
	space->stack_start = start;
}

void pv_memory_before_fork(struct pv_recorder *recorder, const struct pv_tracee *thread)
{
	if (!recorder->recording || !recorder->space.has_shared)
		return;
	pv_region_vec regions = regions_of(recorder, thread);
	pv_vec_each(region, &regions)
		if (region->shared && region->protection & PROT_WRITE)
			pv_cannot_record(recorder, "shares writable memory with a child process");
	pv_regions_deinit(&regions);
}
