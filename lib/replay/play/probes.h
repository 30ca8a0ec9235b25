/* Turns a run's probes into traps, and the traps' firings back into the stops that they mean. */
#ifndef PV_REPLAY_PLAY_PROBES_H
#define PV_REPLAY_PLAY_PROBES_H

#include "replay/play/player.h"

#define PV_MOST_WATCHED_BYTES (PV_DEBUG_REGISTERS * sizeof(uint64_t))

struct pv_probe_state {
	size_t traps[PV_DEBUG_REGISTERS];
	size_t trap_count;
	uint8_t value[PV_MOST_WATCHED_BYTES];
};

struct pv_probes {
	struct pv_player *player;
	const struct pv_run *run;
	struct pv_runner runner;
	struct pv_probe_state *states;
	struct pv_mark *base; /* where the traps' counts start */
	size_t trap_count; /* the runner's first traps are the probes'; the caller may add more */
};

/* The stops that one position stands for. Going backward, `code` is met before `data`. */
struct pv_hits {
	bool has_data, has_code;
	struct pv_stop data, code;
};

/* Needs `pv_probes_deinit` even if it fails. */
struct pv_error *pv_probes_init(struct pv_probes *probes, struct pv_player *player,
				const struct pv_run *run);
void pv_probes_deinit(struct pv_probes *probes);

/* Goes to a moment and starts the runner there. */
struct pv_error *pv_probes_start(struct pv_probes *probes, struct pv_mark *moment);
/* After a firing. */
void pv_probes_judge(struct pv_probes *probes, struct pv_hits *hits);
/*
 * Goes on to the start of the next event, and judges that: the kernel's stores, the first
 * instruction, or a signal.
 */
struct pv_error *pv_probes_advance(struct pv_probes *probes, struct pv_hits *hits);
/* The moment that was last judged, as a new reference; NULL if memory ran out. */
struct pv_mark *pv_probes_moment(const struct pv_probes *probes);

/* A stop where the worker stands. */
struct pv_stop pv_stop_here(const struct pv_player *player, enum pv_stop_reason reason);

#endif
