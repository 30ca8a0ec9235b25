/* `report`: one HTML page about the heap, which needs no other file. */
#include "query/report.h"

#include <string.h>
#include <sys/stat.h>

#include "render/destination.h"
#include "render/write.h"

static struct pv_error *check_output(const struct pv_request *request)
{
	const char *path = pv_request_option(request, "output");
	if (!path || !*path)
		return pv_error(PV_ERR_USAGE, "`report` needs a file to write: add -o FILE.html.");
	if (!pv_names_stdout(path))
		return pv_check_destination(path);
	if (pv_request_target(request) && !pv_request_option(request, "json"))
		return NULL;
	return pv_error(PV_ERR_USAGE,
			"-o %s is for the command line, and not with --json. Name a file.", path);
}

static struct pv_error *announce(struct pv_session *session, const struct pv_request *request,
				 enum pv_journey journey)
{
	const char *folder;
	struct stat status;
	for (size_t i = 0; (folder = pv_request_nth_option(request, "source", i)); i++)
		if (stat(folder, &status) || !S_ISDIR(status.st_mode))
			return pv_error(PV_ERR_USAGE, "--source needs a folder, and %s is not one.",
					folder);
	return check_output(request);
}

static bool has_item(const json_t *array, const json_t *item)
{
	for (size_t i = 0; i < json_array_size(array); i++)
		if (json_equal(json_array_get(array, i), item))
			return true;
	return false;
}

static struct pv_error *summarise(const struct pv_report *report, json_t *document)
{
	const json_t *findings = json_object_get(json_object_get(report->data, "findings"), "list");
	PV_TRY(pv_json_add(document, json_pack("{sb s[] s[] sO}", "values", report->has_values,
					       "findings", "sources", "left_out",
					       json_object_get(report->data, "left_out"))));
	json_t *sources = json_object_get(document, "sources");
	for (size_t i = 0; i < json_array_size(findings); i++) {
		const json_t *finding = json_array_get(findings, i);
		json_t *path = json_object_get(json_object_get(finding, "source"), "file");
		PV_TRY(pv_json_append(json_object_get(document, "findings"),
				      json_pack("{sO sO sO}", "kind",
						json_object_get(finding, "kind"), "name",
						json_object_get(finding, "name"), "bytes",
						json_object_get(finding, "bytes"))));
		if (path && !has_item(sources, path))
			PV_TRY(pv_json_append(sources, json_incref(path)));
	}
	return NULL;
}

static struct pv_error *write_report(struct pv_report *report, struct pv_sink *sink,
				     json_t *document)
{
	PV_TRY(pv_report_gather(report));
	PV_TRY(summarise(report, document));
	return pv_report_write_page(report->data, sink);
}

static struct pv_error *answer(struct pv_session *session, const struct pv_request *request,
			       json_t *document)
{
	const char *path = pv_request_option(request, "output");
	struct pv_report report = {.session = session,
				   .request = request,
				   .has_values = !pv_request_option(request, "no-values")};
	struct pv_sink sink;
	PV_TRY(pv_sink_open(&sink, path));
	struct pv_error *error = pv_sink_close(&sink, write_report(&report, &sink, document));
	pv_sampling_deinit(&report.live);
	json_decref(report.census);
	json_decref(report.stats);
	json_decref(report.data);
	PV_TRY(error);
	return pv_json_add(document, json_pack("{so so}", "file", pv_json_string(path), "bytes",
					       pv_json_count(sink.bytes)));
}

static void write_suspects(const json_t *findings, struct pv_text *out)
{
	for (size_t i = 0; i < json_array_size(findings); i++) {
		const json_t *finding = json_array_get(findings, i);
		if (strcmp(pv_json_get_string(finding, "kind"), "suspect") != 0)
			continue;
		pv_text_printf(out, "Leak suspect: ");
		pv_write_key(out, finding, "name");
		pv_text_printf(out, ", with about ");
		pv_write_size(out, pv_json_get_count(finding, "bytes"));
		pv_text_printf(out, "\n");
	}
}

/* Parts that are left out for one reason share a line. */
static void write_missing(const json_t *left_out, struct pv_text *out)
{
	PV_VEC(const json_t *) whole = {0};
	for (size_t i = 0; i < json_array_size(left_out); i++)
		if (json_is_true(json_object_get(json_array_get(left_out, i), "whole")))
			out->failed |= !pv_vec_push(&whole, json_array_get(left_out, i));
	bool opens = true;
	for (size_t i = 0; i < whole.count; i++) {
		pv_text_printf(out, "%s%s", opens ? "Left out: " : ", ",
			       pv_json_get_string(whole.items[i], "part"));
		opens = i + 1 == whole.count ||
			!json_equal(json_object_get(whole.items[i], "reason"),
				    json_object_get(whole.items[i + 1], "reason"));
		if (opens)
			pv_text_printf(out, ". %s\n", pv_json_get_string(whole.items[i], "reason"));
	}
	pv_vec_deinit(&whole);
}

static void write_text(const json_t *document, struct pv_text *out)
{
	const json_t *sources = json_object_get(document, "sources");
	pv_text_printf(out, "Wrote ");
	pv_write_key(out, document, "file");
	pv_text_printf(out, " (");
	pv_write_size(out, pv_json_get_count(document, "bytes"));
	pv_text_printf(out, ").\n");
	write_suspects(json_object_get(document, "findings"), out);
	write_missing(json_object_get(document, "left_out"), out);
	if (json_is_true(json_object_get(document, "values")))
		pv_text_printf(out,
			       "It holds values from the heap. --no-values leaves them out.\n");
	for (size_t i = 0; i < json_array_size(sources); i++)
		pv_text_printf(
			out, "%s%s%s", i ? ", " : "It quotes ",
			json_string_value(json_array_get(sources, i)),
			i + 1 < json_array_size(sources) ? "" : ". --no-source leaves that out.\n");
}

const struct pv_query pv_query_report = {
	.name = "report",
	.summary = "Writes one HTML page: leak suspects, charts, dominators and a census",
	.example = "-o heap.html",
	.options =
		(const struct pv_option[]){
			{"output", "FILE", "where to write it; - for standard output"},
			{"no-values", NULL, "leave out values from the heap"},
			{"no-source", NULL, "leave out the excerpts of source code"},
			{"source", "DIR", "look for source files here first; may be repeated"},
			{"samples", "N", "how many samples to take (default: 4000)"},
			{"seed", "N", "draw another sample (default: 1)"},
			PV_BLAME_OPTIONS,
			{0},
		},
	.required_options = 1,
	.announce = announce,
	.answer = answer,
	.write_text = write_text,
};
