#include "replay/play/counter.h"

#include "replay/play/detours.h"
#include "replay/play/effects.h"
#include "replay/play/rerun.h"

#define LOWEST_ADDRESS ((pv_addr)1 << 16)
#define HIGHEST_ADDRESS ((pv_addr)0x7ffffffff000)
#define FARTHEST ((uint64_t)1 << 29)

/* A thread that stopped short of an instruction, and may come back to it. */
struct pause {
	pv_addr pc, rsp;
	struct pv_tally_notes notes;
};

struct counting {
	struct pv_rerun rerun;
	struct pv_call_counter *counter;
	struct pv_hooks hooks;
	PV_VEC(struct pv_detours) images;
	PV_VEC(struct pv_range) mapped; /* at any time in the run */
	PV_VEC(struct pause) pauses;
	size_t trap_count; /* the runner's first traps are the hooks' */
	bool hook_is_due;  /* the task has come to one of them */
};

static void pin(struct counting *counting, pv_addr address, unsigned marks)
{
	pv_vec_each(map, &counting->hooks.maps)
		pv_code_mark(map, address, marks);
}

/* Wherever the recording has a thread stop or start, the task must be able to. */
static struct pv_error *study_event(struct counting *counting, const struct pv_event *event)
{
	if (pv_event_runs(event->kind))
		pin(counting, event->regs.r[PV_RIP],
		    PV_CODE_TARGET | (event->kind == PV_EVENT_FAULT ? PV_CODE_FIXED : 0));
	for (size_t i = 0; i < event->effect_count; i++) {
		const struct pv_effect *effect = &event->effects[i];
		struct pv_range range = {effect->address, effect->size};
		if (effect->kind == PV_EFFECT_REGS)
			pin(counting, effect->regs.r[PV_RIP], PV_CODE_TARGET);
		if (effect->kind == PV_EFFECT_REMAP)
			range = (struct pv_range){effect->new_address, effect->new_size};
		if ((effect->kind == PV_EFFECT_MAP || effect->kind == PV_EFFECT_REMAP ||
		     effect->kind == PV_EFFECT_UNMAP) &&
		    !pv_vec_push(&counting->mapped, range))
			return pv_error_no_memory();
	}
	return NULL;
}

static struct pv_error *study_recording(struct counting *counting)
{
	const struct pv_rerun *rerun = &counting->rerun;
	for (uint64_t number = rerun->machine->event; number <= rerun->last_event; number++) {
		const struct pv_event *event;
		PV_TRY(pv_recording_event(rerun->player->recording, number, &event));
		PV_TRY(study_event(counting, event));
	}
	pv_vec_each(leg, &rerun->legs)
		pin(counting, (*leg)->trap.address, PV_CODE_TARGET);
	return NULL;
}

static bool is_free(const struct counting *counting, struct pv_range wanted)
{
	pv_vec_each(range, &counting->mapped)
		if (range->address - wanted.address < wanted.size ||
		    wanted.address - range->address < range->size)
			return false;
	return wanted.address >= LOWEST_ADDRESS && wanted.address < HIGHEST_ADDRESS - wanted.size;
}

static struct pv_error *no_room(const char *where)
{
	return pv_error(PV_ERR_UNSUPPORTED,
			"Cannot count calls: the program leaves no free addresses for %s. Use --by "
			"time.",
			where);
}

static struct pv_error *find_room(struct counting *counting, const struct pv_section *text,
				  struct pv_range *room)
{
	room->size = (room->size + PV_PAGE_SIZE) & -PV_PAGE_SIZE;
	for (uint64_t gap = LOWEST_ADDRESS; gap <= FARTHEST; gap += gap / 4) {
		room->address = (text->address - gap - room->size) & -PV_PAGE_SIZE;
		if (!is_free(counting, *room))
			room->address = (text->address + text->size + gap) & -PV_PAGE_SIZE;
		if (is_free(counting, *room))
			return pv_vec_push(&counting->mapped, *room) ? NULL : pv_error_no_memory();
	}
	return no_room("code beside its own");
}

