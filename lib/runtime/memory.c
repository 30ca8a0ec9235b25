#include "runtime/memory.h"

#include <string.h>

#define MOST_SPARE 16

static void put_by(struct pv_memory *memory, struct pv_window *window)
{
	if (window->words != window->copy || memory->spare_count == MOST_SPARE) {
		free(window);
		return;
	}
	window->next_spare = memory->spare;
	memory->spare = window;
	memory->spare_count++;
}

static struct pv_window *new_window(struct pv_memory *memory, bool is_lent)
{
	struct pv_window *window = memory->spare;
	if (is_lent || !window)
		return malloc(sizeof(*window) + (is_lent ? 0 : PV_WINDOW_SIZE));
	memory->spare = window->next_spare;
	memory->spare_count--;
	return window;
}

void pv_memory_clear(struct pv_memory *memory)
{
	for (size_t i = 0; i < memory->windows.capacity; i++)
		if (memory->windows.entries[i].value)
			put_by(memory, memory->windows.entries[i].value);
	pv_map_deinit(&memory->windows, NULL);
	pv_error_free(memory->failure);
	memory->failure = NULL;
	memory->reads = 0;
}

void pv_memory_deinit(struct pv_memory *memory)
{
	pv_memory_clear(memory);
	while (memory->spare)
		free(new_window(memory, false));
}

void pv_memory_fail(struct pv_memory *memory, struct pv_error *error)
{
	if (memory->failure)
		pv_error_free(error);
	else
		memory->failure = error;
}

/*
 * Reads the missing pages around `address`, within its aligned piece of `size` bytes. Those that
 * are there already may be in use, and a read that fails may spoil its buffer.
 */
static bool read_piece(struct pv_memory *memory, struct pv_window *window, pv_addr address,
		       uint64_t size)
{
	size_t pages = size / PV_PAGE_SIZE, first = address % PV_WINDOW_SIZE / PV_PAGE_SIZE;
	size_t end = first + 1;
	while (first % pages && !window->filled[first - 1])
		first--;
	while (end % pages && !window->filled[end])
		end++;
	uint64_t offset = first * PV_PAGE_SIZE;
	pv_addr start = address - address % PV_WINDOW_SIZE + offset;
	struct pv_error *error = pv_target_read(memory->target, start, &window->copy[offset / 8],
						(end - first) * PV_PAGE_SIZE);
	memset(&window->filled[first], !error, end - first);
	if (error && error->code != PV_ERR_FAULT) {
		pv_memory_fail(memory, error);
		return false;
	}
	return pv_succeeded(error);
}

static uint64_t piece_size(const struct pv_memory *memory)
{
	if (memory->reads < 64)
		return PV_PAGE_SIZE;
	return memory->reads < 256 ? PV_WINDOW_SIZE / 16 : PV_WINDOW_SIZE / 4;
}

/* A window opens with one page, so that wild pointers leave nothing behind. */
static struct pv_window *open_window(struct pv_memory *memory, pv_addr address)
{
	struct pv_target *target = memory->target;
	pv_addr start = address - address % PV_WINDOW_SIZE;
	const uint64_t *lent =
		target->ops->borrow ? target->ops->borrow(target, start, PV_WINDOW_SIZE) : NULL;
	struct pv_window *window = new_window(memory, lent);
	if (!window) {
		pv_memory_fail(memory, pv_error_no_memory());
		return NULL;
	}
	*window = (struct pv_window){.words = lent ? lent : window->copy};
	memset(window->filled, lent != NULL, sizeof(window->filled));
	if (lent || read_piece(memory, window, address, PV_PAGE_SIZE)) {
		if (pv_map_put(&memory->windows, address / PV_WINDOW_SIZE, window))
			return window;
		pv_memory_fail(memory, pv_error_no_memory());
	}
	free(window);
	return NULL;
}

static bool extend_window(struct pv_memory *memory, struct pv_window *window, pv_addr address)
{
	uint64_t size = piece_size(memory);
	if (!window->ragged && size > PV_PAGE_SIZE) {
		if (read_piece(memory, window, address, size))
			return true;
		window->ragged = true;
	}
	return !memory->failure && read_piece(memory, window, address, PV_PAGE_SIZE);
}

const uint64_t *pv_memory_fill(struct pv_memory *memory, pv_addr address)
{
	if (memory->failure || address < PV_PAGE_SIZE)
		return NULL;
	memory->reads++;
	struct pv_window *window = pv_map_get(&memory->windows, address / PV_WINDOW_SIZE);
	if (!window)
		window = open_window(memory, address);
	else if (!extend_window(memory, window, address))
		return NULL;
	return window ? &window->words[address % PV_WINDOW_SIZE / 8] : NULL;
}

size_t pv_memory_read(struct pv_memory *memory, pv_addr address, void *buffer, size_t size)
{
	size_t done = 0;
	while (done < size) {
		pv_addr at = address + done;
		const char *word = (const char *)pv_memory_at(memory, at);
		if (!word)
			break;
		size_t length = PV_MIN(size - done, PV_PAGE_SIZE - at % PV_PAGE_SIZE);
		memcpy((char *)buffer + done, word + at % 8, length);
		done += length;
	}
	return done;
}
