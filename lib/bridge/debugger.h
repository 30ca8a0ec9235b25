/* The bridge's state: GDB as a target, as a timeline, and as the client of our own server. */
#ifndef PV_BRIDGE_DEBUGGER_H
#define PV_BRIDGE_DEBUGGER_H

#include "bridge/bridge.h"
#include "query/query.h"
#include "session/results.h"
#include "target/core_file.h"

struct pv_gdb_target {
	struct pv_target base;
	struct pv_bridge *bridge;
	PV_VEC(struct pv_thread) threads;
	PV_VEC(struct pv_image) images; /* which own their strings */
	uint64_t threads_epoch, images_epoch;
	struct pv_core_file *core; /* the file that GDB is reading, or NULL */
};

enum pv_rr_dialect {
	PV_RR_UNKNOWN,
	PV_RR_NAMED_COMMANDS, /* rr 5.8 and later */
	PV_RR_HEX_COMMANDS
};

struct pv_gdb_timeline {
	struct pv_timeline base;
	struct pv_bridge *bridge;
	enum pv_rr_dialect dialect;
	bool returning; /* a run is part of a seek, which ignores a cancel */
	bool at_end;	/* one more run forward would end the process */
};

struct pv_bridge {
	struct pv_debugger debugger;
	enum pv_debuggee debuggee;
	struct pv_error *failure; /* of the last callback */
	struct pv_progress progress;
	struct pv_gdb_target target;
	struct pv_gdb_timeline timeline;
	struct pv_session *session;
	struct pv_results results; /* unless our own server keeps them */
	struct pv_reply reply;
};

/* bridge.c: a callback's result as an error. */
struct pv_error *pv_bridge_result(struct pv_bridge *bridge, bool succeeded);

/* Starts `bridge->session` if there is none. Only with `expressions` does it ask GDB for values. */
struct pv_error *pv_bridge_open_session(struct pv_bridge *bridge, bool expressions);
/* Before and after each query or errand. The second frees `error`, which may be NULL. */
struct pv_error *pv_bridge_begin(struct pv_bridge *bridge);
struct pv_bridge_reply pv_bridge_end(struct pv_bridge *bridge, struct pv_error *error, bool json,
				     bool moves);

/* target.c */
void pv_gdb_target_init(struct pv_gdb_target *target, struct pv_bridge *bridge);
void pv_gdb_target_deinit(struct pv_gdb_target *target);
/* Moves the epoch on if the threads are not as they were: GDB has no event for some changes. */
struct pv_error *pv_gdb_target_refresh(struct pv_gdb_target *target);

/* timeline.c */
void pv_gdb_timeline_init(struct pv_gdb_timeline *timeline, struct pv_bridge *bridge);

/* checkpoints.c */
struct pv_error *pv_gdb_mark(struct pv_timeline *base, struct pv_mark **mark);
struct pv_error *pv_gdb_seek(struct pv_timeline *base, struct pv_mark *mark);
void pv_gdb_release(struct pv_timeline *base, struct pv_mark *mark);
int64_t pv_gdb_event(struct pv_timeline *base);
struct pv_error *pv_gdb_time(struct pv_timeline *base, uint64_t *time_ns);
/* After the server has moved behind GDB's back, has GDB find out where to. */
struct pv_error *pv_gdb_catch_up(struct pv_bridge *bridge);

/* client.c: has our own server answer the query, into `bridge->reply`. */
struct pv_error *pv_bridge_forward(struct pv_bridge *bridge, int argc, const char *const *argv);

#endif
