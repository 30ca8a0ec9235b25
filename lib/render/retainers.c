#include <string.h>

#include "render/heap.h"

static bool is_doubtful(const json_t *path)
{
	const json_t *step;
	size_t i;
	json_array_foreach(json_object_get(path, "steps"), i, step)
		if (json_is_true(json_object_get(step, "conservative")))
			return true;
	return false;
}

static const char *verdict(const json_t *document, const json_t *path)
{
	bool has_path = path;
	const char *reason = pv_json_get_string(document, "reason");
	if (strcmp(reason, "reachable") == 0)
		return is_doubtful(path) ? "may be alive. Only a word that running code may have "
					   "finished with leads to it:"
					 : "is alive. The shortest path to it from a root:";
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

static void write_for_object(const json_t *document, struct pv_text *out)
{
	const json_t *neighbour = json_object_get(document, "neighbour");
	const json_t *paths =
		json_object_get(json_is_object(neighbour) ? neighbour : document, "paths");
	if (pv_json_get_string(document, "indirection")) {
		pv_write_key(out, document, "indirection");
		pv_text_printf(out, " has been evaluated, and only stands for its value.\n");
	}
	pv_write_object(out, document);
	pv_text_printf(out, " %s\n", verdict(document, json_array_get(paths, 0)));
	for (size_t i = 0; i < json_array_size(paths); i++)
		pv_write_path(json_array_get(paths, i), out);
}

/* "1,024 objects (24.0 KiB)" */
static void write_tally(const json_t *tally, const char *noun, struct pv_text *out)
{
	pv_write_counted(out, pv_json_get_count(tally, "objects"), noun);
	pv_text_printf(out, " (");
	pv_write_size(out, pv_json_get_count(tally, "bytes"));
	pv_text_printf(out, ")");
}

static void write_merged_path(const json_t *path, struct pv_text *out)
{
	uint64_t shortest = pv_json_get_count(path, "min_length");
	uint64_t longest = pv_json_get_count(path, "max_length");
	pv_text_printf(out, "\n");
	write_tally(path, "object", out);
	if (pv_json_get_count(path, "roots") > 1) {
		pv_text_printf(out, " from ");
		pv_write_counted(out, pv_json_get_count(path, "roots"), "root");
	}
	if (shortest < longest) {
		pv_text_printf(out, ", by paths of ");
		pv_write_count(out, shortest);
		pv_text_printf(out, " to ");
		pv_write_counted(out, longest, "step");
	}
	pv_text_printf(out, "%s:\n", pv_json_get_count(path, "objects") > 1 ? ", such as" : "");
	pv_write_path(path, out);
}

static void write_for_type(const json_t *document, struct pv_text *out)
{
	const json_t *paths = json_object_get(document, "paths");
	const json_t *omitted = json_object_get(document, "omitted");
	uint64_t rest = pv_json_get_count(omitted, "paths");
	pv_write_key(out, document, "type");
	if (!pv_json_get_count(document, "objects")) {
		pv_text_printf(out, " has no live instances.\n");
		return;
	}
	pv_text_printf(out, " has ");
	write_tally(document, "live instance", out);
	pv_text_printf(out, ", held in ");
	pv_write_counted(out, json_array_size(paths) + rest, "way");
	pv_text_printf(out, ".\n");
	for (size_t i = 0; i < json_array_size(paths); i++)
		write_merged_path(json_array_get(paths, i), out);
	if (!rest)
		return;
	pv_text_printf(out, "\nand ");
	write_tally(omitted, "object", out);
	pv_text_printf(out, " held in ");
	pv_write_counted(out, rest, "other way");
	pv_text_printf(out, "; --limit N lists more.\n");
}

void pv_write_retainers(const json_t *document, struct pv_text *out)
{
	if (json_object_get(document, "address"))
		write_for_object(document, out);
	else
		write_for_type(document, out);
}
