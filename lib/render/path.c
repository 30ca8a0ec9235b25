/* A path's text, with a line for each step or fold. */
#include "render/heap.h"
#include "render/trace.h"

/* Past this many lines, even after folding, only the two ends of a path are shown. */
#define MAX_LINES 40

static void write_step(const json_t *step, bool is_first, struct pv_text *out)
{
	const json_t *place = json_object_get(step, "place");
	pv_write_object(out, step);
	if (pv_json_get_string(step, "name")) {
		pv_text_printf(out, " (");
		pv_write_key(out, step, "name");
		pv_text_printf(out, ")");
	}
	if (pv_json_get_string(step, "field")) {
		pv_text_printf(out, ", ");
		pv_write_key(out, step, "field");
	}
	/* The root's line has the first step's place. */
	if (!is_first && json_is_object(place) && place != pv_json_site(step)) {
		pv_text_printf(out, ", in ");
		pv_write_place(out, place);
	}
}

static void write_repeat(const json_t *steps, size_t first, const json_t *repeat,
			 struct pv_text *out)
{
	uint64_t period = pv_json_get_count(repeat, "period");
	pv_write_count(out, pv_json_get_count(repeat, "length") / PV_MAX(period, 1));
	pv_text_printf(out, " x %s", period > 1 ? "(" : "");
	for (uint64_t i = 0; i < period; i++) {
		pv_text_printf(out, "%s", i ? " -> " : "");
		pv_write_key(out, json_array_get(steps, first + i), "type");
	}
	pv_text_printf(out, "%s", period > 1 ? ")" : "");
}

static void write_mixed(const json_t *mixed, struct pv_text *out)
{
	const json_t *types = json_object_get(mixed, "types");
	pv_write_counted(out, pv_json_get_count(mixed, "length"), "step");
	pv_text_printf(out, " in no fixed order (");
	for (size_t i = 0; i < json_array_size(types); i++) {
		pv_text_printf(out, "%s", i ? ", " : "");
		pv_write_count(out, pv_json_get_count(json_array_get(types, i), "steps"));
		pv_text_printf(out, " x ");
		pv_write_key(out, json_array_get(types, i), "type");
	}
	uint64_t others = pv_json_get_count(mixed, "type_count") - json_array_size(types);
	if (others) {
		pv_text_printf(out, ", and ");
		pv_write_counted(out, others, "other type");
	}
	pv_text_printf(out, ")");
}

static const json_t *fold_of(const json_t *step)
{
	const json_t *repeat = json_object_get(step, "repeat");
	return repeat ? repeat : json_object_get(step, "mixed");
}

static void write_line(const json_t *steps, size_t index, struct pv_text *out)
{
	const json_t *step = json_array_get(steps, index), *fold = fold_of(step);
	pv_text_printf(out, "  -> ");
	if (!fold)
		write_step(step, index == 0, out);
	else if (json_object_get(fold, "period"))
		write_repeat(steps, index, fold, out);
	else
		write_mixed(fold, out);
	if (fold) {
		pv_text_printf(out, ", from ");
		pv_write_key(out, step, "address");
		pv_text_printf(out, ", out by ");
		pv_write_key(out, fold, "last_field");
	}
	bool conservative = json_is_true(json_object_get(step, "conservative"));
	pv_text_printf(out, "%s\n",
		       conservative ? " (conservative: the pointer to it may be stale)" : "");
	if (!pv_json_site(step))
		return;
	pv_text_printf(out, "       %s%s by ", fold ? "the first " : "",
		       json_is_object(json_object_get(step, "blame")) ? "built" : "allocated");
	pv_write_place(out, pv_json_site(step));
	pv_text_printf(out, "\n");
}

uint64_t pv_path_pass_line(const json_t *steps, size_t *index)
{
	const json_t *fold = fold_of(json_array_get(steps, *index));
	uint64_t length = PV_MAX(pv_json_get_count(fold, "length"), 1), passed = 0;
	while (passed < length && *index < json_array_size(steps))
		passed += 1 + pv_json_get_count(json_array_get(steps, (*index)++), "omitted");
	return passed;
}

void pv_write_path(const json_t *path, struct pv_text *out)
{
	const json_t *steps = json_object_get(path, "steps");
	size_t lines = 0;
	for (size_t i = 0; i < json_array_size(steps); lines++)
		pv_path_pass_line(steps, &i);
	pv_text_printf(out, "  ");
	pv_write_root(out, json_object_get(path, "root"));
	pv_text_printf(out, "\n");
	uint64_t hidden = 0;
	for (size_t i = 0, line = 0; i < json_array_size(steps); line++) {
		if (line >= MAX_LINES / 2 && line + MAX_LINES / 2 < lines) {
			hidden += pv_path_pass_line(steps, &i);
			continue;
		}
		if (hidden) {
			pv_text_printf(out, "  ... ");
			pv_write_counted(out, hidden, "more step");
			pv_text_printf(out, " (see --json)\n");
			hidden = 0;
		}
		write_line(steps, i, out);
		pv_path_pass_line(steps, &i);
	}
}
