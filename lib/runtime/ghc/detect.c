#include "runtime/ghc/detect.h"

#include <string.h>

#include "runtime/ghc/backtrace.h"
#include "runtime/ghc/bare.h"
#include "runtime/ghc/birthmark.h"
#include "runtime/ghc/build.h"
#include "runtime/ghc/contents.h"
#include "runtime/ghc/edges.h"
#include "runtime/ghc/fields.h"
#include "runtime/ghc/figures.h"
#include "runtime/ghc/functions.h"
#include "runtime/ghc/hidden.h"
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

#define SERIES "9.0, 9.6 or 9.10"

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
	.list_functions = pv_ghc_list_functions,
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
	.birthmark = pv_ghc_birthmark,
	.representation = pv_ghc_representation,
	.type_place = pv_ghc_type_place,
	.match_type = pv_ghc_match_type,
	.has_type = pv_ghc_has_type,
	.contents = &pv_ghc_contents,
	.history = &pv_ghc_history,
	.turnover = &pv_ghc_turnover,
};

/* `size` is what the symbol's size must be, or 0. */
static struct pv_error *require(struct pv_ghc *ghc, const char *name, uint64_t size,
				pv_addr *address)
{
	struct pv_symbol symbol;
	if (!pv_symbols_find(ghc->runtime.symbols, name, &symbol))
		return pv_error(
			PV_ERR_UNSUPPORTED,
			"The runtime system of this %s program has no symbol %s, and its code "
			"does not show where that is. Use a stock build of GHC %s, with its "
			"symbols.",
			ghc->runtime.name, name, ghc->layout->version);
	if (size && symbol.size != size)
		return pv_error(PV_ERR_UNSUPPORTED,
				"This build of %s is not laid out as GHC %s is: %s has %" PRIu64
				" bytes, not %" PRIu64 ". Use a stock build of that version.",
				ghc->runtime.name, ghc->layout->version, name, symbol.size, size);
	*address = symbol.address;
	return NULL;
}

static struct pv_error *find_symbols(struct pv_ghc *ghc)
{
	struct pv_symbols *symbols = ghc->runtime.symbols;
	struct pv_ghc_addresses *at = &ghc->at;
	const struct {
		const char *name;
		uint64_t size;
		pv_addr *address;
	} needed[] = {
		{"RtsFlags", ghc->layout->flags.size, &at->flags},
		{"MainCapability", ghc->layout->capability.size, &at->main_capability},
		{"GarbageCollect", 0, &ghc->collector.address},
		{"stats", ghc->layout->stats.size, &at->stats},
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
	};
	if (pv_symbols_is_stripped(symbols, ghc->image))
		pv_ghc_restore_hidden(ghc);
	for (size_t i = 0; i < PV_COUNT(needed); i++)
		PV_TRY(require(ghc, needed[i].name, needed[i].size, needed[i].address));
	pv_symbols_find(symbols, "GarbageCollect", &ghc->collector);
	pv_symbols_function(symbols, pv_ghc_symbol(ghc, "StgReturn"), &ghc->doorway);
	at->collecting_threads = pv_ghc_symbol(ghc, "gc_running_threads");
	at->last_library_code = pv_ghc_symbol(ghc, "ghczmprim_GHCziTypes_ZC_con_info");
	at->entry_point = pv_ghc_symbol(ghc, "_start");
	if (!ghc->layout->flavour.threaded)
		return NULL;
	return require(ghc, "capabilities", ghc->layout->capability.in_array ? 0 : 8,
		       &at->capabilities);
}

static void describe(struct pv_ghc *ghc, const struct pv_ghc_build *build)
{
	struct pv_runtime *runtime = &ghc->runtime;
	struct pv_source main;
	runtime->name = pv_ghc_string(
		ghc, "GHC %s%s%s%s%s", build->version, build->flavour.threaded ? " -threaded" : "",
		build->flavour.debug ? " -debug" : "", build->flavour.profiled ? " -prof" : "",
		build->image->is_program ? "" : " -dynamic");
	if (!pv_symbols_program_has_dwarf(runtime->symbols))
		runtime->lines_advice =
			"The program was built without -g, so places have only what its symbols "
			"show. "
			"`ghc -g` adds files, lines and the names of unexported functions.";
	else if (pv_symbols_source(runtime->symbols, pv_ghc_symbol(ghc, "ZCMain_main_info"),
				   &main) &&
		 !main.has_ranges)
		runtime->lines_advice = "With this GHC, -g gives a run of statements only the line "
					"of the first, so the "
					"true line may come a little after the one shown. `ghc "
					"-g3` gives the whole range.";
	if (strcmp(build->version, ghc->layout->version) != 0) {
		runtime->assumed_layout = ghc->layout->version;
		runtime->warning = pv_ghc_string(
			ghc,
			"GHC %s has not been tested. This answer assumes the layout of %s, and may "
			"be wrong in ways that the checks of that layout cannot see.",
			build->version, ghc->layout->version);
	}
	runtime->is_partial = ghc->is_bare;
	if (ghc->is_bare)
		runtime->warning = pv_ghc_string(
			ghc,
			"%s%sThe program has been stripped, so code has no names, and what only a "
			"StablePtr or a kept CAF holds is taken for garbage. " PV_GHC_UNSTRIP,
			runtime->warning ? runtime->warning : "", runtime->warning ? " " : "");
}

static struct pv_error *create(struct pv_target *target, struct pv_symbols *symbols,
			       const struct pv_ghc_build *build, enum pv_ghc_series series,
			       struct pv_runtime **runtime)
{
	struct pv_ghc *ghc = calloc(1, sizeof(*ghc));
	if (!ghc)
		return pv_error_no_memory();
	ghc->runtime = (struct pv_runtime){.ops = &ops, .target = target, .symbols = symbols};
	ghc->own_layout = pv_ghc_layout(series, build->flavour);
	ghc->layout = &ghc->own_layout;
	ghc->image = build->image;
	ghc->memory.target = target;
	ghc->is_bare = build->image->is_program && !pv_ghc_symbol(ghc, "GarbageCollect");
	describe(ghc, build);
	struct pv_error *error = pv_ghc_leave(ghc, ghc->is_bare ? NULL : find_symbols(ghc));
	if (error)
		destroy(&ghc->runtime);
	else
		*runtime = &ghc->runtime;
	return error;
}

struct pv_error *pv_ghc_detect(struct pv_target *target, struct pv_symbols *symbols,
			       const char *assumed, struct pv_runtime **runtime)
{
	struct pv_ghc_build build;
	enum pv_ghc_series own, tried;
	PV_TRY(pv_ghc_find_build(symbols, &build));
	if (!build.image)
		return NULL;
	if (assumed && !pv_ghc_series(assumed, &tried))
		return pv_error(PV_ERR_USAGE,
				"For GHC, --assume-layout takes " SERIES ", not \"%s\".", assumed);
	bool is_known = pv_ghc_series(build.version, &own);
	if (!is_known && !assumed)
		return pv_error(
			PV_ERR_UNSUPPORTED,
			"This program was built by GHC %s, whose heap is not supported. Build "
			"it with GHC " SERIES ", or try the nearest of those with, for example, "
			"`--assume-layout 9.10`.",
			build.version);
	return create(target, symbols, &build, assumed ? tried : own, runtime);
}
