#include "runtime/ghc/detect.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "runtime/ghc/backtrace.h"
#include "runtime/ghc/contents.h"
#include "runtime/ghc/edges.h"
#include "runtime/ghc/fields.h"
#include "runtime/ghc/figures.h"
#include "runtime/ghc/functions.h"
#include "runtime/ghc/history.h"
#include "runtime/ghc/holder.h"
#include "runtime/ghc/locate.h"
#include "runtime/ghc/lookahead.h"
#include "runtime/ghc/outline.h"
#include "runtime/ghc/place.h"
#include "runtime/ghc/preview.h"
#include "runtime/ghc/roots.h"
#include "runtime/ghc/state.h"
#include "runtime/ghc/turnover.h"
#include "runtime/ghc/types.h"
#include "runtime/ghc/usage.h"

#define VERSION_MAX 24
#define VERSION_REACH 64

static void destroy(struct pv_runtime *runtime)
{
	struct pv_ghc *ghc = (struct pv_ghc *)runtime;
	pv_ghc_forget(ghc);
	pv_memory_deinit(&ghc->memory);
	pv_vec_each(info, &ghc->types)
		free(*info);
	pv_vec_deinit(&ghc->types);
	pv_map_deinit(&ghc->infos, NULL);
	pv_map_deinit(&ghc->line_names, NULL);
	pv_map_deinit(&ghc->places, free);
	pv_map_deinit(&ghc->return_places, free);
	pv_map_deinit(&ghc->tail_calls, free);
	pv_map_deinit(&ghc->procedures, free);
	pv_map_deinit(&ghc->lookaheads, pv_ghc_lookahead_free);
	pv_pool_deinit(&ghc->strings);
	free(ghc);
}

static struct pv_error *object_at(struct pv_runtime *runtime, pv_addr address,
				  struct pv_object *object)
{
	struct pv_ghc *ghc = pv_ghc_enter(runtime);
	return pv_ghc_leave(ghc, pv_ghc_object(ghc, address, object));
}

static void place_of(struct pv_runtime *runtime, pv_addr pc, struct pv_place *place)
{
	pv_ghc_place((struct pv_ghc *)runtime, pc, place);
}

static const struct pv_runtime_ops ops = {
	.destroy = destroy,
	.phase = pv_ghc_phase,
	.object_at = object_at,
	.type_name = pv_ghc_type_name,
	.holder = pv_ghc_holder,
	.place = place_of,
	.stack = pv_ghc_backtrace,
	.milestone = pv_ghc_milestone,
	.collections = pv_ghc_collections,
	.last_collection = pv_ghc_last_collection,
	.totals = pv_ghc_totals,
	.limits = pv_ghc_limits,
	.find_function = pv_ghc_find_function,
	.starts = pv_ghc_starts,
	.scan = pv_ghc_scan,
	.outline = pv_ghc_outline,
	.locate = pv_ghc_locate,
	.usage = pv_ghc_usage,
	.enclosure = pv_ghc_enclosure,
	.root_kind = pv_ghc_root_kind,
	.name_root = pv_ghc_name_root,
	.name_field = pv_ghc_name_field,
	.field_role = pv_ghc_field_role,
	.name_object = pv_ghc_name_object,
	.scalars = pv_ghc_scalars,
	.preview = pv_ghc_preview,
	.representation = pv_ghc_representation,
	.type_place = pv_ghc_type_place,
	.match_type = pv_ghc_match_type,
	.has_type = pv_ghc_has_type,
	.contents = &pv_ghc_contents,
	.history = &pv_ghc_history,
	.turnover = &pv_ghc_turnover,
};

static bool has_symbol(struct pv_symbols *symbols, const char *name)
{
	struct pv_symbol symbol;
	return pv_symbols_find(symbols, name, &symbol);
}

/* Copies out the first whole string in the range that is like "9.0.2". */
static bool version_within(const char *at, const char *end, char version[VERSION_MAX])
{
	for (at++; at < end; at++) {
		size_t length = strnlen(at, end - at);
		if (at[-1] || at + length == end || length >= VERSION_MAX ||
		    !isdigit((unsigned char)*at) || strspn(at, "0123456789.") != length ||
		    strchr(at, '.') == strrchr(at, '.'))
			continue;
		memcpy(version, at, length + 1);
		return true;
	}
	return false;
}

/* The runtime system's messages name the version, even in a stripped program. */
static bool find_version(struct pv_symbols *symbols, char version[VERSION_MAX])
{
	static const char *const markers[] = {"(GHC version %s for %s)", "GHC RTS"};
	const void *section;
	size_t size;
	if (!pv_symbols_program_section(symbols, ".rodata", &section, &size))
		return false;
	const char *bytes = section;
	for (size_t i = 0; i < PV_COUNT(markers); i++) {
		const char *marker = memmem(bytes, size, markers[i], strlen(markers[i]));
		size_t offset = marker ? (size_t)(marker - bytes) : 0;
		if (marker && version_within(marker - PV_MIN(offset, VERSION_REACH),
					     bytes + PV_MIN(size, offset + VERSION_REACH), version))
			return true;
	}
	return false;
}

static bool links_dynamically(struct pv_symbols *symbols)
{
	const void *names;
	size_t size;
	return pv_symbols_program_section(symbols, ".dynstr", &names, &size) &&
	       memmem(names, size, "libHSrts", strlen("libHSrts"));
}

