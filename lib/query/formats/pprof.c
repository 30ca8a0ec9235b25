/*
 * `export --format pprof`: a gzipped Profile of pprof's profile.proto, with the sample types of
 * Go's heap profiles. The fields of a message may come in any order, so each goes out as it is
 * made.
 */
#include "query/formats/gzip.h"
#include "query/formats/labels.h"
#include "query/formats/profile.h"

/* The numbers of the fields, message by message. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_PERIOD_TYPE = 11,
	PROFILE_COMMENT = 13,
	PROFILE_DEFAULT_SAMPLE_TYPE = 14,
	VALUE_TYPE = 1,
	VALUE_UNIT = 2,
	SAMPLE_LOCATION = 1,
	SAMPLE_VALUE = 2,
	SAMPLE_LABEL = 3,
	LABEL_KEY = 1,
	LABEL_STRING = 2,
	MAPPING_ID = 1,
	MAPPING_FILE = 5,
	MAPPING_HAS_FUNCTIONS = 7,
	MAPPING_HAS_FILES = 8,
	MAPPING_HAS_LINES = 9,
	LOCATION_ID = 1,
	LOCATION_MAPPING = 2,
	LOCATION_LINE = 4,
	LINE_FUNCTION = 1,
	LINE_NUMBER = 2,
	FUNCTION_ID = 1,
	FUNCTION_NAME = 2,
	FUNCTION_FILE = 4
};

enum {
	WIRE_VARINT = 0,
	WIRE_BYTES = 2
};

#define THE_MAPPING 1

static const struct {
	const char *objects, *bytes;
} sample_types[PV_POPULATIONS] = {[PV_ALLOCATED] = {"alloc_objects", "alloc_space"},
				  [PV_LIVE] = {"inuse_objects", "inuse_space"}};

struct writer {
	struct pv_export *export;
	struct pv_stacks stacks;
	struct pv_gzip gzip;
	struct pv_text profile, message, part; /* each goes into the one before */
};

static void put_varint(struct pv_text *out, uint64_t value)
{
	uint8_t bytes[10];
	size_t count = 0;
	for (; value >= 0x80; value >>= 7)
		bytes[count++] = (uint8_t)(value | 0x80);
	bytes[count++] = (uint8_t)value;
	pv_text_append(out, bytes, count);
}

static void put_number(struct pv_text *out, unsigned field, uint64_t value)
{
	put_varint(out, field << 3 | WIRE_VARINT);
	put_varint(out, value);
}

/* Leaves `inner` with no length. */
static void put_nested(struct pv_text *out, unsigned field, struct pv_text *inner)
{
	put_varint(out, field << 3 | WIRE_BYTES);
	put_varint(out, inner->length);
	if (inner->length)
		pv_text_append(out, inner->data, inner->length);
	out->failed |= inner->failed;
	inner->length = 0;
}

static struct pv_error *send_message(struct writer *writer, unsigned field)
{
	put_nested(&writer->profile, field, &writer->message);
	return pv_gzip_write(&writer->gzip, &writer->profile);
}

static struct pv_error *send_type(struct writer *writer, unsigned field, const char *type,
				  const char *unit)
{
	put_number(&writer->message, VALUE_TYPE, pv_names_add(&writer->stacks.names, type));
	put_number(&writer->message, VALUE_UNIT, pv_names_add(&writer->stacks.names, unit));
	return send_message(writer, field);
}

static struct pv_error *send_heading(struct writer *writer)
{
	struct pv_names *names = &writer->stacks.names;
	struct pv_text text = {0};
	const char *last = NULL;
	for (size_t i = 0; i < PV_POPULATIONS; i++) {
		if (!writer->stacks.has[i])
			continue;
		last = sample_types[i].bytes;
		PV_TRY(send_type(writer, PROFILE_SAMPLE_TYPE, sample_types[i].objects, "count"));
		PV_TRY(send_type(writer, PROFILE_SAMPLE_TYPE, last, "bytes"));
	}
	PV_TRY(send_type(writer, PROFILE_PERIOD_TYPE, "space", "bytes"));
	put_number(&writer->profile, PROFILE_DEFAULT_SAMPLE_TYPE, pv_names_add(names, last));
	pv_label_title(&text, writer->export);
	put_number(&writer->profile, PROFILE_COMMENT, pv_names_take(names, &text));

