/*
 * A recording is a sequence of events. Each says what the kernel did to the program (its effects),
 * and which thread then ran, up to what. So the replayer needs no knowledge of system calls.
 */
#ifndef PV_REPLAY_FORMAT_EVENT_H
#define PV_REPLAY_FORMAT_EVENT_H

#include "base/regs.h"

/* These values are in saved recordings. */
enum pv_effect_kind {
	PV_EFFECT_WRITE = 1,	   /* `bytes` at `address`, whatever the protection */
	PV_EFFECT_MAP = 2,	   /* a private mapping, replacing what was there */
	PV_EFFECT_UNMAP = 3,	   /* `address`, `size` */
	PV_EFFECT_PROTECT = 4,	   /* `address`, `size`, `protection` */
	PV_EFFECT_DISCARD = 5,	   /* as MADV_DONTNEED */
	PV_EFFECT_REMAP = 6,	   /* as mremap, to `new_address` and `new_size` */
	PV_EFFECT_REGS = 7,	   /* all of `thread`'s registers; its first mention creates it */
	PV_EFFECT_XSTATE = 8,	   /* `thread`'s XSAVE area in `bytes`, as ptrace gives it */
	PV_EFFECT_THREAD_EXIT = 9, /* `thread` is gone */
};

#define PV_NO_FILE UINT32_MAX

struct pv_effect {
	enum pv_effect_kind kind;
	int32_t thread;
	pv_addr address;
	uint64_t size;
	const uint8_t *bytes; /* `size` of them */
	uint32_t protection;  /* PROT_* */
	uint32_t file;	      /* the index of a mapped file, or PV_NO_FILE for zeros */
	uint64_t offset;      /* into the file */
	pv_addr new_address;
	uint64_t new_size;
	struct pv_regs regs;
};

/* These values are in saved recordings. */
enum pv_event_kind {
	/* The thread ran into a `syscall`. `regs` are as it left them, with the number in rax. */
	PV_EVENT_SYSCALL = 1,
	/* It ran until the CPU raised `signal`: a crash, or a trapped rdtsc or cpuid. */
	PV_EVENT_FAULT = 2,
	/* Nothing ran. The thread is about to receive `signal`; the next event's effects do that.
	 */
	PV_EVENT_SIGNAL = 3,
	/* Nothing ran, and nothing follows. Always last, and made by the reader. */
	PV_EVENT_END = 4,
	/* It ran until its general registers, the clues and the checked memory were as recorded. */
	PV_EVENT_PREEMPTED = 5,
};

struct pv_range {
	pv_addr address;
	uint64_t size;
};

#define PV_MOST_CLUES 48

/* A word of memory, and its value when the event ended. */
struct pv_clue {
	pv_addr address;
	uint64_t value;
};

struct pv_event {
	const struct pv_effect *effects; /* applied in order, before the thread runs */
	size_t effect_count;
	enum pv_event_kind kind;
	int32_t thread;
	int32_t signal;
	uint64_t time_ns; /* when the thread stopped, since the recording began */
	struct pv_regs regs;
	/* It had gone round a loop that stores nothing, so only rip and rsp need be as in `regs`.
	 */
	bool was_spinning;
	/* When it stopped, the bytes of these ranges, one after another, had this XXH3-64 hash. */
	const struct pv_range *checked;
	size_t checked_count;
	uint64_t hash;
	const struct pv_clue *clues; /* only of PV_EVENT_PREEMPTED */
	size_t clue_count;
	uint16_t busy_regs; /* a bit for each of rax to r15 that was changing, and so is a clue too
			     */
};

#endif