/* `size` is what the symbol's size must be, or 0. */
static struct pv_error *require(struct pv_ghc *ghc, const char *name, uint64_t size,
				pv_addr *address)
{
	struct pv_symbol symbol;
	if (!pv_symbols_find(ghc->runtime.symbols, name, &symbol))
		return pv_error(
			PV_ERR_UNSUPPORTED,
			"This %s program has been stripped: its runtime system has no symbol "
			"%s. Use a build that is not stripped (for Cabal, "
			"--disable-executable-stripping; for Stack, --no-strip).",
			ghc->runtime.name, name);
	if (size && symbol.size != size)
		return pv_error(PV_ERR_UNSUPPORTED,
				"This build of %s is not laid out as expected: %s has %" PRIu64
				" bytes, not %" PRIu64 ". Use a stock build of GHC.",
				ghc->runtime.name, name, symbol.size, size);
	*address = symbol.address;
	return NULL;
}

static struct pv_error *find_symbols(struct pv_ghc *ghc)
{
	struct pv_ghc_addresses *at = &ghc->at;
	const struct {
		const char *name;
		uint64_t size;
		pv_addr *address;
	} needed[] = {
		{"GarbageCollect", 0, &ghc->collector.address},
		{"RtsFlags", ghc->layout->flags.size, &at->flags},
		{"stats", ghc->layout->stats.size, &at->stats},
		{"MainCapability", ghc->layout->capability.size, &at->main_capability},
		{"capabilities", 8, &at->capabilities},
		{"n_capabilities", 4, &at->capability_count},
		{"generations", 8, &at->generations},
		{"nurseries", 8, &at->nurseries},
		{"n_nurseries", 4, &at->nursery_count},
		{"next_nursery", 0, &at->next_nursery},
		{"mblock_address_space", 0, &at->address_space},
		{"mblock_high_watermark", 8, &at->high_watermark},
		{"stable_ptr_table", 8, &at->stable_pointers},
		{"SPT_size", 4, &at->stable_pointer_count},
		{"dyn_caf_list", 8, &at->kept_cafs},
		{"revertible_caf_list", 8, &at->revertible_cafs},
		{"rts_shutdown", 1, &at->shut_down},
		{"gc_running_threads", 8, &at->collecting_threads},
		{"stg_arg_bitmaps", 0, &at->argument_bitmaps},
		{"stg_ARR_WORDS_info", 0, &at->byte_array_info},
		{"stg_DEAD_WEAK_info", 0, &at->dead_weak_info},
		{"stg_NO_FINALIZER_closure", 0, &at->no_finalizer},
		{"ghczmprim_GHCziTypes_ZC_con_info", 0, &at->last_library_code},
		{"_start", 0, &at->entry_point},
	};
	for (size_t i = 0; i < PV_COUNT(needed); i++)
		PV_TRY(require(ghc, needed[i].name, needed[i].size, needed[i].address));
	pv_symbols_find(ghc->runtime.symbols, "GarbageCollect", &ghc->collector);
	return NULL;
}

static struct pv_error *create(struct pv_target *target, struct pv_symbols *symbols,
			       const struct pv_ghc_layout *layout, struct pv_runtime **runtime)
{
	struct pv_ghc *ghc = calloc(1, sizeof(*ghc));
	if (!ghc)
		return pv_error_no_memory();
	ghc->runtime = (struct pv_runtime){.ops = &ops, .target = target, .symbols = symbols};
	ghc->layout = layout;
	ghc->memory.target = target;
	ghc->runtime.name = pv_ghc_string(ghc, "GHC %s%s", layout->version,
					  layout->threaded ? " -threaded" : "");
	if (!pv_symbols_program_has_dwarf(symbols))
		ghc->runtime.no_lines_advice =
			"The program was built without -g, so places have only what its symbols "
			"show. "
			"`ghc -g` adds files, lines and the names of unexported functions.";
	struct pv_error *error = pv_ghc_leave(ghc, find_symbols(ghc));
	if (error)
		destroy(&ghc->runtime);
	else
		*runtime = &ghc->runtime;
	return error;
}

struct pv_error *pv_ghc_detect(struct pv_target *target, struct pv_symbols *symbols,
			       struct pv_runtime **runtime)
{
	char version[VERSION_MAX] = "of an unknown version";
	if (links_dynamically(symbols))
		return pv_error(
			PV_ERR_UNSUPPORTED,
			"This Haskell program links GHC's runtime system dynamically, which "
			"hides the collector's symbols. Build it without -dynamic.");
	if (!find_version(symbols, version) && !has_symbol(symbols, "stg_ARR_WORDS_info"))
		return NULL;
	const struct pv_ghc_layout *layout =
		pv_ghc_layout(version, has_symbol(symbols, "sm_mutex"));
	if (!layout)
		return pv_error(
			PV_ERR_UNSUPPORTED,
			"This program was built by GHC %s, whose heap is not supported. Build "
			"it with GHC 9.0.2.",
			version);
	if (has_symbol(symbols, "CCS_MAIN"))
		return pv_error(PV_ERR_UNSUPPORTED,
				"This program was built with -prof, which changes every object's "
				"layout and is not supported. Build it without -prof.");
	return create(target, symbols, layout, runtime);
}
