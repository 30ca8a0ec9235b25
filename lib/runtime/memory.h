/*
 * A cache of a stopped target's memory. It reads single pages for a small question, and ever
 * larger pieces during a walk, since a read through a debugger is slow however small it is.
 * What the target can lend, as a core can, is not copied at all.
 */
#ifndef PV_RUNTIME_MEMORY_H
#define PV_RUNTIME_MEMORY_H

#include "base/map.h"
#include "target/target.h"

#define PV_WINDOW_SIZE ((uint64_t)1 << 20)

struct pv_window {
	const uint64_t *words; /* borrowed, or else `copy` */
	bool filled[PV_WINDOW_SIZE / PV_PAGE_SIZE];
	struct pv_window *next_spare;
	bool ragged; /* some of it is not mapped, so it is read by the page */
	uint64_t copy[];
};

/* Starts as {target}. */
struct pv_memory {
	struct pv_target *target;
	struct pv_map windows; /* by address / PV_WINDOW_SIZE */
	uint64_t reads;
	/* A replay may stop a million times, and fresh pages are dear. */
	struct pv_window *spare;
	unsigned spare_count;
	/*
	 * The first failure that was more than missing memory, such as an interrupted debugger.
	 * Nothing new is read until the owner has taken it.
	 */
	struct pv_error *failure;
};

/* Forgets everything; the cache may then be used again. */
void pv_memory_clear(struct pv_memory *memory);
void pv_memory_deinit(struct pv_memory *memory);
/* Keeps `error` as the failure, unless there is one already. */
void pv_memory_fail(struct pv_memory *memory, struct pv_error *error);
/* The slow half of `pv_memory_at`. */
const uint64_t *pv_memory_fill(struct pv_memory *memory, pv_addr address);

/* The aligned word that holds `address`, and the rest of its page; or NULL. It lasts until the
 * cache is cleared. */
static inline const uint64_t *pv_memory_at(struct pv_memory *memory, pv_addr address)
{
	const struct pv_window *window = pv_map_get(&memory->windows, address / PV_WINDOW_SIZE);
	uint64_t offset = address % PV_WINDOW_SIZE;
	if (window && window->filled[offset / PV_PAGE_SIZE])
		return &window->words[offset / 8];
	return pv_memory_fill(memory, address);
}

/* These two give 0 for memory that cannot be read. A field may not span two words. */
static inline uint64_t pv_memory_word(struct pv_memory *memory, pv_addr address)
{
	const uint64_t *word = pv_memory_at(memory, address);
	return word ? *word : 0;
}

static inline uint32_t pv_memory_field(struct pv_memory *memory, pv_addr address, unsigned size)
{
	return pv_memory_word(memory, address) >> address % 8 * 8 & ((UINT64_C(1) << size * 8) - 1);
}

/* Returns how many of the bytes could be read. */
size_t pv_memory_read(struct pv_memory *memory, pv_addr address, void *buffer, size_t size);

#endif
