/* The packets that list and choose threads. */
#include "replay/remote/server.h"

static size_t all_threads(struct pv_remote *remote, const struct pv_thread **threads)
{
	struct pv_target *target = remote->timeline->target;
	size_t count;
	return pv_remote_could_read(remote, target->ops->threads(target, threads, &count)) ? count
											   : 0;
}

const struct pv_thread *pv_remote_thread(struct pv_remote *remote, int64_t id)
{
	const struct pv_thread *threads;
	size_t count = all_threads(remote, &threads);
	for (size_t i = 0; i < count; i++)
		if (!id || threads[i].id == id)
			return &threads[i];
	return NULL;
}

void pv_remote_thread_id(struct pv_remote *remote, int64_t id, struct pv_text *out)
{
	pv_text_printf(out, "p%" PRIx32 ".%" PRIx64,
		       (uint32_t)pv_replay_info(remote->timeline)->pid, (uint64_t)id);
}

static int compare_ids(const void *a, const void *b)
{
	int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
	return (left > right) - (left < right);
}

/* In order of id, which is nearly always the order of creation: GDB numbers them as they come. */
void pv_remote_list_threads(struct pv_remote *remote, const char *args, struct pv_text *reply)
{
	const struct pv_thread *threads;
	size_t count = remote->gone ? 0 : all_threads(remote, &threads);
	PV_VEC(int64_t) ids = {0};
	/* GDB asks at each stop that it shows, and by then a Ctrl-C has nothing left to stop. */
	remote->link.interrupted = false;
	for (size_t i = 0; i < count; i++)
		reply->failed |= !pv_vec_push(&ids, threads[i].id);
	pv_vec_each(checkpoint, &remote->checkpoints)
		pv_vec_each(id, &checkpoint->threads)
			reply->failed |= !pv_vec_push(&ids, *id);
	if (ids.count)
		qsort(ids.items, ids.count, sizeof(*ids.items), compare_ids);
	else
		pv_text_printf(reply, "l");
	for (size_t i = 0; i < ids.count; i++) {
		if (i && ids.items[i] == ids.items[i - 1])
			continue;
		pv_text_printf(reply, "%c", i ? ',' : 'm');
		pv_remote_thread_id(remote, ids.items[i], reply);
	}
	pv_vec_deinit(&ids);
}

void pv_remote_current_thread(struct pv_remote *remote, const char *args, struct pv_text *reply)
{
	const struct pv_thread *thread = pv_remote_thread(remote, remote->read_thread);
	if (!thread)
		return;
	pv_text_printf(reply, "QC");
	pv_remote_thread_id(remote, thread->id, reply);
}

void pv_remote_thread_alive(struct pv_remote *remote, const char *args, struct pv_text *reply)
{
	int64_t id;
	pv_remote_reply_ok(reply, pv_scan_thread(&args, &id) && pv_remote_thread(remote, id));
}

void pv_remote_set_read_thread(struct pv_remote *remote, const char *args, struct pv_text *reply)
{
	pv_remote_reply_ok(reply, pv_scan_thread(&args, &remote->read_thread));
}

void pv_remote_set_step_thread(struct pv_remote *remote, const char *args, struct pv_text *reply)
{
	int64_t id = 0;
	pv_remote_reply_ok(reply, pv_scan_thread(&args, &id));
	remote->step_alone = id != 0;
	if (id)
		remote->step_thread = id;
}
