/*
 * A stopped program: its memory, threads and ELF files, whether from a process, a core, a replay
 * or a debugger. A target is only ever read.
 */
#ifndef PV_TARGET_TARGET_H
#define PV_TARGET_TARGET_H

#include "symbols/symbols.h"

/* Objects are numbered in 31 bits, and none is under 16 bytes. */
#define PV_LARGEST_HEAP ((uint64_t)32 << 30)

struct pv_thread {
	int64_t id;
	struct pv_regs regs;
};

struct pv_target;

/* Arrays and strings that these hand out belong to the target, and last until it moves. */
struct pv_target_ops {
	/* All of the range, or PV_ERR_FAULT. */
	struct pv_error *(*read)(struct pv_target *target, pv_addr address, void *buffer,
				 size_t size);
	/* The current thread comes first. */
	struct pv_error *(*threads)(struct pv_target *target, const struct pv_thread **threads,
				    size_t *count);
	struct pv_error *(*images)(struct pv_target *target, const struct pv_image **images,
				   size_t *count);
	/* NULL where the target is part of something else, such as a timeline. */
	void (*destroy)(struct pv_target *target);
	/* Optional. All of an aligned range in place and aligned, or NULL if it has to be read. */
	const uint64_t *(*borrow)(struct pv_target *target, pv_addr address, size_t size);
};

/* The first member of each kind of target. */
struct pv_target {
	const struct pv_target_ops *ops;
	/* Goes up whenever the program has moved. A cache keeps the value it was filled at. */
	uint64_t epoch;
	bool is_truncated; /* some of its memory is lost, so any answer is partial */
};

static inline struct pv_error *pv_target_read(struct pv_target *target, pv_addr address,
					      void *buffer, size_t size)
{
	return target->ops->read(target, address, buffer, size);
}

static inline struct pv_error *pv_target_word(struct pv_target *target, pv_addr address,
					      uint64_t *word)
{
	return pv_target_read(target, address, word, sizeof(*word));
}

static inline struct pv_error *pv_target_thread(struct pv_target *target, struct pv_thread *current)
{
	const struct pv_thread *threads;
	size_t count;
	PV_TRY(target->ops->threads(target, &threads, &count));
	if (!count)
		return pv_error(PV_ERR_NO_TARGET, "The program has no threads.");
	*current = threads[0];
	return NULL;
}

static inline struct pv_error *pv_error_fault(pv_addr address)
{
	return pv_error(PV_ERR_FAULT, "The program has no memory at 0x%" PRIx64 ".", address);
}

static inline struct pv_error *pv_error_too_large(uint64_t bytes)
{
	return pv_error(PV_ERR_UNSUPPORTED,
			"The heap spans %" PRIu64
			" GiB, and the largest that Provenance takes is %" PRIu64
			" GiB. Ask at an earlier moment, or run the program on a smaller input.",
			bytes >> 30, PV_LARGEST_HEAP >> 30);
}

static inline void pv_target_destroy(struct pv_target *target)
{
	if (target && target->ops->destroy)
		target->ops->destroy(target);
}

#endif
