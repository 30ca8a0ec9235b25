/*
 * Time travel through one run of a program, with no knowledge of heaps. The built-in replayer is
 * one timeline; GDB's reverse execution, over that replayer or over rr, is another.
 */
#ifndef PV_TIMELINE_TIMELINE_H
#define PV_TIMELINE_TIMELINE_H

#include "base/probe.h"
#include "target/target.h"

enum pv_direction {
	PV_FORWARD,
	PV_BACKWARD
};

enum pv_stop_reason {
	PV_STOP_PROBE,
	PV_STOP_STEP,
	PV_STOP_SIGNAL,	     /* the thread is about to receive `signal` */
	PV_STOP_INTERRUPTED, /* only for a run with `interruptible` */
	PV_STOP_EDGE	     /* the start or the end of the recording */
};

struct pv_stop {
	enum pv_stop_reason reason;
	size_t probe; /* its index in the run; a data probe wins over a code probe */
	struct pv_thread thread;
	/* For a data probe, its first word (or fewer bytes) before and after, in forward time. */
	uint64_t before, after;
	int signal;
};

/*
 * A code probe stops before its instruction, in either direction, and never where the run began.
 * A data probe stops after the access going forward, and before it going backward.
 */
struct pv_run {
	enum pv_direction direction;
	const struct pv_probe *probes;
	size_t probe_count;
	/*
	 * Says whether a hit counts. Going backward it may be asked about hits in any order, or
	 * more than once. The target is at the hit, on either side of an access. May be NULL.
	 * Where steps are cheap, it may also take a mark of the hit.
	 */
	bool (*accept)(void *context, const struct pv_stop *hit);
	void *context;
	/* If not 0, also stop once this thread has moved by one instruction. */
	int64_t step_thread;
	/* Stop before signal N is delivered if bit N-1 is set. */
	uint64_t signals;
	/* Going backward, a data probe may stop just after the access, if that is cheaper. */
	bool either_side;
	/* A cancel is PV_STOP_INTERRUPTED, somewhere along the way, rather than an error. */
	bool interruptible;
	/* Part of a sweep forward, which will come back to no moment on its way. */
	bool is_sweep;
	/* It will be back where it started, so that moment is worth keeping at hand. */
	bool comes_back;
};

/* A moment to come back to. Each timeline has its own kind. */
struct pv_mark;
struct pv_timeline;

struct pv_clock {
	uint64_t event;	  /* a coarse count, which never goes down as the program runs */
	uint64_t time_ns; /* since the recording began */
};

struct pv_time_sampler;
struct pv_call_counter;

/* After an error the position is unknown until the next `seek`. `seek` ignores a cancel. */
struct pv_timeline_ops {
	struct pv_error *(*run)(struct pv_timeline *timeline, const struct pv_run *run,
				struct pv_stop *stop);
	struct pv_error *(*mark)(struct pv_timeline *timeline, struct pv_mark **mark);
	struct pv_error *(*seek)(struct pv_timeline *timeline, struct pv_mark *mark);
	void (*release)(struct pv_timeline *timeline, struct pv_mark *mark);
	/* NULL where the timeline belongs to a front end. */
	void (*destroy)(struct pv_timeline *timeline);
	/* These two come only with `cheap_steps`. The second goes to where that count begins. */
	struct pv_error *(*clock)(struct pv_timeline *timeline, struct pv_clock *clock);
	struct pv_error *(*seek_event)(struct pv_timeline *timeline, uint64_t event);
	/* These two are in measure.h, and may be NULL. Neither moves the timeline. */
	struct pv_error *(*sample_time)(struct pv_timeline *timeline,
					struct pv_time_sampler *sampler);
	struct pv_error *(*count_calls)(struct pv_timeline *timeline,
					struct pv_call_counter *counter);
};

/* The first member of each kind of timeline. */
struct pv_timeline {
	const struct pv_timeline_ops *ops;
	const char *name;	  /* "direct" or "gdb" */
	struct pv_target *target; /* the program, wherever the timeline now stands */
	unsigned watch_words;	  /* how many aligned words its data probes can cover at once */
	bool cheap_steps;	  /* a few hundred single steps cost less than one run backward */
};

#endif
