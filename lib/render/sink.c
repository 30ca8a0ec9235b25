#include "render/sink.h"

#include "base/file.h"
#include "render/destination.h"

#define BUFFER_SIZE 65536

struct pv_error *pv_sink_open(struct pv_sink *sink, const char *path)
{
	*sink = (struct pv_sink){0};
	if (pv_names_stdout(path))
		return pv_draft_open_stdout(&sink->draft);
	PV_TRY(pv_check_destination(path));
	return pv_draft_open(path, &sink->draft);
}

static struct pv_error *flush(struct pv_sink *sink)
{
	if (sink->text.failed)
		return pv_error_no_memory();
	if (!pv_write_all(sink->draft.fd, sink->text.data, sink->text.length))
		return pv_error_errno("Cannot write %s", sink->draft.path);
	sink->bytes += sink->text.length;
	sink->text.length = 0;
	return NULL;
}

struct pv_error *pv_sink_spill(struct pv_sink *sink)
{
	return sink->text.length < BUFFER_SIZE && !sink->text.failed ? NULL : flush(sink);
}

struct pv_error *pv_sink_next(struct pv_sink *sink)
{
	sink->records++;
	return pv_sink_spill(sink);
}

static int append(const char *bytes, size_t size, void *out)
{
	pv_text_append(out, bytes, size);
	return 0;
}

void pv_write_json(struct pv_text *out, json_t *value)
{
	out->failed |= json_dump_callback(value, append, out,
					  JSON_COMPACT | JSON_ENSURE_ASCII | JSON_ENCODE_ANY) != 0;
	json_decref(value);
}

struct pv_error *pv_sink_json(struct pv_sink *sink, json_t *value)
{
	pv_write_json(&sink->text, value);
	pv_text_append(&sink->text, "\n", 1);
	return pv_sink_next(sink);
}

struct pv_error *pv_sink_close(struct pv_sink *sink, struct pv_error *error)
{
	error = error ? error : flush(sink);
	pv_text_deinit(&sink->text);
	if (!error)
		return pv_draft_finish(&sink->draft);
	pv_draft_discard(&sink->draft);
	return error;
}
