#include <string.h>

#include "render/heap.h"

/* Past this many lines, even after folding, only the two ends of a path are shown. */
#define MAX_LINES 40

static void write_step(const json_t *step, bool with_place, struct pv_text *out)
{
	const json_t *place = json_object_get(step, "place");
	pv_text_printf(out, "  -> ");
	pv_write_object(out, step);
	if (pv_json_get_string(step, "field")) {
		pv_text_printf(out, ", ");
		pv_write_key(out, step, "field");
	}
	if (with_place && json_is_object(place)) {
		pv_text_printf(out, ", in ");
		pv_write_place(out, place);
	}
	bool conservative = json_is_true(json_object_get(step, "conservative"));
	pv_text_printf(out, "%s\n",
		       conservative ? " (conservative: the pointer to it may be stale)" : "");
}

static void write_repeat(const json_t *steps, size_t first, const json_t *repeat,
			 struct pv_text *out)
{
	uint64_t period = pv_json_get_count(repeat, "period");
	pv_text_printf(out, "  -> ");
	pv_write_count(out, pv_json_get_count(repeat, "length") / PV_MAX(period, 1));
	pv_text_printf(out, " x %s", period > 1 ? "(" : "");
	for (uint64_t i = 0; i < period; i++) {
		pv_text_printf(out, "%s", i ? " -> " : "");
		pv_write_key(out, json_array_get(steps, first + i), "type");
	}
	pv_text_printf(out, "%s, from ", period > 1 ? ")" : "");
	pv_write_key(out, json_array_get(steps, first), "address");
	pv_text_printf(out, "\n");
}

/* Moves `*index` past one line's worth of the listed steps, and gives how many it stood for. */
static uint64_t pass_line(const json_t *steps, size_t *index)
{
	const json_t *repeat = json_object_get(json_array_get(steps, *index), "repeat");
	uint64_t length = PV_MAX(pv_json_get_count(repeat, "length"), 1), passed = 0;
	while (passed < length && *index < json_array_size(steps))
		passed += 1 + pv_json_get_count(json_array_get(steps, (*index)++), "omitted");
	return passed;
}

static void write_path(const json_t *path, struct pv_text *out)
{
	const json_t *steps = json_object_get(path, "steps"), *root = json_object_get(path, "root");
	size_t lines = 0;
	for (size_t i = 0; i < json_array_size(steps); lines++)
		pass_line(steps, &i);
	pv_text_printf(out, "  ");
	pv_write_root(out, root);
	pv_text_printf(out, "\n");
	uint64_t hidden = 0;
	for (size_t i = 0, line = 0; i < json_array_size(steps); line++) {
		const json_t *step = json_array_get(steps, i),
			     *repeat = json_object_get(step, "repeat");
		if (line >= MAX_LINES / 2 && line + MAX_LINES / 2 < lines) {
			hidden += pass_line(steps, &i);
			continue;
		}
		if (hidden) {
			pv_text_printf(out, "  ... ");
			pv_write_counted(out, hidden, "more step");
			pv_text_printf(out, " (see --json)\n");
			hidden = 0;
		}
		if (repeat)
			write_repeat(steps, i, repeat, out);
		else
			write_step(step, i > 0, out);
		pass_line(steps, &i);
	}
}

static const char *verdict(const json_t *document, bool has_path)
{
	const char *reason = pv_json_get_string(document, "reason");
	if (strcmp(reason, "reachable") == 0)
		return "is alive. The shortest path to it from a root:";
	if (strcmp(reason, "garbage") == 0)
		return json_is_true(json_object_get(document, "partial"))
			       ? "was not reached in the part of the heap that could be read."
			       : "is garbage: no root reaches it, and it has not been collected "
				 "yet.";
	if (strcmp(reason, "compact-region") == 0)
		return "is unreachable, but its compact region is kept as a whole, by:";
	if (strcmp(reason, "pinned-block") == 0)
		return has_path ? "is unreachable, but its pinned block is kept by a neighbour:"
				: "is unreachable, but its pinned block is kept until it is full.";
	if (has_path)
		return "is static, and is itself a root:";
	return json_is_true(json_object_get(document, "live"))
		       ? "is static: part of the executable, and never freed."
		       : "is static, but no root reaches it, so its value is garbage or gone.";
}

void pv_write_retainers(const json_t *document, struct pv_text *out)
{
	const json_t *neighbour = json_object_get(document, "neighbour");
	const json_t *paths =
		json_object_get(json_is_object(neighbour) ? neighbour : document, "paths");
	pv_write_object(out, document);
	pv_text_printf(out, " %s\n", verdict(document, json_array_size(paths) > 0));
	for (size_t i = 0; i < json_array_size(paths); i++)
		write_path(json_array_get(paths, i), out);
}
