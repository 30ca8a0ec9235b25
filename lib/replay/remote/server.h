/* The remote server's state, and the functions that answer each kind of packet. */
#ifndef PV_REPLAY_REMOTE_SERVER_H
#define PV_REPLAY_REMOTE_SERVER_H

#include "replay/play/replay.h"
#include "replay/remote/link.h"
#include "replay/remote/remote.h"

/* As the Z packets number them. */
enum pv_breakpoint_type {
	PV_BREAK_SOFTWARE,
	PV_BREAK_HARDWARE,
	PV_WATCH_WRITE,
	PV_WATCH_READ,
	PV_WATCH_ACCESS
};

struct pv_breakpoint {
	enum pv_breakpoint_type type;
	struct pv_probe probe;
	/* Agent expressions, each after its length as a uint64_t. A hit counts if any is true. */
	struct pv_text conditions;
};

struct pv_checkpoint {
	uint64_t number, event;
	char *where;
	struct pv_mark *mark;
	PV_VEC(int64_t) threads; /* only of a query's checkpoint */
};

struct pv_remote {
	struct pv_link link;
	struct pv_remote_handler handler;
	struct pv_timeline *timeline;
	struct pv_mark *start; /* where `run` goes */

	int64_t read_thread; /* whose registers GDB reads */
	int64_t step_thread; /* which `bs` steps: the last that stopped, or that GDB named */
	bool step_alone;     /* GDB takes the other threads to be held, in `bs` and `bc` */
	uint64_t passed_signals;

	bool running;
	bool at_end;	/* the last stop was at the end of the recording */
	bool gone;	/* GDB has been told that the process is no more */
	bool restarted; /* the next resume only reports where the timeline stands */
	bool reply_due;

	PV_VEC(struct pv_breakpoint) breakpoints;
	PV_VEC(struct pv_checkpoint) checkpoints;
	uint64_t user_checkpoints, query_checkpoints; /* how many have been made */
};

/* `args` is what follows the packet's name. An empty reply means "not supported". */
typedef void pv_packet_handler(struct pv_remote *remote, const char *args, struct pv_text *reply);

/* server.c */
void pv_remote_reply_ok(struct pv_text *reply, bool ok);
/* Whether there was no error. One that is more than missing memory is shown to the user. */
bool pv_remote_could_read(struct pv_remote *remote, struct pv_error *error);
/* Shows the error to the user, frees it, and replies with a failure. */
void pv_remote_refuse(struct pv_remote *remote, struct pv_error *error, struct pv_text *reply);

/* inspect.c */
pv_packet_handler pv_remote_read_registers, pv_remote_read_register, pv_remote_write_register,
	pv_remote_read_memory, pv_remote_write_memory, pv_remote_transfer;

/* threads.c */
pv_packet_handler pv_remote_list_threads, pv_remote_current_thread, pv_remote_thread_alive,
	pv_remote_set_read_thread, pv_remote_set_step_thread;
/* NULL if there is none at this moment. 0 names the timeline's current thread. */
const struct pv_thread *pv_remote_thread(struct pv_remote *remote, int64_t id);
void pv_remote_thread_id(struct pv_remote *remote, int64_t id, struct pv_text *out);

/* breakpoints.c */
pv_packet_handler pv_remote_insert, pv_remote_remove;
void pv_remote_clear_breakpoints(struct pv_remote *remote);
/* A condition that cannot be evaluated holds, so that GDB stops and says what is wrong with it. */
bool pv_remote_condition_holds(struct pv_remote *remote, const struct pv_stop *hit);

/* resume.c */
pv_packet_handler pv_remote_resume, pv_remote_continue, pv_remote_step, pv_remote_continue_back,
	pv_remote_step_back, pv_remote_pass_signals, pv_remote_stop_reason;

/* checkpoints.c */
pv_packet_handler pv_remote_rr_command, pv_remote_restart;
void pv_remote_clear_checkpoints(struct pv_remote *remote);

#endif
