/* Whatever GDB is stopped in, as a target. */
#include <string.h>

#include "bridge/debugger.h"

static struct pv_error *read_memory(struct pv_target *base, pv_addr address, void *buffer,
				    size_t size)
{
	struct pv_bridge *bridge = ((struct pv_gdb_target *)base)->bridge;
	struct pv_error *error =
		pv_bridge_result(bridge, !size || bridge->debugger.read(address, buffer, size));
	if (!error || error->code != PV_ERR_FAULT)
		return error;
	pv_error_free(error);
	return pv_error_fault(address);
}

static void drop_core(struct pv_gdb_target *target)
{
	if (!target->core)
		return;
	pv_core_file_close(target->core);
	free(target->core);
	target->core = NULL;
	target->base.epoch++;
}

void pv_bridge_set_core(struct pv_bridge *bridge, const char *path)
{
	struct pv_gdb_target *target = &bridge->target;
	if (target->core && !(path && pv_core_file_intact(target->core)))
		drop_core(target);
	if (target->core || !path)
		return;
	target->core = malloc(sizeof(*target->core));
	if (target->core && !pv_succeeded(pv_core_file_open(target->core, path))) {
		pv_core_file_close(target->core);
		free(target->core);
		target->core = NULL;
	}
}

/* The path may have come to name another core since GDB opened it. */
static bool is_same_core(const struct pv_gdb_target *target)
{
	pv_vec_each(thread, &target->core->threads)
		if (target->threads.count && thread->id == target->threads.items[0].id)
			return !memcmp(thread->regs.r, target->threads.items[0].regs.r,
				       (PV_RIP + 1) * sizeof(uint64_t));
	return false;
}

static const uint64_t *borrow(struct pv_target *base, pv_addr address, size_t size)
{
	struct pv_gdb_target *target = (struct pv_gdb_target *)base;
	if (!target->core || !is_same_core(target))
		return NULL;
	const uint64_t *words = pv_core_file_borrow(target->core, address, size);
	char sample[PV_PAGE_SIZE];
	size = PV_MIN(size, sizeof(sample));
	bool agrees = words && pv_succeeded(read_memory(base, address, sample, size)) &&
		      !memcmp(words, sample, size);
	return agrees ? words : NULL;
}

bool pv_bridge_add_thread(struct pv_bridge *bridge, int64_t id, const uint64_t *registers)
{
	struct pv_thread thread = {.id = id};
	memcpy(thread.regs.r, registers, sizeof(thread.regs.r));
	return pv_vec_push(&bridge->target.threads, thread);
}

static struct pv_error *load_threads(struct pv_gdb_target *target)
{
	target->threads.count = 0;
	target->threads_epoch = target->base.epoch;
	struct pv_error *error =
		pv_bridge_result(target->bridge, target->bridge->debugger.list_threads());
	if (error)
		target->threads.count = 0;
	return error;
}

static struct pv_error *get_threads(struct pv_target *base, const struct pv_thread **threads,
				    size_t *count)
{
	struct pv_gdb_target *target = (struct pv_gdb_target *)base;
	if (!target->threads.count || target->threads_epoch != base->epoch)
		PV_TRY(load_threads(target));
	*threads = target->threads.items;
	*count = target->threads.count;
	return NULL;
}

struct pv_error *pv_gdb_target_refresh(struct pv_gdb_target *target)
{
	struct pv_thread *old = target->threads.items;
	size_t old_count = target->threads.count;
	target->threads.items = NULL;
	target->threads.capacity = 0;
	struct pv_error *error = load_threads(target);
	if (!old_count || old_count != target->threads.count ||
	    memcmp(old, target->threads.items, old_count * sizeof(*old)) != 0)
		target->threads_epoch = ++target->base.epoch;
	free(old);
	return error;
}

bool pv_bridge_add_image(struct pv_bridge *bridge, const char *path, const char *name, pv_addr text,
			 bool is_program)
{
	char *path_copy = strdup(path), *name_copy = strdup(name);
	struct pv_image image = {path_copy, name_copy, text, true, is_program};
	if (path_copy && name_copy && pv_vec_push(&bridge->target.images, image))
		return true;
	free(path_copy);
	free(name_copy);
	return false;
}

static void drop_images(struct pv_gdb_target *target)
{
	pv_vec_each(image, &target->images) {
		free((char *)image->path);
		free((char *)image->name);
	}
	pv_vec_deinit(&target->images);
}

static struct pv_error *get_images(struct pv_target *base, const struct pv_image **images,
				   size_t *count)
{
	struct pv_gdb_target *target = (struct pv_gdb_target *)base;
	if (target->images_epoch != base->epoch)
		drop_images(target);
	target->images_epoch = base->epoch;
	if (!target->images.count && !target->bridge->debugger.list_images()) {
		drop_images(target);
		return pv_bridge_result(target->bridge, false);
	}
	*images = target->images.items;
	*count = target->images.count;
	return NULL;
}

void pv_gdb_target_init(struct pv_gdb_target *target, struct pv_bridge *bridge)
{
	static const struct pv_target_ops ops = {.read = read_memory,
						 .threads = get_threads,
						 .images = get_images,
						 .borrow = borrow};
	*target = (struct pv_gdb_target){.base.ops = &ops, .bridge = bridge};
}

void pv_gdb_target_deinit(struct pv_gdb_target *target)
{
	drop_core(target);
	pv_vec_deinit(&target->threads);
	drop_images(target);
}
