#include "replay/play/replay.h"

#include "replay/play/counter.h"
#include "replay/play/probes.h"
#include "replay/play/sampler.h"
#include "replay/play/travel.h"

static struct pv_player *player_of(struct pv_timeline *timeline)
{
	return (struct pv_player *)timeline;
}

static struct pv_player *player_of_target(struct pv_target *target)
{
	return (struct pv_player *)((char *)target - offsetof(struct pv_player, target));
}

static struct pv_error *catch_up(struct pv_player *player)
{
	if (player->running || player->worker_at == player->now)
		return NULL;
	player->must_finish = true;
	return pv_player_goto(player, player->now);
}

/* A walk reads less than this at once. What reads more is after a nursery that has just filled. */
#define LARGEST_CACHED_READ ((size_t)256 << 10)

static struct pv_error *read_memory(struct pv_target *target, pv_addr address, void *buffer,
				    size_t size)
{
	struct pv_player *player = player_of_target(target);
	PV_TRY(catch_up(player));
	if (address - PV_TASK_AREA < PV_TASK_AREA_SIZE ||
	    !(size > LARGEST_CACHED_READ ? pv_task_read_written : pv_task_read)(
		    &player->worker->task, address, buffer, size))
		return pv_error_fault(address);
	return NULL;
}

static struct pv_error *list_threads(struct pv_target *target, const struct pv_thread **threads,
				     size_t *count)
{
	struct pv_player *player = player_of_target(target);
	PV_TRY(catch_up(player));
	const struct pv_machine *worker = player->worker;
	if (!pv_vec_reserve(&player->threads, worker->threads.count + 1))
		return pv_error_no_memory();
	struct pv_thread *list = player->threads.items;
	*count = 0;
	list[(*count)++] = (struct pv_thread){worker->thread, worker->task.regs};
	pv_vec_each(thread, &worker->threads)
		if (thread->id != worker->thread)
			list[(*count)++] = (struct pv_thread){thread->id, thread->regs};
	*threads = list;
	return NULL;
}

static struct pv_error *list_images(struct pv_target *target, const struct pv_image **images,
				    size_t *count)
{
	struct pv_player *player = player_of_target(target);
	PV_TRY(catch_up(player));
	*images = player->worker->images.items;
	*count = player->worker->images.count;
	return NULL;
}

static struct pv_error *run(struct pv_timeline *timeline, const struct pv_run *request,
			    struct pv_stop *stop)
{
	struct pv_player *player = player_of(timeline);
	player->running = true;
	player->must_finish = false;
	player->sweeping = request->is_sweep;
	struct pv_error *error = request->direction == PV_FORWARD
					 ? pv_run_forward(player, request, stop)
					 : pv_run_backward(player, request, stop);
	player->running = player->sweeping = false;
	player->target.epoch++;
	return error;
}

static struct pv_error *mark(struct pv_timeline *timeline, struct pv_mark **moment)
{
	const struct pv_player *player = player_of(timeline);
	*moment = player->judging ? pv_probes_moment(player->judging) : pv_moment_hold(player->now);
	return *moment ? NULL : pv_error_no_memory();
}

static struct pv_error *seek(struct pv_timeline *timeline, struct pv_mark *moment)
{
	struct pv_player *player = player_of(timeline);
	player->target.epoch += moment != player->now;
	return pv_moment_assign(player, &player->now, pv_moment_hold(moment));
}

static void release(struct pv_timeline *timeline, struct pv_mark *moment)
{
	pv_moment_release(player_of(timeline), moment);
}

static void destroy(struct pv_timeline *timeline)
{
	struct pv_player *player = player_of(timeline);
	pv_moment_release(player, player->now);
	pv_moment_release(player, player->worker_at);
	pv_snapshots_discard(&player->snapshots, player->worker);
	pv_snapshots_deinit(&player->snapshots);
	pv_vec_deinit(&player->threads);
	pv_recording_close(player->recording);
	free(player);
}

static struct pv_error *read_clock(struct pv_timeline *timeline, struct pv_clock *clock)
{
	clock->event = pv_replay_event(timeline);
	return pv_replay_time(timeline, &clock->time_ns);
}

static const struct pv_target_ops target_ops = {
	.read = read_memory, .threads = list_threads, .images = list_images};
static const struct pv_timeline_ops timeline_ops = {run,
						    mark,
						    seek,
						    release,
						    destroy,
						    read_clock,
						    pv_replay_seek_event,
						    pv_sample_time,
						    pv_count_calls};

struct pv_error *pv_replay_open(const char *directory, struct pv_progress *progress,
				struct pv_timeline **timeline)
{
	struct pv_recording *recording;
	PV_TRY(pv_recording_open(directory, &recording));
	struct pv_player *player = calloc(1, sizeof(*player));
	if (!player) {
		pv_recording_close(recording);
		return pv_error_no_memory();
	}
	player->timeline = (struct pv_timeline){.ops = &timeline_ops,
						.name = "direct",
						.target = &player->target,
						.watch_words = PV_DEBUG_REGISTERS,
						.cheap_steps = true};
	player->target.ops = &target_ops;
	player->recording = recording;
	player->progress = progress;
	struct pv_error *error = pv_recording_check_cpu(recording);
	if (!error)
		error = pv_snapshots_init(&player->snapshots, recording);
	if (!error)
		error = pv_replay_seek_event(&player->timeline, 0);
	if (error)
		destroy(&player->timeline);
	else
		*timeline = &player->timeline;
	return error;
}

const struct pv_recording_info *pv_replay_info(struct pv_timeline *timeline)
{
	return pv_recording_info(player_of(timeline)->recording);
}

uint64_t pv_replay_event(struct pv_timeline *timeline)
{
	const struct pv_player *player = player_of(timeline);
	return player->running && player->worker ? player->worker->event : player->now->event;
}

struct pv_error *pv_replay_time(struct pv_timeline *timeline, uint64_t *time_ns)
{
	const struct pv_event *event;
	PV_TRY(pv_recording_event(player_of(timeline)->recording, pv_replay_event(timeline),
				  &event));
	*time_ns = event->time_ns;
	return NULL;
}

struct pv_error *pv_replay_seek_event(struct pv_timeline *timeline, uint64_t event)
{
	struct pv_player *player = player_of(timeline);
	const struct pv_recording_info *info = pv_replay_info(timeline);
	struct pv_mark *moment =
		pv_moment_at_event(PV_MAX(info->first_event, PV_MIN(event, info->last_event)));
	if (!moment)
		return pv_error_no_memory();
	player->must_finish = false;
	struct pv_error *error = pv_player_goto(player, moment);
	if (!error)
		error = seek(timeline, moment);
	pv_moment_release(player, moment);
	return error;
}

struct pv_error *pv_replay_xstate(struct pv_timeline *timeline, int64_t thread,
				  const uint8_t **bytes, size_t *size)
{
	struct pv_player *player = player_of(timeline);
	struct pv_recorded_thread *recorded;
	PV_TRY(catch_up(player));
	PV_TRY(pv_machine_thread(player->worker, thread, &recorded));
	if (!recorded || !recorded->xstate)
		return pv_error(PV_ERR_NO_TARGET, "There is no thread %" PRId64 " now.", thread);
	*bytes = recorded->xstate;
	*size = recorded->xstate_size;
	return NULL;
}
