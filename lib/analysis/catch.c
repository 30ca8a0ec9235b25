/*
 * The profiler's second replay: watches the address of each sample until it is born. The CPU has
 * few watchpoints, so they move along each lane in order. What they cannot cover waits for another
 * round.
 */
#include <string.h>

#include "analysis/cohort.h"
#include "base/random.h"
#include "target/store.h"

#define MOST_ROUNDS 64
#define MOST_FRAMES 64
#define MOST_WATCHES 4
#define STACK_ONE_IN 64
#define FIRST_STACKS 2000

struct round {
	const struct pv_profiler *profiler;
	const struct pv_turns *turns;
	pv_lead_vec *leads;
	PV_VEC(struct pv_sample *) pending; /* by serial; NULL once it is dealt with */
	struct pv_verdict verdict;
	struct pv_map stores; /* the storing instruction, by the one after it */
	/* By instruction and type: the last birthplace, if that instruction is itself to blame. */
	struct pv_map obvious;
	uint64_t done;

	struct pv_probe probes[PV_MOST_TURN_PROBES + MOST_WATCHES];
	size_t turn_count, watch_room;
	size_t watched[MOST_WATCHES], watch_count; /* indices of `pending` */
	size_t end;				   /* of this window's part of `pending` */
};

/* An interpreter runs many lines with one instruction, and may free its code. */
uint64_t pv_hash_place(const struct pv_place *place)
{
	return pv_scramble(pv_scramble(place->pc + ((uint64_t)place->line << 48)) +
			   (uintptr_t)place->function) +
	       (uintptr_t)place->file;
}

static uint64_t hash_birth(const struct pv_verdict *verdict, size_t frames, uint64_t type)
{
	uint64_t hash = pv_scramble(type + pv_hash_place(&verdict->place) * 2 + !verdict->thunk);
	for (size_t i = 0; i < frames; i++)
		hash = pv_scramble(hash + pv_hash_place(&verdict->stack.items[i]) * 2 +
				   !verdict->stack.items[i].thunk);
	return hash;
}

static struct pv_error *intern(struct round *round, uint64_t type,
			       const struct pv_birthplace **found)
{
	struct pv_runtime *runtime = round->profiler->tracer.runtime;
	struct pv_map *birthplaces = &round->profiler->profile->birthplaces;
	const struct pv_verdict *verdict = &round->verdict;
	size_t frames = PV_MIN(verdict->stack.count, MOST_FRAMES);
	uint64_t hash = hash_birth(verdict, frames, type);
	*found = pv_map_get(birthplaces, hash);
	if (*found)
		return NULL;
	struct pv_birthplace *made = calloc(1, sizeof(*made));
	if (!made || !pv_map_put(birthplaces, hash, made)) {
		free(made);
		return pv_error_no_memory();
	}
	*made = (struct pv_birthplace){.type = runtime->ops->type_name(runtime, type),
				       .stack_cut_short = verdict->stack.count > frames,
				       .blame = {.place = verdict->place, .via = verdict->via},
				       .in_library_thunk = verdict->thunk};
	for (size_t i = 0; i < frames; i++)
		if (!pv_vec_push(&made->stack, verdict->stack.items[i]))
			return pv_error_no_memory();
	for (size_t i = frames; i--;)
		if (made->stack.items[i].pc && !made->stack.items[i].in_runtime)
			made->allocation = i;
	*found = made;
	return NULL;
}

/* A watchpoint stops after the store, and the next instruction may be another line's. */
static struct pv_error *step_back(struct round *round, pv_addr header, struct pv_thread *thread)
{
	pv_addr after = thread->regs.r[PV_RIP], pc = (pv_addr)pv_map_get(&round->stores, after);
	if (!pc) {
		PV_TRY(pv_last_store(round->profiler->tracer.runtime->target, &thread->regs, header,
				     &pc));
		pc = pc ? pc : after;
		if (!pv_map_put(&round->stores, after, (void *)pc))
			return pv_error_no_memory();
	}
	thread->regs.r[PV_RIP] = pc;
	return NULL;
}

