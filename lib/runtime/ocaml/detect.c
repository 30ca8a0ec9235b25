#include "runtime/ocaml/detect.h"

#include <string.h>

#include "runtime/ocaml/bigarray.h"
#include "runtime/ocaml/blocks.h"
#include "runtime/ocaml/figures.h"
#include "runtime/ocaml/functions.h"
#include "runtime/ocaml/history.h"
#include "runtime/ocaml/landmarks.h"
#include "runtime/ocaml/names.h"
#include "runtime/ocaml/place.h"
#include "runtime/ocaml/preview.h"
#include "runtime/ocaml/roots.h"
#include "runtime/ocaml/state.h"
#include "runtime/ocaml/types.h"
#include "runtime/ocaml/unwind.h"
#include "runtime/ocaml/version.h"

#define SERIES "4.13 or 5.3"

static void destroy(struct pv_runtime *runtime)
{
	struct pv_ocaml *ocaml = (struct pv_ocaml *)runtime;
	pv_ocaml_forget(ocaml);
	pv_memory_deinit(&ocaml->memory);
	pv_ocaml_free_units(ocaml);
	pv_vec_deinit(&ocaml->images);
	pv_map_deinit(&ocaml->functions, pv_ocaml_function_free);
	pv_map_deinit(&ocaml->places, free);
	pv_map_deinit(&ocaml->scopes, free);
	pv_map_deinit(&ocaml->global_names, free);
	pv_vec_deinit(&ocaml->types);
	pv_map_deinit(&ocaml->special_types, NULL);
	pv_pool_deinit(&ocaml->strings);
	free(ocaml);
}

static const struct pv_runtime_ops ops = {
	.destroy = destroy,
	.phase = pv_ocaml_phase,
	.object_at = pv_ocaml_object_at,
	.type_name = pv_ocaml_type_name,
	.holder = pv_ocaml_holder,
	.place = pv_ocaml_place,
	.stack = pv_ocaml_backtrace,
	.milestone = pv_ocaml_milestone,
	.collections = pv_ocaml_collections,
	.last_collection = pv_ocaml_last_collection,
	.totals = pv_ocaml_totals,
	.limits = pv_ocaml_limits,
	.external_source = pv_ocaml_external_source,
	.find_function = pv_ocaml_find_function,
	.list_functions = pv_ocaml_list_functions,
	.starts = pv_ocaml_starts,
	.scan = pv_ocaml_scan,
	.outline = pv_ocaml_outline,
	.locate = pv_ocaml_locate,
	.usage = pv_ocaml_usage,
	.root_kind = pv_ocaml_root_kind,
	.name_root = pv_ocaml_name_root,
	.name_field = pv_ocaml_name_field,
	.field_role = pv_ocaml_field_role,
	.scalars = pv_ocaml_scalars,
	.preview = pv_ocaml_preview,
	.representation = pv_ocaml_representation,
	.type_place = pv_ocaml_type_place,
	.match_type = pv_ocaml_match_type,
	.has_type = pv_ocaml_has_type,
	.contents = &pv_ocaml_contents,
	.history = &pv_ocaml_history,
	.turnover = &pv_ocaml_turnover,
	.is_go_between = pv_ocaml_is_go_between,
	.is_stack_value = pv_ocaml_is_stack_value,
};

static const struct pv_ocaml_layout *layout_of(const char *version)
{
	static const struct pv_ocaml_layout *const layouts[] = {&pv_ocaml_4_13, &pv_ocaml_5_3};
	for (size_t i = 0; i < PV_COUNT(layouts); i++) {
		size_t length = strlen(layouts[i]->version);
		if (!strncmp(version, layouts[i]->version, length) &&
		    strchr(".+~", version[length]))
			return layouts[i];
	}
	return NULL;
}

/* Adds all of the image that has this address to those in which blocks are static. */
static void add_image(struct pv_ocaml *ocaml, pv_addr address)
{
	struct pv_symbols *symbols = ocaml->runtime.symbols;
	const struct pv_image *image = NULL;
	struct pv_section first, last;
	pv_vec_each(known, &ocaml->images)
		if (pv_ocaml_in(*known, address))
			return;
	pv_symbols_segment(symbols, address, &image);
	if (!image || !pv_symbols_section(symbols, image, ".text", &first) ||
	    !pv_symbols_section(symbols, image, ".bss", &last))
		return;
	struct pv_ocaml_range range = {first.address, last.address + last.size};
	pv_ocaml_allocated(ocaml, pv_vec_push(&ocaml->images, range));
}

