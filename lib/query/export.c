/* `export`: a file for another tool. */
#include "query/export.h"

#include <string.h>

#include "query/sampling.h"
#include "render/destination.h"
#include "render/write.h"

#define FORMAT_NAMES "pprof|heapsnapshot|hp|folded|dot|jsonl|events|ruby-dump"
#define FOR_ALL "format output no-values"
#define SAMPLING "type samples exact seed mine thunks"

static const struct format {
	const char *name;
	struct pv_error *(*write)(struct pv_export *export);
	const char *options; /* those that apply besides FOR_ALL, between spaces */
	bool (*spans_run)(const struct pv_request *request); /* may be NULL */
} formats[] = {
	{"pprof", pv_export_pprof, "by allocated " SAMPLING, NULL},
	{"heapsnapshot", pv_export_heapsnapshot, "", NULL},
	{"hp", pv_export_hp, "by " SAMPLING, pv_export_hp_spans_run},
	{"folded", pv_export_folded, "by allocated lines " SAMPLING, NULL},
	{"dot", pv_export_dot, "object type limit mine thunks", NULL},
	{"jsonl", pv_export_jsonl, "", NULL},
	{"events", pv_export_events, "object allocated " SAMPLING, NULL},
	{"ruby-dump", pv_export_own_dump, "exact", NULL},
};

static const struct format *format_of(const struct pv_request *request)
{
	const char *name = pv_request_option(request, "format");
	for (size_t i = 0; name && i < PV_COUNT(formats); i++)
		if (!strcmp(formats[i].name, name))
			return &formats[i];
	return NULL;
}

static bool is_among(const char *word, const char *words)
{
	for (size_t length; *words; words += length + (words[length] == ' ')) {
		length = strcspn(words, " ");
		if (length == strlen(word) && !strncmp(words, word, length))
			return true;
	}
	return false;
}

struct pv_error *pv_export_refuse(const struct pv_export *export, const char *options,
				  const char *what)
{
	const struct pv_request *request = export->request;
	for (const struct pv_option *option = pv_request_query(request)->options; option->name;
	     option++)
		if (pv_request_option(request, option->name) && is_among(option->name, options))
			return pv_error(PV_ERR_USAGE, "--%s does not apply to %s. Leave it out.",
					option->name, what);
	return NULL;
}

static struct pv_error *check_options(const struct pv_request *request, const struct format *format)
{
	for (const struct pv_option *option = pv_request_query(request)->options; option->name;
	     option++)
		if (pv_request_option(request, option->name) && !is_among(option->name, FOR_ALL) &&
		    !is_among(option->name, format->options))
			return pv_error(PV_ERR_USAGE,
					"--%s does not apply to the %s format. Leave it out.",
					option->name, format->name);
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

/* Before any replay, which may be long. */
static struct pv_error *check_request(struct pv_session *session, const struct pv_request *request,
				      enum pv_journey journey)
{
	const struct format *format = format_of(request);
	if (!format)
		return pv_error(PV_ERR_USAGE,
				"`export` needs --format, with one of " FORMAT_NAMES ".");
	PV_TRY(check_output(request, pv_request_option(request, "output")));
	return check_options(request, format);
}

static struct pv_error *write_file(struct pv_export *export, const struct format *format)
{
	const char *path = pv_request_option(export->request, "output");
	PV_TRY(pv_sink_open(&export->sink, path));
	PV_TRY(pv_sink_close(&export->sink, format->write(export)));
	return pv_json_add(export->document,
			   json_pack("{ss so so so so}", "format", format->name, "file",
				     pv_json_string(path), "bytes",
				     pv_json_count(export->sink.bytes), "records",
				     pv_json_count(export->sink.records), "content",
				     pv_json_string(export->content.data)));
}

static struct pv_error *answer(struct pv_session *session, const struct pv_request *request,
			       json_t *document)
{
	struct pv_export export = {.session = session, .request = request, .document = document};
	PV_TRY(check_request(session, request, PV_JOURNEY_NONE));
	struct pv_error *error = write_file(&export, format_of(request));
	pv_text_deinit(&export.content);
	return error;
}

static bool spans_run(const struct pv_request *request)
{
	const struct format *format = format_of(request);
	return format && format->spans_run && format->spans_run(request);
}

static void write_text(const json_t *document, struct pv_text *out)
{
	pv_text_printf(out, "Wrote ");
	pv_write_counted(out, pv_json_get_count(document, "records"), "record");
	pv_text_printf(out, " (");
	pv_write_size(out, pv_json_get_count(document, "bytes"));
	pv_text_printf(out, ") to ");
	pv_write_key(out, document, "file");
	if (pv_json_get_string(document, "content")) {
		pv_text_printf(out, ": ");
		pv_write_key(out, document, "content");
	}
	pv_text_printf(out, ".\n");
}

const struct pv_query pv_query_export = {
	.name = "export",
	.summary = "Writes a file for pprof, Chrome DevTools, hp2ps, a flame graph or Graphviz",
	.example = "--format pprof -o heap.pb.gz",
	.options =
		(const struct pv_option[]){
			{"format", FORMAT_NAMES, "what to write"},
			{"output", "FILE", "where to write it; - for standard output"},
			{"by", "blame|pc|retainer|type", "what a stack or a band stands for"},
			{"object", "OBJECT", "only this object"},
			{"allocated", NULL,
			 "choose among all that was allocated, not only what is live"},
			{"lines", NULL, "for folded: give each frame its file and line"},
			{"limit", "N", "for dot: draw N paths to a type"},
			{"no-values", NULL, "leave out strings and other values from the heap"},
			PV_SAMPLING_OPTIONS,
			{0},
		},
	.required_options = 2,
	.announce = check_request,
	.answer = answer,
	.write_text = write_text,
	.spans_run = spans_run,
};
