/* Gathers the parts of a report, each with its warnings, or with why it had to be left out. */
#include <string.h>

#include "query/heap.h"
#include "query/report.h"
#include "query/request.h"
#include "render/write.h"

#define MOST_WARNINGS 20

/* Those that need no replay beyond the moment come first. */
static const struct part {
	const char *key;
	pv_report_part *add;
	bool is_needed;	    /* there is no report without it */
	bool passes_moment; /* a replay that diverges here casts no doubt on the parts before */
} parts[] = {
	{"census", pv_report_census, .is_needed = true},
	{"sites", pv_report_sites, .is_needed = false},
	{"findings", pv_report_findings, .is_needed = false},
	{"dominators", pv_report_dominators, .is_needed = false},
	{"flame", pv_report_flame, .is_needed = false},
	{"memory", pv_report_memory, .passes_moment = true},
	{"collections", pv_report_collections, .passes_moment = true},
};

struct pv_error *pv_report_ask(struct pv_report *report, const char *const *words, json_t **keys)
{
	struct pv_request *request;
	int count = 0;
	while (words[count])
		count++;
	*keys = json_object();
	if (!*keys)
		return pv_error_no_memory();
	PV_TRY(pv_request_parse(PV_FRONT_SHELL, count, words, &request));
	struct pv_error *error = request->query->answer(report->session, request, *keys);
	pv_request_destroy(request);
	return error;
}

struct pv_error *pv_report_graph(struct pv_report *report, struct pv_graph **graph)
{
	PV_TRY(pv_query_graph(report->session, graph));
	if ((*graph)->total.bytes == pv_json_get_count(report->census, "bytes"))
		return NULL;
	return pv_error(PV_ERR_BAD_HEAP, "The heap changed while the report was being made. "
					 "Stop every thread and try again.");
}

static struct pv_error *leave_out(struct pv_report *report, bool whole, const char *reason)
{
	return pv_json_append(json_object_get(report->data, "left_out"),
			      json_pack("{ss sb so}", "part", report->part, "whole", whole,
					"reason", pv_report_sentence(reason)));
}

struct pv_error *pv_report_omit(struct pv_report *report, uint64_t count, const char *noun,
				const char *why)
{
	struct pv_text reason = {0};
	if (!count)
		return NULL;
	pv_write_counted(&reason, count, noun);
	pv_text_printf(&reason, " %s left out: %s.", count == 1 ? "is" : "are", why);
	struct pv_error *error =
		reason.failed ? pv_error_no_memory() : leave_out(report, false, reason.data);
	pv_text_deinit(&reason);
	return error;
}

/* The session's warnings only grow, so those past `*seen` bytes are the last part's. */
static json_t *new_warnings(struct pv_session *session, size_t *seen)
{
	struct pv_answer_notes notes;
	pv_session_notes(session, &notes);
	json_t *list = notes.warnings.failed ? NULL : json_array();
	for (size_t at = *seen; list && at < notes.warnings.length;) {
		char *line = notes.warnings.data + at;
		size_t length = strcspn(line, "\n");
		line[length] = '\0';
		at += length + 1;
		if (json_array_size(list) < MOST_WARNINGS)
			pv_json_extend(&list, pv_report_sentence(line));
		else if (json_array_size(list) == MOST_WARNINGS)
			pv_json_extend(&list, json_string("`report` printed more warnings."));
	}
	*seen = notes.warnings.length;
	pv_text_deinit(&notes.warnings);
	return list;
}

static bool is_fatal(const struct part *part, const struct pv_error *error)
{
	return part->is_needed || error->code == PV_ERR_USAGE || error->code == PV_ERR_CANCELLED ||
	       error->code == PV_ERR_NO_MEMORY ||
	       (error->code == PV_ERR_DIVERGED && !part->passes_moment);
}

/* Takes the error. A part that the target cannot have leaves the rest complete. */
static struct pv_error *do_without(struct pv_report *report, struct pv_error *cause)
{
	if (cause->code != PV_ERR_NO_RECORDING && cause->code != PV_ERR_UNSUPPORTED)
		pv_session_partial(report->session, "The report lacks its part on %s. %s",
				   report->part, cause->message);
	struct pv_error *error = leave_out(report, true, cause->message);
	pv_error_free(cause);
	return error ? error : pv_json_add(report->data, json_pack("{sn}", report->part));
}

static struct pv_error *add_part(struct pv_report *report, const struct part *part, size_t *seen)
{
	report->part = part->key;
	PV_TRY(pv_json_add(report->data, json_pack("{s{}}", part->key)));
	struct pv_error *error = part->add(report, json_object_get(report->data, part->key));
	if (error)
		PV_TRY(is_fatal(part, error) ? error : do_without(report, error));
	return pv_json_add(json_object_get(report->data, "warnings"),
			   json_pack("{so}", part->key, new_warnings(report->session, seen)));
}

static struct pv_error *add_heading(struct pv_report *report)
{
	struct pv_runtime *runtime;
	struct pv_answer_notes notes;
	PV_TRY(pv_session_runtime(report->session, &runtime));
	const struct pv_image *program = pv_symbols_image(runtime->symbols, 0);
	const char *name = program ? program->name : NULL;
	const char *slash = name ? strrchr(name, '/') : NULL;
	pv_session_notes(report->session, &notes);
	pv_text_deinit(&notes.warnings);
	return pv_json_add(report->data,
			   json_pack("{so so so so so sb sb ss}", "program",
				     pv_report_string(slash ? slash + 1 : name), "runtime",
				     pv_report_string(runtime->name), "moment",
				     pv_report_string(notes.moment.name), "moment_details",
				     pv_moment_details(&notes.moment), "assumed_layout",
				     pv_report_string(notes.assumed_layout), "partial",
				     notes.partial, "values", report->has_values, "version",
				     PACKAGE_VERSION));
}

struct pv_error *pv_report_gather(struct pv_report *report)
{
	size_t seen = 0;
	report->data = json_pack("{s[] s{}}", "left_out", "warnings");
	if (!report->data)
		return pv_error_no_memory();
	for (size_t i = 0; i < PV_COUNT(parts); i++)
		PV_TRY(add_part(report, &parts[i], &seen));
	report->part = "charts";
	if (!pv_report_has_charts())
		PV_TRY(leave_out(report, true,
				 "This Provenance was built without Chart.js. Install Debian's "
				 "libjs-chart.js, and run configure and make again."));
	return add_heading(report);
}
