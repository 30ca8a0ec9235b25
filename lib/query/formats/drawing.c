#include "query/formats/drawing.h"

#include <string.h>

#include "query/formats/labels.h"
#include "render/heap.h"
#include "render/trace.h"

/* Past this many boxes, even after folding, only the two ends of a path are drawn. */
#define MOST_BOXES 40

#define ROOT_STYLE ", style=\"filled,rounded\", fillcolor=\"#d6e6f7\""
#define SUBJECT_STYLE ", fillcolor=\"#ffe3a3\""
#define FOLD_STYLE ", shape=box3d"
#define BIRTH_STYLE ", shape=note, fillcolor=\"#d9f0d3\""
#define PAST_STYLE ", style=dashed"
#define MOVE_STYLE ", color=\"#2e7d32\", fontcolor=\"#2e7d32\""

/* In a label, Graphviz gives a meaning to backslashes and to HTML's entities. Empties the label. */
static void write_label(struct pv_drawing *drawing)
{
	struct pv_text safe = {0}, *out = &drawing->export->sink.text;
	char *rest = drawing->label.data;
	for (const char *line; (line = strsep(&rest, "\n"));) {
		pv_label_safe(&safe, line, "");
		pv_text_printf(&safe, "%s", rest ? "\n" : "");
	}
	pv_text_printf(out, "label=\"");
	for (size_t i = 0; i < safe.length; i++) {
		char c = safe.data[i];
		if (c == '\\' || c == '"' || c == '\n')
			pv_text_printf(out, "\\%c", c == '\n' ? 'n' : c);
		else if (c == '&')
			pv_text_printf(out, "&amp;");
		else
			pv_text_append(out, &c, 1);
	}
	pv_text_printf(out, "\"");
	out->failed |= safe.failed || drawing->label.failed;
	pv_text_deinit(&safe);
	pv_text_deinit(&drawing->label);
}

/* Its key is `what` and the label. If that is not new, this drops the label. */
static bool is_new(struct pv_drawing *drawing, const char *what, uint32_t *number)
{
	struct pv_text key = {0};
	size_t count = drawing->drawn.all.count;
	pv_text_printf(&key, "%s %s", what, drawing->label.data ? drawing->label.data : "");
	*number = pv_names_take(&drawing->drawn, &key);
	if (drawing->drawn.all.count > count)
		return true;
	pv_text_deinit(&drawing->label);
	return false;
}

static void end_statement(struct pv_drawing *drawing, const char *style)
{
	write_label(drawing);
	pv_text_printf(&drawing->export->sink.text, "%s];\n", style);
	drawing->export->sink.records++;
}

/* Nodes with the same label are one, unless they differ in `identity`. */
static uint32_t add_node(struct pv_drawing *drawing, uint64_t identity, const char *style)
{
	char what[32];
	uint32_t node;
	snprintf(what, sizeof(what), "node %" PRIu64, identity);
	if (is_new(drawing, what, &node)) {
		pv_text_printf(&drawing->export->sink.text, "  n%" PRIu32 " [", node);
		end_statement(drawing, style);
	}
	return node;
}

/* The identity of a node that is like no other. */
static uint64_t fresh(const struct pv_drawing *drawing)
{
	return drawing->drawn.all.count + 1;
}

static void add_edge(struct pv_drawing *drawing, uint32_t from, uint32_t to, const char *style)
{
	char what[48];
	uint32_t edge;
	snprintf(what, sizeof(what), "n%" PRIu32 " -> n%" PRIu32, from, to);
	if (is_new(drawing, what, &edge)) {
		pv_text_printf(&drawing->export->sink.text, "  %s [", what);
		end_statement(drawing, style);
	}
}

static void add_key(struct pv_drawing *drawing, const char *before, const json_t *object,
		    const char *key)
{
	if (!pv_json_get_string(object, key))
		return;
	pv_text_printf(&drawing->label, "%s", before);
	pv_write_key(&drawing->label, object, key);
}

static void add_place(struct pv_drawing *drawing, const char *before, const json_t *place)
{
	if (!json_is_object(place))
		return;
	pv_text_printf(&drawing->label, "%s", before);
	pv_write_place(&drawing->label, place);
}

static void label_object(struct pv_drawing *drawing, const json_t *object)
{
	add_key(drawing, "", object, "type");
	add_key(drawing, "\n", object, "address");
	pv_text_printf(&drawing->label, ", ");
	pv_write_size(&drawing->label, pv_json_get_count(object, "size"));
	add_key(drawing, "\n", object, "name");
	add_place(drawing, "\nin ", json_object_get(object, "place"));
}

