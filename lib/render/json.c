#include "render/json.h"

#include <string.h>

#include "base/text.h"
#include "render/utf8.h"

#define REPLACEMENT "\xef\xbf\xbd"

json_t *pv_json_address(pv_addr address)
{
	return address ? json_sprintf("0x%" PRIx64, address) : json_null();
}

json_t *pv_json_count(uint64_t count)
{
	return json_integer((json_int_t)PV_MIN(count, (uint64_t)INT64_MAX));
}

json_t *pv_json_string(const char *text)
{
	return pv_json_bytes(text, text ? strlen(text) : 0);
}

json_t *pv_json_bytes(const void *bytes, size_t size)
{
	if (!bytes)
		return json_null();
	json_t *string = json_stringn(bytes, size);
	if (string)
		return string;
	struct pv_text valid = {0};
	for (const char *at = bytes, *end = at + size; at < end;) {
		uint32_t character;
		size_t length = pv_utf8_decode(at, (size_t)(end - at), &character);
		if (length)
			pv_text_append(&valid, at, length);
		else
			pv_text_append(&valid, REPLACEMENT, sizeof(REPLACEMENT) - 1);
		at += length ? length : 1;
	}
	string = valid.failed ? NULL : json_stringn(valid.data, valid.length);
	pv_text_deinit(&valid);
	return string;
}

json_t *pv_json_place(const struct pv_place *place)
{
	if (!place || !(place->function || place->file || place->pc || place->symbol))
		return json_null();
	return json_pack("{so so so so so so so}", "function", pv_json_string(place->function),
			 "module", pv_json_string(place->module), "file",
			 pv_json_string(place->file), "line",
			 place->line ? json_integer(place->line) : json_null(), "last_line",
			 place->last_line ? json_integer(place->last_line) : json_null(), "pc",
			 pv_json_address(place->pc), "symbol", pv_json_string(place->symbol));
}

json_t *pv_json_places(const struct pv_place *places, size_t count)
{
	json_t *array = json_array();
	for (size_t i = 0; array && i < count; i++) {
		if (json_array_append_new(array, pv_json_place(&places[i]))) {
			json_decref(array);
			return NULL;
		}
	}
	return array;
}

json_t *pv_json_root(const struct pv_root *root)
{
	if (!root || !root->kind)
		return json_null();
	return json_pack("{so so so}", "kind", pv_json_string(root->kind), "name",
			 pv_json_string(root->name), "place", pv_json_place(&root->place));
}

json_t *pv_json_holder(const struct pv_holder *holder)
{
	if (!holder || (!holder->address && !holder->root.kind))
		return json_null();
	if (!holder->address)
		return json_pack("{so}", "root", pv_json_root(&holder->root));
	return json_pack("{so so so so*}", "address", pv_json_address(holder->address), "type",
			 pv_json_string(holder->type), "field", pv_json_string(holder->field),
			 "root", holder->root.kind ? pv_json_root(&holder->root) : NULL);
}

struct pv_error *pv_json_add(json_t *document, json_t *keys)
{
	return json_object_update_new(document, keys) ? pv_error_no_memory() : NULL;
}

struct pv_error *pv_json_append(json_t *array, json_t *item)
{
	return json_array_append_new(array, item) ? pv_error_no_memory() : NULL;
}

const char *pv_storage_name(enum pv_storage storage)
{
	static const char *const names[] = {[PV_STORAGE_MOVABLE] = "movable",
					    [PV_STORAGE_LARGE] = "large",
					    [PV_STORAGE_PINNED] = "pinned",
					    [PV_STORAGE_COMPACT] = "compact",
					    [PV_STORAGE_STATIC] = "static"};
	return names[storage];
}

json_t *pv_json_joined(json_t *object, json_t *keys)
{
	if (pv_succeeded(pv_json_add(object, keys)))
		return object;
	json_decref(object);
	return NULL;
}

void pv_json_extend(json_t **array, json_t *item)
{
	if (!json_array_append_new(*array, item))
		return;
	json_decref(*array);
	*array = NULL;
}

const char *pv_edge_kind_name(enum pv_edge_kind kind)
{
	static const char *const names[] = {
		[PV_EDGE_STRONG] = "strong", [PV_EDGE_INERT] = "strong",
		[PV_EDGE_KEYED] = "keyed",   [PV_EDGE_CONSERVATIVE] = "conservative",
		[PV_EDGE_WEAK] = "weak",
	};
	return names[kind];
}
