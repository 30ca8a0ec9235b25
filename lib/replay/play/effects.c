#include "replay/play/effects.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "replay/play/breakpoints.h"

static bool overlap(pv_addr a, uint64_t a_size, pv_addr b, uint64_t b_size)
{
	return a - b < b_size || b - a < a_size;
}

bool pv_effect_touches(const struct pv_effect *effect, pv_addr address, uint64_t size)
{
	if (effect->kind == PV_EFFECT_REMAP &&
	    overlap(effect->new_address, effect->new_size, address, size))
		return true;
	return pv_effect_is_on_memory(effect) && effect->size &&
	       overlap(effect->address, effect->size, address, size);
}

static void forget_images(struct pv_machine *machine, const struct pv_effect *effect)
{
	size_t kept = 0;
	pv_vec_each(image, &machine->images)
		if (!pv_effect_touches(effect, image->address, 1))
			machine->images.items[kept++] = *image;
	machine->images.count = kept;
}

/* A small library can map its first page twice; the first mapping gives its address. */
static struct pv_error *note_image(struct pv_machine *machine, const struct pv_effect *effect)
{
	const struct pv_recording_info *info = pv_recording_info(machine->recording);
	const struct pv_mapped_file *file = &info->files[effect->file];
	pv_vec_each(image, &machine->images)
		if (image->path == file->path)
			return NULL;
	struct pv_image image = {.path = file->path,
				 .name = file->name,
				 .address = effect->address,
				 .is_program = effect->file == info->program};
	return pv_vec_push(&machine->images, image) ? NULL : pv_error_no_memory();
}

static struct pv_error *map(struct pv_machine *machine, const struct pv_effect *effect)
{
	struct pv_task *task = &machine->task;
	uint64_t args[6] = {effect->address, effect->size, effect->protection,
			    MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE};
	forget_images(machine, effect);
	if (effect->file == PV_NO_FILE) {
		args[3] |= MAP_ANONYMOUS;
		return pv_task_call(task, SYS_mmap, args, NULL);
	}
	const char *path = pv_recording_info(machine->recording)->files[effect->file].path;
	args[5] = effect->offset;
	PV_TRY(pv_task_stage(task, path, strlen(path) + 1));
	PV_TRY(pv_task_call(task, SYS_open, (uint64_t[6]){PV_TASK_STAGING, O_RDONLY}, &args[4]));
	if (!pv_succeeded(pv_task_call(task, SYS_mmap, args, NULL)))
		return pv_error(PV_ERR_SYSTEM,
				"Cannot map %s for the replay. If its file system is mounted "
				"noexec, copy the recording to another.",
				path);
	PV_TRY(pv_task_call(task, SYS_close, (uint64_t[6]){args[4]}, NULL));
	return effect->offset ? NULL : note_image(machine, effect);
}

static struct pv_error *remap(struct pv_task *task, const struct pv_effect *effect)
{
	uint64_t flags = effect->new_address == effect->address ? 0 : MREMAP_MAYMOVE | MREMAP_FIXED;
	return pv_task_call(task, SYS_mremap,
			    (uint64_t[6]){effect->address, effect->size, effect->new_size, flags,
					  effect->new_address},
			    NULL);
}

struct pv_error *pv_effect_apply(struct pv_machine *machine, const struct pv_effect *effect)
{
	struct pv_task *task = &machine->task;
	uint64_t args[6] = {effect->address, effect->size};
	if (pv_effect_touches(effect, PV_TASK_AREA, PV_TASK_AREA_SIZE))
		return pv_error(PV_ERR_UNSUPPORTED,
				"Cannot replay: the program uses address 0x%" PRIx64
				", which the replayer needs for itself.",
				PV_TASK_AREA);
	for (size_t i = task->patches.count; i--;)
		if (pv_effect_touches(effect, task->patches.items[i].address, 1))
			pv_task_unpatch(task, task->patches.items[i].address);

	switch (effect->kind) {
	case PV_EFFECT_MAP:
		return map(machine, effect);
	case PV_EFFECT_UNMAP:
		forget_images(machine, effect);
		return pv_task_call(task, SYS_munmap, args, NULL);
	case PV_EFFECT_PROTECT:
		args[2] = effect->protection;
		return pv_task_call(task, SYS_mprotect, args, NULL);
	case PV_EFFECT_DISCARD:
		args[2] = MADV_DONTNEED;
		return pv_task_call(task, SYS_madvise, args, NULL);
	case PV_EFFECT_REMAP:
		return remap(task, effect);
	default:
		if (pv_task_write(task, effect->address, effect->bytes, effect->size))
			return NULL;
		return pv_error(PV_ERR_DIVERGED,
				"The replay diverged from the recording at event %" PRIu64
				": there is no memory at 0x%" PRIx64 ". Record again.",
				machine->event, effect->address);
	}
}