	/* With these three, pprof does not try to name the code itself. */
	put_number(&writer->message, MAPPING_HAS_FUNCTIONS, true);
	put_number(&writer->message, MAPPING_HAS_FILES, true);
	put_number(&writer->message, MAPPING_HAS_LINES, true);
	put_number(&writer->message, MAPPING_ID, THE_MAPPING);
	pv_label_program(&text, writer->export->session);
	put_number(&writer->message, MAPPING_FILE, pv_names_take(names, &text));
	return send_message(writer, PROFILE_MAPPING);
}

static struct pv_error *send_sample(struct writer *writer, const struct pv_stack *node)
{
	struct pv_stacks *stacks = &writer->stacks;
	const struct pv_stack *nodes = stacks->nodes.items;
	for (const struct pv_stack *at = node; at != nodes; at = &nodes[at->caller])
		if (at->location)
			put_varint(&writer->part, at->location);
	put_nested(&writer->message, SAMPLE_LOCATION, &writer->part);
	for (size_t i = 0; i < PV_POPULATIONS; i++) {
		if (!stacks->has[i])
			continue;
		put_varint(&writer->part, (uint64_t)node->own[i].objects);
		put_varint(&writer->part, (uint64_t)node->own[i].bytes);
	}
	put_nested(&writer->message, SAMPLE_VALUE, &writer->part);
	if (node->type) {
		put_number(&writer->part, LABEL_KEY, pv_names_add(&stacks->names, "type"));
		put_number(&writer->part, LABEL_STRING, node->type);
		put_nested(&writer->message, SAMPLE_LABEL, &writer->part);
	}
	writer->export->sink.records++;
	return send_message(writer, PROFILE_SAMPLE);
}

static struct pv_error *send_code(struct writer *writer)
{
	uint64_t id = 0;
	pv_vec_each(location, &writer->stacks.locations.all) {
		put_number(&writer->message, LOCATION_ID, ++id);
		put_number(&writer->message, LOCATION_MAPPING, THE_MAPPING);
		put_number(&writer->part, LINE_FUNCTION, location->first);
		put_number(&writer->part, LINE_NUMBER, location->second);
		put_nested(&writer->message, LOCATION_LINE, &writer->part);
		PV_TRY(send_message(writer, PROFILE_LOCATION));
	}
	id = 0;
	/* With no system name, pprof does not take a name with brackets for one of C++. */
	pv_vec_each(function, &writer->stacks.functions.all) {
		put_number(&writer->message, FUNCTION_ID, ++id);
		put_number(&writer->message, FUNCTION_NAME, function->first);
		put_number(&writer->message, FUNCTION_FILE, function->second);
		PV_TRY(send_message(writer, PROFILE_FUNCTION));
	}
	return NULL;
}

static struct pv_error *send_profile(struct writer *writer)
{
	const struct pv_stacks *stacks = &writer->stacks;
	PV_TRY(send_heading(writer));
	pv_vec_each(node, &stacks->nodes) {
		if (node->own[PV_LIVE].bytes > 0 || node->own[PV_ALLOCATED].bytes > 0)
			PV_TRY(send_sample(writer, node));
		PV_TRY(pv_progress_tick(pv_session_progress(writer->export->session),
					"Writing stacks", (uint64_t)(node - stacks->nodes.items),
					stacks->nodes.count));
	}
	PV_TRY(send_code(writer));
	pv_vec_each(name, &stacks->names.all) {
		pv_label_safe(&writer->message, *name, "");
		PV_TRY(send_message(writer, PROFILE_STRING));
	}
	return pv_stacks_check(stacks);
}

struct pv_error *pv_export_pprof(struct pv_export *export)
{
	struct writer writer = {.export = export,
				.stacks = {.with_lines = true, .with_types = true}};
	struct pv_error *error = pv_export_stacks(export, true, &writer.stacks);
	if (!error)
		error = pv_gzip_open(&writer.gzip, &export->sink);
	if (!error)
		error = pv_gzip_close(&writer.gzip, send_profile(&writer));
	pv_text_deinit(&writer.profile);
	pv_text_deinit(&writer.message);
	pv_text_deinit(&writer.part);
	pv_stacks_deinit(&writer.stacks);
	return error;
}