static struct pv_error *add_lead(struct round *round, struct pv_sample *sample,
				 const struct pv_stop *stop)
{
	struct pv_lead lead = {.sample = sample};
	PV_TRY(pv_note_lead(&round->profiler->tracer, stop, &lead));
	return pv_vec_push(round->leads, lead) ? NULL : pv_error_no_memory();
}

/* Reading a stack costs as much as the stop. Where it cannot change the blame, a few will do. */
static struct pv_error *find_birthplace(struct round *round, const struct pv_birth *birth,
					struct pv_sample *sample)
{
	const struct pv_profiler *profiler = round->profiler;
	pv_addr pc = birth->thread.regs.r[PV_RIP];
	uint64_t key = pv_scramble(pc) + sample->type;
	bool may_skip = !profiler->options->needs_stacks && round->done > FIRST_STACKS &&
			round->done % STACK_ONE_IN;
	sample->birthplace = may_skip ? pv_map_get(&round->obvious, key) : NULL;
	if (sample->birthplace)
		return NULL;
	PV_TRY(pv_judge_birth(&profiler->tracer, birth, profiler->options->rules, MOST_FRAMES + 1,
			      &round->verdict));
	PV_TRY(intern(round, sample->type, &sample->birthplace));
	if (round->verdict.place.pc == pc &&
	    !pv_map_put(&round->obvious, key, (void *)sample->birthplace))
		return pv_error_no_memory();
	return NULL;
}

static struct pv_error *note_birth(struct round *round, struct pv_sample *sample,
				   const struct pv_stop *stop)
{
	const struct pv_profiler *profiler = round->profiler;
	struct pv_birth birth = {
		.address = sample->born_at, .header = stop->after, .thread = stop->thread};
	PV_TRY(step_back(round, round->probes[stop->probe].address, &birth.thread));
	PV_TRY(find_birthplace(round, &birth, sample));
	sample->thread = stop->thread.id;
	if (sample->birthplace->blame.place.pc)
		sample->blame = &sample->birthplace->blame;
	return sample->birthplace->in_library_thunk && !profiler->options->no_blame
		       ? add_lead(round, sample, stop)
		       : NULL;
}

static void watch(struct round *round, size_t slot, size_t index)
{
	unsigned offset = round->profiler->tracer.runtime->header_offset;
	round->watched[slot] = index;
	round->probes[round->turn_count + slot] =
		pv_probe_word(PV_PROBE_STORE, round->pending.items[index]->born_at - offset);
}

/* The next in its lane that is not yet watched, or the window's end. A lane's samples are in order.
 */
static size_t successor(const struct round *round, size_t index, uint32_t lane)
{
	for (size_t slot = 0; slot < round->watch_count; slot++)
		if (round->pending.items[round->watched[slot]] &&
		    round->pending.items[round->watched[slot]]->lane == lane)
			index = PV_MAX(index, round->watched[slot]);
	for (index++; index < round->end; index++)
		if (round->pending.items[index] && round->pending.items[index]->lane == lane)
			break;
	return index;
}

static bool is_watching(const struct round *round, uint32_t lane)
{
	for (size_t slot = 0; slot < round->watch_count; slot++)
		if (round->pending.items[round->watched[slot]]->lane == lane)
			return true;
	return false;
}

/* What is still watched was never born as expected, and is given up. */
static void close_window(struct round *round)
{
	while (round->watch_count)
		round->pending.items[round->watched[--round->watch_count]] = NULL;
}

/* Each lane gets one watchpoint, and the first gets a second, to get past a sample that never
 * comes. */
static void open_window(struct round *round, uint32_t window)
{
	size_t first = round->end;
	close_window(round);
	while (round->end < round->pending.count &&
	       round->pending.items[round->end]->window <= window)
		round->end++;
	for (size_t i = first; i < round->end && round->watch_count < round->watch_room; i++)
		if (!is_watching(round, round->pending.items[i]->lane))
			watch(round, round->watch_count++, i);
	for (size_t slot = 0, lanes = round->watch_count;
	     slot < lanes && round->watch_count < round->watch_room; slot++) {
		size_t next = successor(round, round->watched[slot],
					round->pending.items[round->watched[slot]]->lane);
		if (next < round->end)
			watch(round, round->watch_count++, next);
	}
}

