/* `export --format folded`: a line for each stack, as flamegraph.pl and speedscope read them. */
#include <string.h>

#include "query/formats/labels.h"
#include "query/formats/profile.h"

typedef PV_VEC(uint32_t) location_vec;

/* A number before the count would be read as the first count of a differential graph. */
static void join_last_number(struct pv_text *out, size_t start)
{
	size_t at = out->length;
	while (at > start && strchr("0123456789.", out->data[at - 1]))
		at--;
	if (at > start && out->data[at - 1] == ' ')
		out->data[at - 1] = '_';
}

static void write_frame(const struct pv_stacks *stacks, uint32_t number, struct pv_text *out)
{
	struct pv_pair location = stacks->locations.all.items[number - 1];
	struct pv_pair function = stacks->functions.all.items[location.first - 1];
	size_t start = out->length;
	pv_label_safe(out, stacks->names.all.items[function.first], ";");
	if (function.second && location.second) {
		pv_text_printf(out, " (");
		pv_label_safe(out, stacks->names.all.items[function.second], ";");
		pv_text_printf(out, ":%" PRIu32 ")", location.second);
	}
	join_last_number(out, start);
}

static struct pv_error *write_stacks(struct pv_export *export, const struct pv_stacks *stacks,
				     location_vec *frames)
{
	enum pv_population population = stacks->has[PV_LIVE] ? PV_LIVE : PV_ALLOCATED;
	struct pv_sink *sink = &export->sink;
	const struct pv_stack *nodes = stacks->nodes.items;
	pv_vec_each(node, &stacks->nodes) {
		if (node->own[population].bytes <= 0)
			continue;
		for (const struct pv_stack *at = node; at != nodes; at = &nodes[at->caller])
			if (!pv_vec_push(frames, at->location))
				return pv_error_no_memory();
		while (frames->count) {
			write_frame(stacks, frames->items[--frames->count], &sink->text);
			pv_text_append(&sink->text, frames->count ? ";" : " ", 1);
		}
		pv_text_printf(&sink->text, "%" PRIu64 "\n", (uint64_t)node->own[population].bytes);
		PV_TRY(pv_sink_next(sink));
		PV_TRY(pv_progress_tick(pv_session_progress(export->session), "Writing stacks",
					(uint64_t)(node - nodes), stacks->nodes.count));
	}
	return NULL;
}

struct pv_error *pv_export_folded(struct pv_export *export)
{
	struct pv_stacks stacks = {.with_lines = pv_request_option(export->request, "lines")};
	location_vec frames = {0};
	struct pv_error *error = pv_export_stacks(export, false, &stacks);
	if (!error)
		error = write_stacks(export, &stacks, &frames);
	pv_vec_deinit(&frames);
	pv_stacks_deinit(&stacks);
	return error;
}