static void label_fold(struct pv_drawing *drawing, const json_t *steps, size_t first,
		       const json_t *fold)
{
	struct pv_text *label = &drawing->label;
	uint64_t period = pv_json_get_count(fold, "period");
	const json_t *types = json_object_get(fold, "types");
	pv_write_count(label, pv_json_get_count(fold, "length") / PV_MAX(period, 1));
	pv_text_printf(label, "%s", period ? " x" : " steps in no fixed order, mostly");
	for (size_t i = 0; i < period; i++)
		add_key(drawing, i ? "\n-> " : " ", json_array_get(steps, first + i), "type");
	for (size_t i = 0; i < json_array_size(types); i++)
		add_key(drawing, "\n", json_array_get(types, i), "type");
	add_key(drawing, "\nfrom ", json_array_get(steps, first), "address");
}

/* The end of what has been drawn of a path. */
struct tip {
	uint32_t node;
	const char *field;
};

static void advance(struct pv_drawing *drawing, struct tip *tip, const json_t *step, uint32_t node)
{
	bool conservative = json_is_true(json_object_get(step, "conservative"));
	pv_text_printf(&drawing->label, " ");
	pv_write_safe(&drawing->label, tip->field ? tip->field : "");
	pv_text_printf(&drawing->label, "%s", conservative ? " (may be stale)" : "");
	add_edge(drawing, tip->node, node, conservative ? ", style=dashed" : "");
	*tip = (struct tip){.node = node};
}

static void draw_step(struct pv_drawing *drawing, struct tip *tip, const json_t *steps,
		      size_t index)
{
	const json_t *step = json_array_get(steps, index), *fold = json_object_get(step, "repeat");
	fold = fold ? fold : json_object_get(step, "mixed");
	if (fold)
		label_fold(drawing, steps, index, fold);
	else
		label_object(drawing, step);
	advance(drawing, tip, step, add_node(drawing, 0, fold ? FOLD_STYLE : ""));
	tip->field =
		fold ? pv_json_get_string(fold, "last_field") : pv_json_get_string(step, "field");
}

static void draw_gap(struct pv_drawing *drawing, struct tip *tip, uint64_t steps)
{
	if (!steps)
		return;
	pv_write_counted(&drawing->label, steps, "more step");
	advance(drawing, tip, NULL, add_node(drawing, fresh(drawing), PAST_STYLE));
}

/* `subject` has been drawn, and stands for the last step. */
static struct pv_error *draw_path(struct pv_drawing *drawing, const json_t *path, uint32_t subject)
{
	const json_t *steps = json_object_get(path, "steps");
	size_t last = json_array_size(steps) - 1, boxes = 0;
	uint64_t hidden = 0;
	for (size_t i = 0; i < last; boxes++)
		pv_path_pass_line(steps, &i);
	pv_write_root(&drawing->label, json_object_get(path, "root"));
	struct tip tip = {.node = add_node(drawing, 0, ROOT_STYLE)};
	for (size_t i = 0, box = 0; i < last; box++) {
		size_t index = i;
		uint64_t passed = pv_path_pass_line(steps, &i);
		if (box >= MOST_BOXES / 2 && box + MOST_BOXES / 2 < boxes) {
			hidden += passed;
			continue;
		}
		draw_gap(drawing, &tip, hidden);
		hidden = 0;
		draw_step(drawing, &tip, steps, index);
	}
	advance(drawing, &tip, json_array_get(steps, last), subject);
	return pv_sink_spill(&drawing->export->sink);
}

static void label_tally(struct pv_drawing *drawing, const json_t *tally, const json_t *typed)
{
	pv_write_count(&drawing->label, pv_json_get_count(tally, "objects"));
	add_key(drawing, " x ", typed, "type");
	pv_text_printf(&drawing->label, "\n");
	pv_write_size(&drawing->label, pv_json_get_count(tally, "bytes"));
}

