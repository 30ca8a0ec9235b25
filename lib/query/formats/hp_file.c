#include "query/formats/hp_file.h"

#include <string.h>

#include "query/formats/labels.h"

#define MILLION 1000000

static const struct {
	const char *name;
	uint64_t size;
} units[] = {[PV_HP_NANOSECONDS] = {"seconds", 1000000000},
	     [PV_HP_BYTES_ALLOCATED] = {"MiB allocated", 1 << 20},
	     [PV_HP_SNAPSHOT] = {"snapshot", 1}};

static const char *const keywords[] = {"JOB",  "DATE",	       "SAMPLE_UNIT", "VALUE_UNIT",
				       "MARK", "BEGIN_SAMPLE", "END_SAMPLE"};

static bool is_balanced(const char *text)
{
	long depth = 0;
	for (; *text && depth >= 0; text++)
		depth += (*text == '(') - (*text == ')');
	return depth == 0;
}

/* Whether a reader would take it for a number or a keyword. Some look only at a line's start. */
static bool is_mistakable(const char *name)
{
	for (size_t i = 0; i < PV_COUNT(keywords); i++)
		if (!strncmp(name, keywords[i], strlen(keywords[i])))
			return true;
	return *name >= '0' && *name <= '9';
}

/*
 * The format has no escapes, and hp2ps copies names into strings of PostScript, where a backslash
 * or a lone bracket would let the rest run as code. So those are written as in a URL.
 */
static void write_name(struct pv_text *out, const char *name, bool is_quoted)
{
	struct pv_text safe = {0};
	pv_label_safe(&safe, name && *name ? name : "?", "");
	const char *text = safe.data ? safe.data : "";
	const char *reserved = is_balanced(text) ? "\\\"" : "\\\"()";
	for (const char *at = text; *at; at++) {
		if (strchr(reserved, *at) || (at == text && !is_quoted && is_mistakable(text)))
			pv_text_printf(out, "%%%02X", (unsigned char)*at);
		else
			pv_text_append(out, *at == ' ' && !is_quoted ? "_" : at, 1);
	}
	out->failed |= safe.failed;
	pv_text_deinit(&safe);
}

struct pv_error *pv_hp_begin(struct pv_hp_file *file)
{
	struct pv_text title = {0}, *out = &file->export->sink.text;
	struct pv_runtime *runtime;
	PV_TRY(pv_session_runtime(file->export->session, &runtime));
	pv_label_title(&title, file->export);
	pv_text_printf(out, "JOB \"");
	write_name(out, title.data, true);
	/* A target does not say when it ran. Readers only print this line. */
	pv_text_printf(out, "\"\nDATE \"");
	write_name(out, runtime->name, true);
	pv_text_printf(out, "\"\nSAMPLE_UNIT \"%s\"\nVALUE_UNIT \"bytes\"\n",
		       units[file->axis].name);
	pv_text_deinit(&title);
	if (file->axis == PV_HP_SNAPSHOT)
		return NULL;
	pv_hp_begin_sample(file, 0);
	return pv_hp_end_sample(file);
}

/* In whole numbers, since %f would follow the locale of the debugger that we live in. */
static void write_position(struct pv_hp_file *file, const char *keyword)
{
	uint64_t unit = units[file->axis].size;
	pv_text_printf(&file->export->sink.text, "%s %" PRIu64 ".%06" PRIu64 "\n", keyword,
		       file->position / unit, file->position % unit * MILLION / unit);
}

void pv_hp_begin_sample(struct pv_hp_file *file, uint64_t position)
{
	file->position = PV_MAX(file->position, position);
	write_position(file, "BEGIN_SAMPLE");
}

struct pv_error *pv_hp_band(struct pv_hp_file *file, const char *name, uint64_t bytes)
{
	struct pv_sink *sink = &file->export->sink;
	if (!bytes)
		return NULL;
	write_name(&sink->text, name, false);
	pv_text_printf(&sink->text, "\t%" PRIu64 "\n", bytes);
	return pv_sink_spill(sink);
}

struct pv_error *pv_hp_end_sample(struct pv_hp_file *file)
{
	write_position(file, "END_SAMPLE");
	return pv_sink_next(&file->export->sink);
}