static struct pv_error *prepare_image(struct counting *counting, struct pv_code_map *map)
{
	struct pv_range room = {0};
	if (!pv_vec_push(&counting->images, (struct pv_detours){.map = map}))
		return pv_error_no_memory();
	struct pv_detours *detours = &counting->images.items[counting->images.count - 1];
	PV_TRY(pv_code_map_finish(map, &counting->rerun.player->target));
	PV_TRY(pv_detours_plan(detours, &counting->hooks, &room.size));
	if (!detours->all.count)
		return NULL;
	PV_TRY(find_room(counting, &map->text, &room));
	return pv_detours_load(detours, &counting->hooks, &counting->rerun.machine->task,
			       room.address);
}

static struct pv_error *prepare(struct counting *counting)
{
	struct pv_rerun *rerun = &counting->rerun;
	size_t index;
	PV_TRY(pv_hooks_choose(&counting->hooks, &rerun->player->target, counting->counter));
	PV_TRY(study_recording(counting));
	if (!is_free(counting, pv_tally_range()))
		return no_room("the counters");
	PV_TRY(pv_tally_create(&rerun->machine->task));
	pv_vec_each(map, &counting->hooks.maps)
		PV_TRY(prepare_image(counting, map));
	pv_vec_each(hook, &counting->hooks.all)
		if (!hook->is_placed)
			PV_TRY(pv_runner_add(&rerun->runner,
					     (struct pv_trap){PV_TRAP_CODE, hook->address, 0},
					     &index));
	counting->trap_count = rerun->runner.traps.count;
	counting->counter->announce(counting->counter->context, counting->trap_count);
	return NULL;
}

static struct pv_error *code_changed(const struct pv_detours *detours)
{
	return pv_error(PV_ERR_CANNOT_TELL,
			"Cannot count calls: the code of %s changed while the program ran, so some "
			"calls would be missed. Use --by time.",
			detours->map->image->name);
}

static bool maps_code(const struct pv_event *event, const struct pv_section *text)
{
	for (size_t i = 0; i < event->effect_count; i++)
		if (event->effects[i].kind != PV_EFFECT_WRITE &&
		    event->effects[i].kind != PV_EFFECT_PROTECT &&
		    pv_effect_touches(&event->effects[i], text->address, text->size))
			return true;
	return false;
}

static struct pv_error *open_detours(struct counting *counting)
{
	struct pv_machine *machine = counting->rerun.machine;
	const struct pv_event *event;
	PV_TRY(pv_recording_event(machine->recording, machine->event, &event));
	pv_vec_each(detours, &counting->images) {
		if (!maps_code(event, &detours->map->text))
			continue;
		/* The lookout has already made its copy of the code, and would put that back. */
		if (pv_code_marks(detours->map, machine->lookout.head) & PV_CODE_TAKEN)
			return code_changed(detours);
		pv_detours_open(detours, &machine->task);
	}
	return NULL;
}

static struct pause *find_pause(const struct counting *counting)
{
	const uint64_t *regs = counting->rerun.machine->task.regs.r;
	pv_vec_each(pause, &counting->pauses)
		if (pause->pc == regs[PV_RIP] && pause->rsp == regs[PV_RSP])
			return pause;
	return NULL;
}

/* Another thread or a handler may run next, in between a jump and the entry that it leads to. */
static struct pv_error *add_pause(struct counting *counting)
{
	struct pv_task *task = &counting->rerun.machine->task;
	struct pause pause = {.pc = task->regs.r[PV_RIP], .rsp = task->regs.r[PV_RSP]};
	struct pause *stale = find_pause(counting);
	PV_TRY(pv_tally_swap_notes(task, &pause.notes));
	if (stale)
		*stale = pause;
	return stale || pv_vec_push(&counting->pauses, pause) ? NULL : pv_error_no_memory();
}

static struct pv_error *at_start(struct pv_rerun *rerun)
{
	struct counting *counting = (struct counting *)rerun;
	struct pv_task *task = &rerun->machine->task;
	PV_TRY(open_detours(counting));
	counting->hook_is_due = false;
	if (!pv_event_runs(rerun->machine->kind))
		return NULL;
	/* No trap fires where an event starts. If the thread paused here, it fired then. */
	struct pause *pause = find_pause(counting);
	if (pause) {
		PV_TRY(pv_tally_swap_notes(task, &pause->notes));
		*pause = counting->pauses.items[--counting->pauses.count];
		return NULL;
	}
	for (size_t i = 0; i < counting->trap_count; i++)
		counting->hook_is_due |=
			rerun->runner.traps.items[i].trap.address == task->regs.r[PV_RIP];
	return NULL;
}