struct pv_error *pv_draw_type(struct pv_drawing *drawing, const json_t *retainers)
{
	const json_t *paths = json_object_get(retainers, "paths");
	const json_t *omitted = json_object_get(retainers, "omitted");
	for (size_t i = 0; i < json_array_size(paths); i++) {
		const json_t *path = json_array_get(paths, i);
		label_tally(drawing, path, retainers);
		add_key(drawing, ", such as ", path, "example");
		PV_TRY(draw_path(drawing, path, add_node(drawing, 0, SUBJECT_STYLE)));
	}
	if (json_array_size(paths) && !pv_json_get_count(omitted, "paths"))
		return NULL;
	label_tally(drawing, omitted, retainers);
	if (pv_json_get_count(omitted, "paths")) {
		pv_text_printf(&drawing->label, ", held in ");
		pv_write_counted(&drawing->label, pv_json_get_count(omitted, "paths"), "other way");
	}
	add_node(drawing, 0, PAST_STYLE);
	return NULL;
}

static struct pv_error *draw_moves(struct pv_drawing *drawing, const json_t *trace,
				   uint32_t subject)
{
	const json_t *allocation = json_object_get(trace, "allocation");
	const json_t *moves = json_object_get(trace, "moves");
	size_t count = json_array_size(moves);
	if (!json_is_object(allocation))
		return NULL;
	add_key(drawing, "", allocation, "address");
	pv_text_printf(&drawing->label, ", after ");
	pv_write_counted(&drawing->label, pv_json_get_count(allocation, "gc"), "collection");
	add_place(drawing, "\nallocated by ", allocation);
	add_place(drawing, "\nbuilt by ", json_object_get(trace, "blame"));
	add_place(drawing, "\nforced by ", json_object_get(trace, "forced_by"));
	uint32_t from = add_node(drawing, fresh(drawing), BIRTH_STYLE);
	if (!count) {
		pv_text_printf(&drawing->label, " never moved");
		add_edge(drawing, from, subject, MOVE_STYLE);
	}
	for (size_t i = 0; i < count; i++) {
		const json_t *move = json_array_get(moves, i);
		uint32_t to = subject;
		if (i + 1 < count) {
			add_key(drawing, "", move, "to");
			to = add_node(drawing, fresh(drawing), PAST_STYLE);
		}
		pv_text_printf(&drawing->label, " GC %" PRIu64 ", kept by ",
			       pv_json_get_count(move, "gc"));
		pv_write_holder(&drawing->label, json_object_get(move, "kept_by"));
		add_edge(drawing, from, to, MOVE_STYLE);
		from = to;
		PV_TRY(pv_sink_spill(&drawing->export->sink));
	}
	return NULL;
}

struct pv_error *pv_draw_object(struct pv_drawing *drawing, const json_t *retainers,
				const json_t *trace)
{
	const json_t *neighbour = json_object_get(retainers, "neighbour"), *end = retainers;
	const char *reason = pv_json_get_string(retainers, "reason");
	label_object(drawing, retainers);
	if (!pv_request_option(drawing->export->request, "no-values"))
		add_key(drawing, "\n", retainers, "preview");
	if (strcmp(reason, "reachable") != 0)
		pv_text_printf(&drawing->label, "\n%s: %s",
			       json_is_true(json_object_get(retainers, "live")) ? "live"
										: "not reached",
			       reason);
	uint32_t subject = add_node(drawing, fresh(drawing), SUBJECT_STYLE), last = subject;
	if (json_is_object(neighbour)) {
		end = neighbour;
		label_object(drawing, neighbour);
		last = add_node(drawing, 0, "");
		pv_text_printf(&drawing->label, " shares its memory");
		add_edge(drawing, last, subject, ", style=dotted");
	}
	const json_t *path = json_array_get(json_object_get(end, "paths"), 0);
	if (path)
		PV_TRY(draw_path(drawing, path, last));
	return draw_moves(drawing, trace, subject);
}

void pv_drawing_begin(struct pv_drawing *drawing)
{
	pv_text_printf(&drawing->export->sink.text,
		       "digraph heap {\n"
		       "  graph [fontname=Helvetica, labelloc=t];\n"
		       "  node [fontname=Helvetica, fontsize=11, shape=box, style=filled, "
		       "fillcolor=white];\n"
		       "  edge [fontname=Helvetica, fontsize=10];\n");
}

struct pv_error *pv_drawing_end(struct pv_drawing *drawing, struct pv_error *error)
{
	struct pv_text title = {0}, *out = &drawing->export->sink.text;
	if (!error) {
		pv_label_title(&title, drawing->export);
		pv_write_safe(&drawing->label, title.data);
		pv_text_printf(out, "  ");
		write_label(drawing);
		pv_text_printf(out, ";\n}\n");
	}
	out->failed |= drawing->drawn.failed;
	pv_text_deinit(&title);
	pv_text_deinit(&drawing->label);
	pv_names_deinit(&drawing->drawn);
	return error;
}
