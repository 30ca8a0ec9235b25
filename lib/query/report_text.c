/* The target's text, made fit for a page: valid, visible, and of bounded length. */
#include <string.h>

#include "query/report.h"
#include "render/write.h"

/* In bytes of the file. */
#define MOST_STRING 256
#define MOST_SENTENCE 1500
#define ELLIPSIS "\xe2\x80\xa6"

static size_t cost_of(char byte)
{
	return byte == '<' ? sizeof("\\u003c") - 1 : byte == '"' || byte == '\\' ? 2 : 1;
}

static bool is_inside_character(char byte)
{
	return (byte & 0xc0) == 0x80;
}

/* Cuts from the middle, since a place ends with its line. Empties `text`, which is valid UTF-8. */
static json_t *clipped(struct pv_text *text, size_t most)
{
	const char *data = text->data ? text->data : "";
	size_t head = 0, tail = text->length, cost = 0;
	while (head < tail && cost < most * 3 / 4)
		cost += cost_of(data[head++]);
	while (head < tail && cost < most)
		cost += cost_of(data[--tail]);
	bool is_cut = head < tail;
	while (is_cut && is_inside_character(data[head]))
		head--;
	while (is_cut && is_inside_character(data[tail]))
		tail++;
	json_t *string = text->failed ? NULL
				      : json_sprintf("%.*s%s%s", (int)head, data,
						     is_cut ? ELLIPSIS : "", data + tail);
	pv_text_deinit(text);
	return string;
}

static json_t *visible(const char *text, size_t most)
{
	struct pv_text safe = {0};
	if (!text)
		return json_null();
	pv_write_safe(&safe, text);
	return clipped(&safe, most);
}

json_t *pv_report_string(const char *text)
{
	return visible(text, MOST_STRING);
}

json_t *pv_report_sentence(const char *text)
{
	return visible(text, MOST_SENTENCE);
}

/* A value may itself have brackets, or be cut short of its last, so all that follows goes. */
json_t *pv_report_name(const struct pv_report *report, const char *text)
{
	static const char *const brackets[][2] = {{"\"", "\""}, {"[", "]"}, {" (", ")"}};
	for (const char *at = text; at && *at && !report->has_values; at++) {
		for (size_t i = 0; i < PV_COUNT(brackets); i++) {
			if (strncmp(at, brackets[i][0], strlen(brackets[i][0])) != 0)
				continue;
			char *start = pv_format("%.*s%s" ELLIPSIS "%s", (int)(at - text), text,
						brackets[i][0], brackets[i][1]);
			json_t *name = start ? pv_report_string(start) : NULL;
			free(start);
			return name;
		}
	}
	return pv_report_string(text);
}

json_t *pv_report_json_place(const json_t *place)
{
	struct pv_text text = {0};
	if (!json_is_object(place))
		return json_null();
	pv_write_place(&text, place);
	return clipped(&text, MOST_STRING);
}

json_t *pv_report_place(const struct pv_place *place)
{
	json_t *described = pv_json_place(place);
	json_t *words = described ? pv_report_json_place(described) : NULL;
	json_decref(described);
	return words;
}

json_t *pv_report_root(const struct pv_report *report, const json_t *root)
{
	if (!json_is_object(root))
		return root ? json_null() : NULL;
	const json_t *place = json_object_get(root, "place");
	bool is_telling =
		pv_json_get_string(place, "function") || pv_json_get_string(place, "file");
	return json_pack("{so so so}", "kind", pv_report_string(pv_json_get_string(root, "kind")),
			 "name", pv_report_name(report, pv_json_get_string(root, "name")), "place",
			 pv_report_json_place(is_telling ? place : NULL));
}
