/*
 * Where calls are counted. A function's entry counts every arrival, by its return address. After a
 * tail call that address is some other function's, so each jump that may be one leaves a note
 * first.
 */
#ifndef PV_REPLAY_PLAY_HOOKS_H
#define PV_REPLAY_PLAY_HOOKS_H

#include "replay/play/code_map.h"
#include "timeline/measure.h"

/* Hooks at one address run in this order. */
enum pv_hook_kind {
	PV_HOOK_ENTRY,
	PV_HOOK_GO_BETWEEN, /* an entry that also remembers its caller, for the last two kinds */
	PV_HOOK_COUNT,	    /* counts, with no caller */
	PV_HOOK_JUMP,
	PV_HOOK_PASSING_JUMP,
	PV_HOOK_PASSING_CALL,
	PV_HOOK_KINDS
};

#define PV_NOT_COUNTED SIZE_MAX

struct pv_hook {
	pv_addr address;
	enum pv_hook_kind kind;
	size_t function; /* that it counts for, or PV_NOT_COUNTED */
	bool is_loop;
	struct pv_step step; /* of a transfer; its `target` is the function beyond any PLT */
	bool is_placed;	     /* in a detour, and so needs no trap */
};

struct pv_hooks {
	PV_VEC(struct pv_hook) all; /* in order of address */
	PV_VEC(struct pv_code_map) maps;
	pv_addr_vec go_betweens; /* in order */
};

/* `hooks` starts as {0}, and needs its deinit even after a failure. */
struct pv_error *pv_hooks_choose(struct pv_hooks *hooks, struct pv_target *target,
				 const struct pv_call_counter *counter);
void pv_hooks_deinit(struct pv_hooks *hooks);
/* The index of the first that is not before the address. */
size_t pv_hooks_from(const struct pv_hooks *hooks, pv_addr address);
/* Whether the call before a return address could have come straight to the function. */
bool pv_hooks_explain(const struct pv_hooks *hooks, struct pv_target *target,
		      struct pv_symbols *symbols, pv_addr return_address, pv_addr function);

#endif