/* Calls have lines even without -g, so only allocations tell. */
static bool lacks_lines(struct pv_ocaml *ocaml)
{
	bool allocates = false;
	pv_vec_each(unit, &ocaml->units) {
		if (!unit->is_users || pv_ocaml_unit_at(ocaml, unit->code.start) != unit)
			continue;
		pv_vec_each(frame, &unit->frames) {
			if (frame->debug && frame->allocation_count)
				return false;
			allocates |= frame->allocation_count > 0;
		}
	}
	return allocates;
}

static void describe(struct pv_ocaml *ocaml, const char *version)
{
	struct pv_runtime *runtime = &ocaml->runtime;
	runtime->name = pv_ocaml_string(ocaml, "OCaml %s", version);
	if (lacks_lines(ocaml))
		runtime->lines_advice =
			"The program was built without -g, so places in it have only "
			"what its symbols show. `ocamlopt -g` adds files and lines.";
	if (layout_of(version) == ocaml->layout)
		return;
	runtime->assumed_layout = ocaml->layout->version;
	runtime->warning = pv_ocaml_string(ocaml,
					   "OCaml %s has not been tested. This answer assumes the "
					   "layout of %s, and may be wrong "
					   "in ways that the checks of that layout cannot see.",
					   version, ocaml->layout->version);
}

static struct pv_error *explore(struct pv_ocaml *ocaml, const char *version)
{
	pv_ocaml_find_units(ocaml);
	describe(ocaml, version);
	add_image(ocaml, pv_ocaml_symbol(ocaml, "caml_start_program"));
	pv_vec_each(unit, &ocaml->units)
		add_image(ocaml, unit->code.start);
	pv_ocaml_type_by_header(ocaml, OCAML_ABSTRACT);
	const char *lack = pv_ocaml_find_variables(ocaml);
	lack = lack ? lack : pv_ocaml_find_landmarks(ocaml);
	if (!lack && !ocaml->units.count)
		lack = "for any module";
	if (!lack)
		return NULL;
	return pv_error(
		PV_ERR_UNSUPPORTED,
		"This %s program has no symbol %s, and its code does not show where that is. "
		"Use a stock build of OCaml %s, with its symbols.",
		ocaml->runtime.name, lack, ocaml->layout->version);
}

static struct pv_error *create(struct pv_target *target, struct pv_symbols *symbols,
			       const char *version, const struct pv_ocaml_layout *layout,
			       struct pv_runtime **runtime)
{
	struct pv_ocaml *ocaml = calloc(1, sizeof(*ocaml));
	if (!ocaml)
		return pv_error_no_memory();
	ocaml->runtime = (struct pv_runtime){
		.ops = &ops, .target = target, .symbols = symbols, .header_offset = OCAML_WORD};
	ocaml->layout = layout;
	ocaml->major = layout->is_multicore ? &pv_ocaml_pools : &pv_ocaml_chunks;
	ocaml->memory.target = target;
	ocaml->epoch = target->epoch;
	struct pv_error *error = pv_ocaml_leave(ocaml, explore(ocaml, version));
	if (error)
		destroy(&ocaml->runtime);
	else
		*runtime = &ocaml->runtime;
	return error;
}

struct pv_error *pv_ocaml_detect(struct pv_target *target, struct pv_symbols *symbols,
				 const char *assumed, struct pv_runtime **runtime)
{
	char version[PV_OCAML_VERSION_SIZE];
	PV_TRY(pv_ocaml_find_version(symbols, version));
	if (!*version)
		return NULL;
	const struct pv_ocaml_layout *layout = layout_of(assumed ? assumed : version);
	if (layout)
		return create(target, symbols, version, layout, runtime);
	if (assumed)
		return pv_error(PV_ERR_USAGE,
				"For OCaml, --assume-layout takes " SERIES ", not \"%s\".",
				assumed);
	return pv_error(
		PV_ERR_UNSUPPORTED,
		"This program was built by OCaml %s, whose heap is not supported. Build it with "
		"OCaml " SERIES ".",
		version);
}
