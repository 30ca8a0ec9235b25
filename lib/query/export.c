/* `export`: a file for another tool. */
#include "query/export.h"

#include <string.h>

#include "query/sampling.h"
#include "render/destination.h"
#include "render/write.h"

#define FORMAT_NAMES "jsonl|events"

static const struct format {
	const char *name;
	struct pv_error *(*write)(struct pv_export *export);
	const char *options; /* those that apply, each between spaces */
} formats[] = {
	{"jsonl", pv_export_jsonl, " "},
	{"events", pv_export_events, " object allocated type samples exact seed mine thunks "},
};

static struct pv_error *check_options(const struct pv_request *request, const struct format *format)
{
	/* The first two are --format and -o. */
	for (const struct pv_option *option = pv_request_query(request)->options + 2; option->name;
	     option++) {
		const char *listed = strstr(format->options, option->name);
		if (pv_request_option(request, option->name) && (!listed || listed[-1] != ' '))
			return pv_error(PV_ERR_USAGE,
					"--%s does not apply to the %s format. Leave it out.",
					option->name, format->name);
	}
	return NULL;
}

static struct pv_error *check_output(const struct pv_request *request, const char *path)
{
	if (!path)
		return pv_error(PV_ERR_USAGE, "`export` needs a file to write: add -o FILE.");
	if (!pv_names_stdout(path))
		return NULL;
	if (!pv_request_target(request))
		return pv_error(PV_ERR_USAGE, "-o %s is for the command line. Name a file.", path);
	if (pv_request_option(request, "json"))
		return pv_error(PV_ERR_USAGE,
				"-o %s and --json both need standard output. Name a file, or leave "
				"out --json.",
				path);
	return NULL;
}

static struct pv_error *answer(struct pv_session *session, const struct pv_request *request,
			       json_t *document)
{
	const char *name = pv_request_option(request, "format"),
		   *path = pv_request_option(request, "output");
	const struct format *format = NULL;
	struct pv_export export = {.session = session, .request = request};
	for (size_t i = 0; name && i < PV_COUNT(formats); i++)
		format = strcmp(formats[i].name, name) ? format : &formats[i];
	if (!format)
		return pv_error(PV_ERR_USAGE,
				"`export` needs --format, with one of " FORMAT_NAMES ".");
	PV_TRY(check_output(request, path));
	PV_TRY(check_options(request, format));
	PV_TRY(pv_sink_open(&export.sink, path));
	PV_TRY(pv_sink_close(&export.sink, format->write(&export)));
	return pv_json_add(document, json_pack("{ss so so so}", "format", format->name, "file",
					       pv_json_string(path), "bytes",
					       pv_json_count(export.sink.bytes), "records",
					       pv_json_count(export.sink.records)));
}

static void write_text(const json_t *document, struct pv_text *out)
{
	pv_text_printf(out, "Wrote ");
	pv_write_counted(out, pv_json_get_count(document, "records"), "record");
	pv_text_printf(out, " (");
	pv_write_size(out, pv_json_get_count(document, "bytes"));
	pv_text_printf(out, ") to ");
	pv_write_key(out, document, "file");
	pv_text_printf(out, ".\n");
}

const struct pv_query pv_query_export = {
	.name = "export",
	.summary = "Writes the object graph, or the lives of objects, to a file for another tool",
	.example = "--format jsonl -o heap.jsonl",
	.options =
		(const struct pv_option[]){
			{"format", FORMAT_NAMES, "what to write"},
			{"output", "FILE", "where to write it; - for standard output"},
			{"object", "OBJECT", "only this object"},
			{"allocated", NULL,
			 "choose among all that was allocated, not only what is live"},
			PV_SAMPLING_OPTIONS,
			{0},
		},
	.answer = answer,
	.write_text = write_text,
};
