#include "runtime/memory.h"

#include <string.h>

void pv_memory_clear(struct pv_memory *memory)
{
	pv_map_deinit(&memory->windows, free);
	pv_error_free(memory->failure);
	*memory = (struct pv_memory){.target = memory->target};
}

void pv_memory_fail(struct pv_memory *memory, struct pv_error *error)
{
	if (memory->failure)
		pv_error_free(error);
	else
		memory->failure = error;
}

/* Reads the aligned piece of `size` bytes that holds `address`. */
static bool read_piece(struct pv_memory *memory, struct pv_window *window, pv_addr address,
		       uint64_t size)
{
	pv_addr start = address & ~(size - 1);
	uint64_t offset = start % PV_WINDOW_SIZE;
	bool *filled = &window->filled[offset / PV_PAGE_SIZE];
	struct pv_error *error =
		pv_target_read(memory->target, start, &window->words[offset / 8], size);
	/* A read that fails may have spoiled pages that were there before. */
	memset(filled, !error, size / PV_PAGE_SIZE);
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
	struct pv_window *window = malloc(sizeof(*window));
	if (!window) {
		pv_memory_fail(memory, pv_error_no_memory());
		return NULL;
	}
	memset(window->filled, 0, sizeof(window->filled));
	window->ragged = false;
	if (read_piece(memory, window, address, PV_PAGE_SIZE)) {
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
