#include "runtime/ruby/detect.h"

#include <stdio.h>
#include <string.h>

#include "runtime/ruby/dump.h"
#include "runtime/ruby/fields.h"
#include "runtime/ruby/figures.h"
#include "runtime/ruby/history.h"
#include "runtime/ruby/landmarks.h"
#include "runtime/ruby/objects.h"
#include "runtime/ruby/preview.h"
#include "runtime/ruby/roots.h"
#include "runtime/ruby/script.h"
#include "runtime/ruby/stack.h"
#include "runtime/ruby/state.h"
#include "runtime/ruby/types.h"

#define SERIES "3.1 or 3.4"
#define VERSION_SIZE 16

static void destroy(struct pv_runtime *runtime)
{
	struct pv_ruby *ruby = (struct pv_ruby *)runtime;
	pv_ruby_forget(ruby);
	pv_ruby_forget_window(ruby);
	pv_emulator_destroy(ruby->emulator);
	pv_memory_deinit(&ruby->memory);
	pv_vec_deinit(&ruby->types);
	pv_map_deinit(&ruby->type_keys, NULL);
	pv_map_deinit(&ruby->id_names, NULL);
	pv_map_deinit(&ruby->leaf_calls, free);
	pv_pool_deinit(&ruby->strings);
	free(ruby);
}

static struct pv_error *find_function(struct pv_runtime *runtime, const char *name, bool own_only,
				      struct pv_function_entry *entry)
{
	return pv_error(PV_ERR_NO_MOMENT, "The interpreter has no C function %s.", name);
}

static const struct pv_runtime_ops ops = {
	.destroy = destroy,
	.phase = pv_ruby_phase,
	.object_at = pv_ruby_object_at,
	.type_name = pv_ruby_type_name,
	.place = pv_ruby_place,
	.stack = pv_ruby_backtrace,
	.milestone = pv_ruby_milestone,
	.collections = pv_ruby_collections,
	.last_collection = pv_ruby_last_collection,
	.totals = pv_ruby_totals,
	.limits = pv_ruby_limits,
	.find_function = find_function,
	.starts = pv_ruby_starts,
	.scan = pv_ruby_scan,
	.outline = pv_ruby_outline,
	.locate = pv_ruby_locate,
	.next_occupant = pv_ruby_next_occupant,
	.usage = pv_ruby_usage,
	.root_kind = pv_ruby_root_kind,
	.name_root = pv_ruby_name_root,
	.is_stack_value = pv_ruby_is_stack_value,
	.is_unsteady = pv_ruby_is_unsteady,
	.name_field = pv_ruby_name_field,
	.field_role = pv_ruby_field_role,
	.name_object = pv_ruby_name_object,
	.scalars = pv_ruby_scalars,
	.preview = pv_ruby_preview,
	.representation = pv_ruby_representation,
	.type_place = pv_ruby_type_place,
	.match_type = pv_ruby_match_type,
	.has_type = pv_ruby_has_type,
	.contents = &pv_ruby_contents,
	.history = &pv_ruby_history,
	.turnover = &pv_ruby_turnover,
	.script = &pv_ruby_script,
	.dump = &pv_ruby_dump,
};

/* From the file, as the library may not be mapped whole yet. Empty if this is no CRuby. */
static void find_version(struct pv_symbols *symbols, char version[VERSION_SIZE])
{
	const struct pv_image *image = NULL;
	struct pv_symbol symbol, other;
	struct pv_section data;
	*version = '\0';
	if (!pv_symbols_find(symbols, "ruby_version", &symbol) ||
	    !pv_symbols_find(symbols, "ruby_run_node", &other))
		return;
	pv_symbols_segment(symbols, symbol.address, &image);
	snprintf(version, VERSION_SIZE, "?");
	if (!image || !pv_symbols_section(symbols, image, ".rodata", &data) || !data.bytes ||
	    symbol.address - data.address >= data.size)
		return;
	uint64_t offset = symbol.address - data.address;
	snprintf(version, VERSION_SIZE, "%.*s", (int)PV_MIN(data.size - offset, VERSION_SIZE - 1),
		 (const char *)data.bytes + offset);
	version[strspn(version, "0123456789.")] = '\0';
}

static const struct pv_ruby_layout *layout_of(const char *version)
{
	static const struct pv_ruby_layout *const layouts[] = {&pv_ruby_3_1, &pv_ruby_3_4};
	for (size_t i = 0; i < PV_COUNT(layouts); i++) {
		size_t length = strlen(layouts[i]->version);
		if (!strncmp(version, layouts[i]->version, length) && strchr(".", version[length]))
			return layouts[i];
	}
	return NULL;
}

static struct pv_error *explore(struct pv_ruby *ruby, const char *version)
{
	struct pv_runtime *runtime = &ruby->runtime;
	runtime->name = pv_ruby_format(ruby, "Ruby %s", version);
	runtime->why_no_calls =
		"Ruby's calls are not the machine's, so they can be neither timed nor "
		"counted. `calls --by bytes` gives the call graph of its allocations.";
	ruby->emulator = pv_emulator_create(&ruby->memory, runtime->symbols);
	if (!ruby->emulator)
		return pv_error_no_memory();
	if (layout_of(version) != ruby->layout) {
		runtime->assumed_layout = ruby->layout->version;
		runtime->warning = ruby->version_warning = pv_ruby_format(
			ruby,
			"Ruby %s has not been tested. This answer assumes the layout of %s, and "
			"may "
			"be wrong in ways that the checks of that layout cannot see.",
			version, ruby->layout->version);
	}
	const char *lack = pv_ruby_find_landmarks(ruby);
	if (!lack)
		return NULL;
	return pv_error(
		PV_ERR_UNSUPPORTED,
		"The code of this %s does not show %s where a stock build of %s has it. Use "
		"a stock build, and for 3.4 one that has its symbols.",
		runtime->name, lack, ruby->layout->version);
}

static struct pv_error *create(struct pv_target *target, struct pv_symbols *symbols,
			       const char *version, const struct pv_ruby_layout *layout,
			       struct pv_runtime **runtime)
{
	struct pv_ruby *ruby = calloc(1, sizeof(*ruby));
	if (!ruby)
		return pv_error_no_memory();
	ruby->runtime = (struct pv_runtime){.ops = &ops,
					    .target = target,
					    .symbols = symbols,
					    .is_conservative = true,
					    .has_named_variables = true,
					    .collects_seldom = true};
	ruby->layout = layout;
	ruby->memory.target = target;
	ruby->epoch = target->epoch;
	struct pv_error *error = pv_ruby_leave(ruby, explore(ruby, version));
	if (error)
		destroy(&ruby->runtime);
	else
		*runtime = &ruby->runtime;
	return error;
}

struct pv_error *pv_ruby_detect(struct pv_target *target, struct pv_symbols *symbols,
				const char *assumed, struct pv_runtime **runtime)
{
	char version[VERSION_SIZE];
	find_version(symbols, version);
	if (!*version)
		return NULL;
	const struct pv_ruby_layout *layout = layout_of(assumed ? assumed : version);
	if (layout)
		return create(target, symbols, version, layout, runtime);
	if (assumed)
		return pv_error(PV_ERR_USAGE,
				"For Ruby, --assume-layout takes " SERIES ", not \"%s\".", assumed);
	return pv_error(
		PV_ERR_UNSUPPORTED,
		"This is Ruby %s, whose heap is not supported. Run the program with Ruby " SERIES
		".",
		version);
}
