#include "query/numbering.h"

#include <stdio.h>
#include <string.h>

struct pending {
	const json_t *value;
	const char *path; /* what is left of it */
};

/* Adds the addresses at one dotted path, which goes into every item of a list on the way. */
static bool gather(const json_t *document, const char *path, struct pv_map *objects)
{
	PV_VEC(struct pending) stack = {0};
	bool ok = pv_vec_push(&stack, (struct pending){document, path});
	while (ok && stack.count) {
		struct pending next = stack.items[--stack.count];
		size_t length = strcspn(next.path, ". ");
		const char *text = json_string_value(next.value);
		for (size_t i = 0; ok && i < json_array_size(next.value); i++)
			ok = pv_vec_push(
				&stack, (struct pending){json_array_get(next.value, i), next.path});
		if (json_is_object(next.value) && length)
			ok = pv_vec_push(
				&stack,
				(struct pending){json_object_getn(next.value, next.path, length),
						 next.path + length + (next.path[length] == '.')});
		if (text && !length && !strncmp(text, "0x", 2))
			ok = pv_map_put(objects, strtoull(text, NULL, 16), objects);
	}
	pv_vec_deinit(&stack);
	return ok;
}

/* The first of `objects` on the line, which it then takes out of the running. 0 if none. */
static pv_addr take_object(const char *line, size_t length, struct pv_map *objects)
{
	const char *end = line + length;
	for (const char *at = line; (at = memmem(at, (size_t)(end - at), "0x", 2)); at += 2) {
		pv_addr address = strtoull(at, NULL, 16);
		if (pv_map_get(objects, address) == objects) {
			pv_map_entry(objects, address)->value = (void *)line;
			return address;
		}
	}
	return 0;
}

static void number_lines(struct pv_map *objects, int64_t collections, struct pv_results *results,
			 struct pv_reply *reply)
{
	size_t index = 0;
	for (const char *line = reply->out.data; line && *line; index++) {
		size_t length = strcspn(line, "\n");
		struct pv_numbered numbered = {.line = index,
					       .address = take_object(line, length, objects)};
		line += length + (line[length] == '\n');
		if (!numbered.address)
			continue;
		numbered.number = pv_results_number(
			results, (struct pv_result){numbered.address, collections});
		if (!numbered.number || !pv_vec_push(&reply->numbered, numbered))
			return;
	}
}

void pv_number_results(const struct pv_request *request, const json_t *document,
		       struct pv_results *results, struct pv_reply *reply)
{
	const json_t *collections =
		json_object_get(json_object_get(document, "moment_details"), "collections");
	struct pv_map objects = {0};
	bool ok = json_is_integer(collections);
	for (const char *path = pv_request_query(request)->results; ok && path;
	     path = strchr(path, ' ')) {
		path += *path == ' ';
		ok = gather(document, path, &objects);
	}
	if (ok)
		number_lines(&objects, json_integer_value(collections), results, reply);
	pv_map_deinit(&objects, NULL);
}

void pv_label_results(struct pv_reply *reply, const char *prefix)
{
	if (!reply->numbered.count || pv_reply_is_json(reply))
		return;
	int width = 0;
	pv_vec_each(numbered, &reply->numbered)
		width = PV_MAX(width, snprintf(NULL, 0, "%" PRIu64, numbered->number));
	struct pv_text out = {0};
	size_t index = 0, next = 0;
	for (const char *line = reply->out.data; *line; index++) {
		size_t length = strcspn(line, "\n");
		if (next < reply->numbered.count && reply->numbered.items[next].line == index)
			pv_text_printf(&out, "%s%-*" PRIu64 "  ", prefix, width,
				       reply->numbered.items[next++].number);
		else if (length)
			pv_text_printf(&out, "%*s", (int)strlen(prefix) + width + 2, "");
		length += line[length] == '\n';
		pv_text_append(&out, line, length);
		line += length;
	}
	pv_text_deinit(out.failed ? &out : &reply->out);
	if (out.data)
		reply->out = out;
}
