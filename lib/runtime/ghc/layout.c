#include "runtime/ghc/layout.h"

#include <string.h>

/* clang-format off */
#define GHC_9_0_2(is_threaded) { \
	.version = "9.0.2", \
	.threaded = (is_threaded), \
	.tso = {.size = 120, .link = 8, .global_link = 16, .stack = 24, .what_next = 32, \
		.why_blocked = 34, .block_info = 40, .id = 48, .trec = 80, \
		.blocked_exceptions = 88, .blocking_queues = 96}, \
	.generation = {.size = (is_threaded) ? 384 : 232, .threads = 104, .weak_pointers = 112, \
		       .collections = 128, .old_blocks = (is_threaded) ? 304 : 152, \
		       .blocks = 8, .large_objects = 32, .mark = (is_threaded) ? 292 : 140, \
		       .old_threads = (is_threaded) ? 368 : 216}, \
	.registers = {.current_tso = 872, .current_nursery = 888}, \
	.flags = {.size = 440, .generations = 76, .nonmoving = 72, .statistics = 8, \
		  .signal_handlers = 200}, \
	.stats = {.size = 400, .collections = 0, .last_generation = 160, .live_bytes = 176, \
		  .allocated = 8, .last_allocated = 168, .last_copied = 216, .copied = 64, \
		  .max_live = 16, .max_heap = 48, .last_large = 184, .last_compact = 192, \
		  .last_heap = 208, .start_time = 96, .mutator_time = 112, \
		  .collector_time = 128, .total_time = 144, .last_time = 248}, \
	.trec_entry_size = (is_threaded) ? 32 : 24, \
	.capability = {.size = (is_threaded) ? 1408 : 1280, .registers = 24, .number = 944, \
		       .in_haskell = 960, .run_queue = 976, \
		       .saved_mut_lists = 1024, .pinned_block = 1144, .weak_pointers = 1160, \
		       .inbox = (is_threaded) ? 1272 : 0}, \
}
/* clang-format on */

static const struct pv_ghc_layout layouts[] = {GHC_9_0_2(false), GHC_9_0_2(true)};

const struct pv_ghc_layout *pv_ghc_layout(const char *version, bool threaded)
{
	for (size_t i = 0; i < PV_COUNT(layouts); i++)
		if (layouts[i].threaded == threaded && strcmp(layouts[i].version, version) == 0)
			return &layouts[i];
	return NULL;
}
