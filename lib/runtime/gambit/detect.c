#include "runtime/gambit/detect.h"

#include <stdio.h>
#include <string.h>

#include "runtime/gambit/backtrace.h"
#include "runtime/gambit/contents.h"
#include "runtime/gambit/fields.h"
#include "runtime/gambit/figures.h"
#include "runtime/gambit/functions.h"
#include "runtime/gambit/globals.h"
#include "runtime/gambit/history.h"
#include "runtime/gambit/landmarks.h"
#include "runtime/gambit/objects.h"
#include "runtime/gambit/place.h"
#include "runtime/gambit/preview.h"
#include "runtime/gambit/roots.h"
#include "runtime/gambit/running.h"
#include "runtime/gambit/sequence.h"
#include "runtime/gambit/spaces.h"
#include "runtime/gambit/types.h"

#define SUPPORTED "4.9.3"

static void destroy(struct pv_runtime *runtime)
{
	struct pv_gambit *gambit = (struct pv_gambit *)runtime;
	pv_gambit_forget(gambit);
	pv_gambit_free_places(gambit);
	pv_memory_deinit(&gambit->memory);
	pv_vec_deinit(&gambit->types);
	pv_map_deinit(&gambit->type_keys, NULL);
	pv_map_deinit(&gambit->symbols, NULL);
	pv_pool_deinit(&gambit->strings);
	free(gambit);
}

static const struct pv_runtime_ops ops = {
	.destroy = destroy,
	.phase = pv_gambit_phase,
	.object_at = pv_gambit_object_at,
	.type_name = pv_gambit_type_name,
	.holder = pv_gambit_holder,
	.place = pv_gambit_place,
	.stack = pv_gambit_backtrace,
	.milestone = pv_gambit_milestone,
	.collections = pv_gambit_collections,
	.last_collection = pv_gambit_last_collection,
	.totals = pv_gambit_totals,
	.limits = pv_gambit_limits,
	.find_function = pv_gambit_find_function,
	.starts = pv_gambit_starts,
	.scan = pv_gambit_scan,
	.outline = pv_gambit_outline,
	.locate = pv_gambit_locate,
	.usage = pv_gambit_usage,
	.root_kind = pv_gambit_root_kind,
	.name_root = pv_gambit_name_root,
	.name_field = pv_gambit_name_field,
	.field_role = pv_gambit_field_role,
	.scalars = pv_gambit_scalars,
	.preview = pv_gambit_preview,
	.representation = pv_gambit_representation,
	.type_place = pv_gambit_type_place,
	.match_type = pv_gambit_match_type,
	.has_type = pv_gambit_has_type,
	.permanent_bytes = pv_gambit_permanent_bytes,
	.contents = &pv_gambit_contents,
	.history = &pv_gambit_history,
	.turnover = &pv_gambit_turnover,
	.is_stack_value = pv_gambit_is_stack_value,
	.is_unsteady = pv_gambit_is_unsteady,
};

static struct pv_error *explore(struct pv_gambit *gambit, const char *version)
{
	struct pv_runtime *runtime = &gambit->runtime;
	const char *flaw = pv_gambit_find_landmarks(gambit);
	if (flaw)
		return pv_error(
			PV_ERR_UNSUPPORTED,
			"This build of Gambit %s is not supported: %s. Use Debian 12's gambc, "
			"which is " SUPPORTED ".",
			version, flaw);
	pv_gambit_add_plain_types(gambit);
	runtime->collects_seldom = true;
	runtime->has_named_variables = true;
	runtime->name = pv_gambit_string(gambit, "Gambit %s", version);
	runtime->why_no_calls =
		"Gambit compiles a whole module into one C function, whose procedures "
		"jump to each other, so calls can be neither counted nor timed. "
		"`calls --by bytes` works.";
	if (!strcmp(version, SUPPORTED))
		return NULL;
	runtime->assumed_layout = SUPPORTED;
	runtime->warning = pv_gambit_string(
		gambit,
		"Gambit %s has not been tested. This answer assumes the layout of " SUPPORTED
		", and may be wrong in ways that the checks of that layout cannot see.",
		version);
	return NULL;
}

static struct pv_error *create(struct pv_target *target, struct pv_symbols *symbols,
			       const char *version, struct pv_runtime **runtime)
{
	struct pv_gambit *gambit = calloc(1, sizeof(*gambit));
	if (!gambit)
		return pv_error_no_memory();
	gambit->runtime = (struct pv_runtime){.ops = &ops, .target = target, .symbols = symbols};
	gambit->memory.target = target;
	gambit->epoch = target->epoch;
	struct pv_error *error = pv_gambit_leave(gambit, explore(gambit, version));
	if (error)
		destroy(&gambit->runtime);
	else
		*runtime = &gambit->runtime;
	return error;
}

static bool needs_library(struct pv_symbols *symbols)
{
	static const char library[] = "libgambit.so";
	const struct pv_image *program = pv_symbols_image(symbols, 0);
	struct pv_section names;
	return program && pv_symbols_section(symbols, program, ".dynstr", &names) && names.bytes &&
	       memmem(names.bytes, names.size, library, strlen(library));
}

struct pv_error *pv_gambit_detect(struct pv_target *target, struct pv_symbols *symbols,
				  const char *assumed, struct pv_runtime **runtime)
{
	struct pv_symbol symbol;
	char version[32] = "of an unknown version";
	if (!pv_symbols_find(symbols, "___setup_params_reset", &symbol))
		return needs_library(symbols)
			       ? pv_error(PV_ERR_HEAP_UNAVAILABLE,
					  "Gambit's runtime is in libgambit, which is not loaded, "
					  "so "
					  "there is no heap yet. Let the program run further.")
			       : NULL;
	uint32_t number = pv_gambit_find_version(symbols);
	if (number)
		snprintf(version, sizeof(version), "%u.%u.%u", number / 100000, number / 1000 % 100,
			 number % 1000);
	if (assumed && strcmp(assumed, SUPPORTED) != 0)
		return pv_error(PV_ERR_USAGE,
				"For Gambit, --assume-layout takes " SUPPORTED ", not \"%s\".",
				assumed);
	if (assumed || number == GAMBIT_VERSION)
		return create(target, symbols, version, runtime);
	return pv_error(PV_ERR_UNSUPPORTED,
			"This program runs on Gambit %s, whose heap is not supported. Use Debian "
			"12's gambc, which is " SUPPORTED ".",
			version);
}