/* A hook runs only on the way out, since a call at the moment itself has not yet been made. */
static struct pv_error *next(struct pv_rerun *rerun, enum pv_outcome *outcome)
{
	struct counting *counting = (struct counting *)rerun;
	enum pv_event_kind kind = rerun->machine->kind;
	if (counting->hook_is_due)
		PV_TRY(pv_tally_run_hooks(&rerun->machine->task, &counting->hooks));
	counting->hook_is_due = false;
	PV_TRY(pv_runner_next(&rerun->runner, outcome));
	for (size_t i = 0; *outcome == PV_OUTCOME_FIRED && i < counting->trap_count; i++)
		counting->hook_is_due |= rerun->runner.traps.items[i].fired;
	if (*outcome == PV_OUTCOME_FINISHED && pv_event_runs(kind) && kind != PV_EVENT_SYSCALL)
		return add_pause(counting);
	return NULL;
}

static struct pv_error *add_tally(struct counting *counting, const struct pv_tally_row *row)
{
	const struct pv_hooks *hooks = &counting->hooks;
	struct pv_call_counter *counter = counting->counter;
	uint64_t jump = ~(uint64_t)row->caller;
	if (row->hook >= hooks->all.count || hooks->all.items[row->hook].function == PV_NOT_COUNTED)
		return NULL;
	const struct pv_hook *hook = &hooks->all.items[row->hook];
	struct pv_arrivals tally = {hook->function, PV_ARRIVAL_UNKNOWN, 0, row->count};
	if (hook->is_loop) {
		tally.arrival = PV_ARRIVAL_LOOP;
	} else if (jump < hooks->all.count) {
		tally.from = hooks->all.items[jump].address;
		tally.arrival =
			hooks->all.items[jump].is_loop ? PV_ARRIVAL_LOOP : PV_ARRIVAL_TAIL_CALL;
	} else if (pv_symbols_segment(counter->symbols, row->caller, NULL) == PV_SEGMENT_CODE) {
		tally.from = row->caller - 1;
		if (pv_hooks_explain(hooks, &counting->rerun.player->target, counter->symbols,
				     row->caller, hook->address))
			tally.arrival = PV_ARRIVAL_CALL;
	}
	return pv_vec_push(&counter->tallies, tally) ? NULL : pv_error_no_memory();
}

static struct pv_error *collect(struct counting *counting)
{
	struct pv_task *task = &counting->rerun.machine->task;
	pv_tally_row_vec rows = {0};
	pv_vec_each(detours, &counting->images)
		if (!pv_detours_are_open(detours, task))
			return code_changed(detours);
	struct pv_error *error = pv_tally_read(task, &rows);
	for (size_t i = 0; !error && i < rows.count; i++)
		error = add_tally(counting, &rows.items[i]);
	pv_vec_deinit(&rows);
	return error;
}

struct pv_error *pv_count_calls(struct pv_timeline *timeline, struct pv_call_counter *counter)
{
	static const struct pv_rerun_ops ops = {.activity = "Counting calls",
						.at_start = at_start,
						.next = next,
						.changes_code = true};
	struct counting counting = {.counter = counter};
	struct pv_error *error = pv_rerun_init(&counting.rerun, (struct pv_player *)timeline, &ops);
	if (!error)
		error = prepare(&counting);
	if (!error)
		error = pv_rerun_go(&counting.rerun);
	if (!error)
		error = collect(&counting);
	counter->falls_short = counting.rerun.falls_short;
	pv_vec_each(detours, &counting.images)
		pv_detours_deinit(detours);
	pv_vec_deinit(&counting.images);
	pv_vec_deinit(&counting.mapped);
	pv_vec_deinit(&counting.pauses);
	pv_hooks_deinit(&counting.hooks);
	pv_rerun_deinit(&counting.rerun);
	return error;
}

struct pv_error *pv_whole_run_busy_ns(struct pv_timeline *timeline, uint64_t *busy_ns)
{
	struct pv_recording *recording = ((struct pv_player *)timeline)->recording;
	const struct pv_recording_info *info = pv_recording_info(recording);
	uint64_t cpu_ns = info->user_ns + info->system_ns;
	const struct pv_event *last;
	PV_TRY(pv_recording_event(recording, info->last_event, &last));
	*busy_ns = cpu_ns ? PV_MIN(last->time_ns, cpu_ns) : last->time_ns;
	return NULL;
}
