#include "render/write.h"

#include <string.h>

#include "render/utf8.h"

void pv_write_size(struct pv_text *out, uint64_t bytes)
{
	static const char *const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
	if (bytes < 1024) {
		pv_text_printf(out, "%" PRIu64 " B", bytes);
		return;
	}
	/* In whole tenths, since %f would follow the locale of the debugger that we live in. */
	double amount = (double)bytes / 1024;
	size_t unit = 0;
	for (; amount >= 1023.95; unit++)
		amount /= 1024;
	unsigned tenths = ((unsigned)(amount * 20) + 1) / 2;
	pv_text_printf(out, "%u.%u %s", tenths / 10, tenths % 10, units[unit]);
}

void pv_write_count(struct pv_text *out, uint64_t count)
{
	uint64_t scale = 1;
	while (count / scale >= 1000)
		scale *= 1000;
	pv_text_printf(out, "%" PRIu64, count / scale);
	for (scale /= 1000; scale; scale /= 1000)
		pv_text_printf(out, ",%03" PRIu64, count / scale % 1000);
}

void pv_write_counted(struct pv_text *out, uint64_t count, const char *noun)
{
	pv_write_count(out, count);
	pv_text_printf(out, " %s%s", noun, count == 1 ? "" : "s");
}

/* C0, DEL and C1, and the marks that reorder what follows them. */
static bool is_control(uint32_t c)
{
	return c < 0x20 || (c >= 0x7f && c < 0xa0) || (c >= 0x202a && c <= 0x202e) ||
	       (c >= 0x2066 && c <= 0x2069);
}

static void write_escaped(struct pv_text *out, const char *text, size_t size, bool keep_newlines)
{
	for (const char *end = text + size; text < end;) {
		uint32_t c;
		size_t length = pv_utf8_decode(text, (size_t)(end - text), &c);
		if (length && (!is_control(c) || (c == '\n' && keep_newlines)))
			pv_text_append(out, text, length);
		else if (*text == '\n' || *text == '\t')
			pv_text_printf(out, "\\%c", *text == '\n' ? 'n' : 't');
		else if (length > 1)
			pv_text_printf(out, "\\u%04" PRIx32, c);
		else
			pv_text_printf(out, "\\x%02x", (uint8_t)*text);
		text += length ? length : 1;
	}
}

void pv_write_safe(struct pv_text *out, const char *text)
{
	text = text ? text : "?";
	write_escaped(out, text, strlen(text), false);
}

void pv_write_safe_lines(struct pv_text *out, const char *text)
{
	write_escaped(out, text, strlen(text), true);
}

void pv_write_key(struct pv_text *out, const json_t *object, const char *key)
{
	const json_t *string = json_object_get(object, key);
	if (json_is_string(string))
		write_escaped(out, json_string_value(string), json_string_length(string), false);
	else
		pv_write_safe(out, NULL);
}

static void write_line(struct pv_text *out, const json_t *place)
{
	pv_write_key(out, place, "file");
	if (pv_json_get_count(place, "line"))
		pv_text_printf(out, ":%" PRIu64, pv_json_get_count(place, "line"));
	if (pv_json_get_count(place, "last_line"))
		pv_text_printf(out, "-%" PRIu64, pv_json_get_count(place, "last_line"));
}

bool pv_has_telling_module(const json_t *place)
{
	const char *module = pv_json_get_string(place, "module");
	return module && strchr(module, '.');
}

void pv_write_place(struct pv_text *out, const json_t *place)
{
	const char *function = pv_json_get_string(place, "function");
	pv_write_safe(out, function ? function : "an unknown function");
	if (pv_json_get_string(place, "module")) {
		pv_text_printf(out, " in ");
		pv_write_key(out, place, "module");
	}
	if (pv_json_get_string(place, "file")) {
		pv_text_printf(out, " at ");
		write_line(out, place);
	} else if (pv_json_get_string(place, "pc")) {
		pv_text_printf(out, " at %s", pv_json_get_string(place, "pc"));
	}
	if (!function && pv_json_get_string(place, "symbol") && !pv_has_telling_module(place)) {
		pv_text_printf(out, " (nearest symbol: ");
		pv_write_key(out, place, "symbol");
		pv_text_printf(out, ")");
	}
}

void pv_write_root(struct pv_text *out, const json_t *root)
{
	const char *name = pv_json_get_string(root, "name");
	const json_t *place = json_object_get(root, "place");
	const char *function = pv_json_get_string(place, "function");
	pv_write_key(out, root, "kind");
	if (name) {
		pv_text_printf(out, " ");
		pv_write_safe(out, name);
	}
	bool new_function = function && (!name || strcmp(name, function) != 0);
	if (!new_function && !pv_json_get_string(place, "file"))
		return;
	pv_text_printf(out, " (");
	if (new_function)
		pv_write_place(out, place);
	else
		write_line(out, place);
	pv_text_printf(out, ")");
}

void pv_write_holder(struct pv_text *out, const json_t *holder)
{
	const json_t *root = json_object_get(holder, "root");
	if (json_is_object(root)) {
		pv_write_root(out, root);
	} else if (json_is_object(holder)) {
		pv_write_key(out, holder, pv_json_get_string(holder, "type") ? "type" : "address");
		if (pv_json_get_string(holder, "field")) {
			pv_text_printf(out, ", ");
			pv_write_key(out, holder, "field");
		}
	} else {
		pv_text_printf(out, "unknown");
	}
}