static struct pv_error *on_store(struct round *round, const struct pv_stop *stop)
{
	struct pv_runtime *runtime = round->profiler->tracer.runtime;
	const struct pv_turnover_ops *ops = runtime->ops->turnover;
	size_t slot = stop->probe - round->turn_count, next = round->watched[slot];
	struct pv_sample *sample = round->pending.items[next];
	struct pv_store store = {round->probes[stop->probe].address, stop->before, stop->after};
	if (!ops->is_birth(runtime, &stop->thread, &store, &sample->type))
		return NULL;
	PV_TRY(note_birth(round, sample, stop));
	round->pending.items[next] = NULL;
	while ((next = successor(round, next, sample->lane)) < round->end) {
		struct pv_sample *later = round->pending.items[next];
		enum pv_birth_order order =
			ops->birth_order(runtime, &stop->thread, sample->born_at, later->born_at);
		if (order == PV_BORN_AFTER)
			break;
		if (order == PV_BORN_TOGETHER) {
			PV_TRY(note_birth(round, later, stop));
			round->pending.items[next] = NULL;
		}
	}
	if (next < round->end)
		watch(round, slot, next);
	else if (slot < --round->watch_count)
		watch(round, slot, round->watched[round->watch_count]);
	return pv_progress_tick(round->profiler->progress, "Catching allocations", ++round->done,
				round->profiler->profile->samples.count);
}

static struct pv_error *run_round(struct round *round)
{
	struct pv_timeline *timeline = round->profiler->tracer.timeline;
	const struct pv_turns *turns = round->turns;
	size_t openings = 0;
	uint32_t window = 0;
	round->end = 0;
	PV_TRY(timeline->ops->seek(timeline, round->profiler->start));
	while (round->watch_count || round->end < round->pending.count) {
		struct pv_run run = {.probes = round->probes,
				     .probe_count = round->turn_count + round->watch_count,
				     .is_sweep = true};
		struct pv_stop stop;
		PV_TRY(timeline->ops->run(timeline, &run, &stop));
		if (stop.reason != PV_STOP_PROBE)
			break;
		if (stop.probe >= round->turn_count)
			PV_TRY(on_store(round, &stop));
		else if (openings == turns->opened.count || turns->opened.items[openings++])
			open_window(round, ++window);
	}
	close_window(round);
	size_t left = 0;
	pv_vec_each(sample, &round->pending)
		if (*sample)
			round->pending.items[left++] = *sample;
	round->pending.count = left;
	return NULL;
}

struct pv_error *pv_catch_births(const struct pv_profiler *profiler, const struct pv_turns *turns,
				 pv_lead_vec *leads)
{
	struct round round = {.profiler = profiler,
			      .turns = turns,
			      .leads = leads,
			      .watch_room =
				      PV_MIN(profiler->tracer.timeline->watch_words, MOST_WATCHES)};
	struct pv_error *error = NULL;
	for (size_t i = 0; i < turns->count; i++) {
		if (!(turns->probes[i].turns & PV_TURN_OPEN))
			continue;
		round.probes[round.turn_count++] = turns->probes[i].probe;
		round.watch_room -= turns->probes[i].probe.kind != PV_PROBE_CODE;
	}
	pv_vec_each(sample, &profiler->profile->samples)
		if (!error && !sample->birthplace && !pv_vec_push(&round.pending, sample))
			error = pv_error_no_memory();
	for (unsigned i = 0; !error && round.pending.count && i < MOST_ROUNDS; i++)
		error = run_round(&round);
	pv_vec_deinit(&round.pending);
	pv_vec_deinit(&round.verdict.stack);
	pv_map_deinit(&round.stores, NULL);
	pv_map_deinit(&round.obvious, NULL);
	return error;
}
