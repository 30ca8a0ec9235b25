#include "runtime/ghc/layout.h"

#include <string.h>

#define PROFILING_BYTES 16

/* clang-format off */
#define ALIKE \
	.generation = {.size = 232, .large_objects = 32, .threads = 104, .weak_pointers = 112, \
		       .next = 120, .collections = 128, .mark = 140, .old_blocks = 152, \
		       .old_threads = 216, .old_weak_pointers = 224}, \
	.registers = {.current_tso = 872, .current_nursery = 888}, \
	.trec_entry_size = 24
#define TSO_ALIKE .link = 8, .global_link = 16, .stack = 24, .what_next = 32
#define STATS_ALIKE \
	.collections = 0, .allocated = 8, .max_live = 16, .max_heap = 48, .copied = 64, \
	.start_time = 96, .mutator_time = 112, .collector_time = 128, .total_time = 144, \
	.last_generation = 160, .last_allocated = 168, .live_bytes = 176, .last_large = 184, \
	.last_compact = 192, .last_heap = 208, .last_copied = 216
#define CAPABILITY_ALIKE \
	.size = 1280, .registers = 24, .number = 944, .in_haskell = 960, .run_queue = 976, \
	.saved_mut_lists = 1024

/* Of the plain flavour, but for the inbox. */
static const struct pv_ghc_layout plain[PV_GHC_SERIES_COUNT] = {
	{PV_GHC_9_0, "9.0.2", ALIKE, .closure_types = GHC_CONTINUATION,
	 .tso = {TSO_ALIKE, .size = 120, .why_blocked = 34, .block_info = 40, .id = 48,
		 .capability = 72, .trec = 80, .blocked_exceptions = 88, .blocking_queues = 96},
	 .flags = {.size = 440, .statistics = 8, .nonmoving = 72, .generations = 76,
		   .signal_handlers = 200},
	 .stats = {STATS_ALIKE, .size = 400, .last_time = 248},
	 .capability = {CAPABILITY_ALIKE, .pinned_block = 1144, .weak_pointers = 1160,
			.inbox = 1272}},
	{PV_GHC_9_6, "9.6.6", ALIKE, .closure_types = GHC_N_CLOSURE_TYPES,
	 .tso = {TSO_ALIKE, .size = 128, .why_blocked = 34, .block_info = 40, .id = 48,
		 .capability = 72, .trec = 80, .label = 88, .blocked_exceptions = 96,
		 .blocking_queues = 104},
	 .flags = {.size = 472, .statistics = 8, .nonmoving = 80, .generations = 84,
		   .signal_handlers = 208},
	 .stats = {STATS_ALIKE, .size = 376, .last_time = 256},
	 .capability = {CAPABILITY_ALIKE, .pinned_block = 1152, .weak_pointers = 1176,
			.inbox = 1288, .in_array = true}},
	{PV_GHC_9_10, "9.10.3", ALIKE, .closure_types = GHC_N_CLOSURE_TYPES,
	 .tso = {TSO_ALIKE, .size = 136, .why_blocked = 40, .block_info = 48, .id = 56,
		 .capability = 80, .trec = 88, .label = 96, .blocked_exceptions = 104,
		 .blocking_queues = 112},
	 .flags = {.size = 496, .statistics = 8, .nonmoving = 80, .dense_classes = 82,
		   .generations = 84, .signal_handlers = 216},
	 .stats = {STATS_ALIKE, .size = 376, .last_time = 256},
	 .capability = {CAPABILITY_ALIKE, .pinned_block = 1152, .weak_pointers = 1176,
			.inbox = 1288}},
};
/* clang-format on */

bool pv_ghc_series(const char *version, enum pv_ghc_series *series)
{
	for (*series = 0; *series < PV_GHC_SERIES_COUNT; ++*series) {
		const char *known = plain[*series].version;
		size_t length = strrchr(known, '.') - known;
		if (!strncmp(version, known, length) &&
		    (!version[length] || version[length] == '.'))
			return true;
	}
	return false;
}

/* A generation gains a lock, which in some builds also counts its spins. */
static void add_threading(struct pv_ghc_layout *layout)
{
	uint64_t lock = layout->series == PV_GHC_9_0 || layout->flavour.debug ? 152 : 136;
	layout->generation.size += lock;
	layout->generation.old_blocks += lock;
	layout->generation.old_threads += lock;
	layout->generation.old_weak_pointers += lock;
	layout->generation.mark = layout->generation.old_blocks - GHC_WORD;
	layout->trec_entry_size += GHC_WORD;
	layout->capability.size = 1408;
}

/* A thread also gains a word at its end. */
static void add_profiling(struct pv_ghc_layout *layout)
{
	__auto_type tso = &layout->tso;
	uint64_t *moved[] = {&tso->size,	   &tso->link,	    &tso->global_link,
			     &tso->stack,	   &tso->what_next, &tso->why_blocked,
			     &tso->block_info,	   &tso->id,	    &tso->capability,
			     &tso->trec,	   &tso->label,	    &tso->blocked_exceptions,
			     &tso->blocking_queues};
	layout->profiling = PROFILING_BYTES;
	for (size_t i = 0; i < PV_COUNT(moved); i++)
		*moved[i] += *moved[i] ? PROFILING_BYTES : 0;
	tso->size += GHC_WORD;
}

struct pv_ghc_layout pv_ghc_layout(enum pv_ghc_series series, struct pv_ghc_flavour flavour)
{
	struct pv_ghc_layout layout = plain[series];
	layout.flavour = flavour;
	if (flavour.threaded)
		add_threading(&layout);
	else
		layout.capability.inbox = 0;
	if (flavour.profiled)
		add_profiling(&layout);
	return layout;
}
