/*
 * travel_check DIR SEED TRIALS BEGIN FINISH WATCHED, on a recording of testprogs/travel.c.
 * Steps from BEGIN to FINISH, noting each state. Then it makes random journeys in both directions,
 * and checks that each ends in the state that the list says it should.
 */
#include <stdio.h>
#include <string.h>

#include "replay/play/replay.h"

#define WATCHED_WORDS 4
#define MARKS 16

struct state {
	struct pv_thread thread;
	uint64_t event;
	uint64_t words[WATCHED_WORDS];
};

static struct pv_timeline *timeline;
static struct pv_recording *recording;
static pv_addr watched;
static PV_VEC(struct state) states;
static struct {
	struct pv_mark *mark;
	size_t index;
} marks[MARKS];

static void must(struct pv_error *error)
{
	if (error) {
		printf("%s\n", error->message);
		exit(1);
	}
}

static struct state present(void)
{
	struct state state = {.event = pv_replay_event(timeline)};
	must(pv_target_thread(timeline->target, &state.thread));
	must(pv_target_read(timeline->target, watched, state.words, sizeof(state.words)));
	state.thread.regs.r[PV_EFLAGS] = 0;
	return state;
}

static void travel(struct pv_run run)
{
	struct pv_stop stop;
	must(timeline->ops->run(timeline, &run, &stop));
}

/* A step that enters the kernel may let other threads run, so those go event by event. */
static void step_any_thread(void)
{
	struct state before = present();
	travel((struct pv_run){.step_thread = before.thread.id});
	if (pv_replay_event(timeline) == before.event)
		return;
	const struct pv_event *event;
	uint64_t number = before.event;
	do
		must(pv_recording_event(recording, ++number, &event));
	while (event->kind == PV_EVENT_SIGNAL);
	must(pv_replay_seek_event(timeline, number));
}

static bool stops(const struct pv_run *run, size_t index, size_t neighbour)
{
	const struct state *state = &states.items[index];
	for (size_t i = 0; i < run->probe_count; i++) {
		const struct pv_probe *probe = &run->probes[i];
		size_t word = (probe->address - watched) / sizeof(uint64_t);
		if (probe->kind == PV_PROBE_CODE
			    ? probe->address == state->thread.regs.r[PV_RIP] &&
				      state->thread.regs.r[probe->condition.reg] >=
					      probe->condition.low
			    : memcmp(&state->words[word], &states.items[neighbour].words[word],
				     probe->size) != 0)
			return true;
	}
	return false;
}

/* Where the run should end; SIZE_MAX if that is off the list. */
static size_t predict(const struct pv_run *run, size_t index)
{
	bool forward = run->direction == PV_FORWARD;
	bool begun = !forward;
	for (;;) {
		size_t from = index;
		begun |= states.items[from].thread.id == run->step_thread;
		index += forward ? 1 : -1;
		if (index >= states.count)
			return SIZE_MAX;
		if (stops(run, index, from) ||
		    (begun && states.items[index].thread.id == run->step_thread))
			return index;
	}
}

static size_t below(size_t limit)
{
	return (size_t)lrand48() % limit;
}

static struct pv_run random_run(struct pv_probe *probes, size_t index)
{
	struct pv_run run = {.direction = below(2) ? PV_FORWARD : PV_BACKWARD, .probes = probes};
	if (!below(3))
		run.step_thread = states.items[below(8) ? index : below(states.count)].thread.id;
	for (size_t left = below(3); left; left--) {
		/* Half of them are in the rarely run code around a system call. */
		size_t at = below(states.count);
		while (left == 1 && at && states.items[at - 1].event == states.items[at].event)
			at--;
		at = PV_MIN(at + below(20), states.count - 1);
		probes[run.probe_count++] = (struct pv_probe){
			PV_PROBE_CODE, states.items[at].thread.regs.r[PV_RIP], 0,
			(struct pv_condition){true, PV_RDI, below(2) ? 0 : 0xffUL << 56,
					      UINT64_MAX}};
	}
	size_t word = below(WATCHED_WORDS);
	if (below(2))
		probes[run.probe_count++] = (struct pv_probe){
			.kind = PV_PROBE_CHANGE,
			.address = watched + word * sizeof(uint64_t),
			.size = sizeof(uint64_t) * (word ? 1 : 1 + below(WATCHED_WORDS))};
	return run;
}

static void expect(size_t index, const char *what, size_t from)
{
	struct state state = present();
	if (!memcmp(&state, &states.items[index], sizeof(state)))
		return;
	size_t actual = 0;
	while (actual < states.count && memcmp(&state, &states.items[actual], sizeof(state)) != 0)
		actual++;
	printf("%s from state %zu of %zu should end at %zu, not %zu (pc 0x%" PRIx64 ")\n", what,
	       from, states.count, index, actual, state.thread.regs.r[PV_RIP]);
	exit(1);
}

static size_t swap_with_mark(size_t index)
{
	size_t slot = below(MARKS);
	struct pv_mark *old = marks[slot].mark;
	size_t old_index = marks[slot].index;
	must(timeline->ops->mark(timeline, &marks[slot].mark));
	marks[slot].index = index;
	if (!old)
		return index;
	must(timeline->ops->seek(timeline, old));
	timeline->ops->release(timeline, old);
	expect(old_index, "A seek", index);
	return old_index;
}

int main(int argc, char **argv)
{
	if (argc != 7)
		return 2;
	must(pv_recording_open(argv[1], &recording));
	srand48(strtol(argv[2], NULL, 0));
	watched = strtoull(argv[6], NULL, 0);
	must(pv_replay_open(argv[1], NULL, &timeline));
	struct pv_probe probes[4] = {{.address = strtoull(argv[4], NULL, 0)}};
	travel((struct pv_run){.probes = probes, .probe_count = 1});
	for (pv_addr finish = strtoull(argv[5], NULL, 0);; step_any_thread()) {
		if (!pv_vec_push(&states, present()))
			return 1;
		if (states.items[states.count - 1].thread.regs.r[PV_RIP] == finish)
			break;
	}

	size_t index = states.count - 1;
	for (long trials = strtol(argv[3], NULL, 0); trials;) {
		if (!below(10))
			index = swap_with_mark(index);
		struct pv_run run = random_run(probes, index);
		size_t target = predict(&run, index);
		if (target == SIZE_MAX)
			continue;
		travel(run);
		expect(target, run.direction == PV_FORWARD ? "A run forward" : "A run backward",
		       index);
		index = target;
		trials--;
	}
	printf("%zu states\n", states.count);
	for (size_t i = 0; i < MARKS; i++)
		timeline->ops->release(timeline, marks[i].mark);
	timeline->ops->destroy(timeline);
	pv_recording_close(recording);
	return 0;
}
