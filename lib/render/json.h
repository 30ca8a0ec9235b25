/*
 * The pieces that JSON documents share. Each maker gives a new reference, or NULL if memory ran
 * out, which json_pack("o") and json_object_set_new() pass on. Unknown becomes JSON's null.
 */
#ifndef PV_RENDER_JSON_H
#define PV_RENDER_JSON_H

#include <jansson.h>

#include "runtime/runtime.h"

/* "0x…", or null for 0. */
json_t *pv_json_address(pv_addr address);
json_t *pv_json_count(uint64_t count);
/* Any bytes: what is not UTF-8 becomes U+FFFD. NULL becomes null. */
json_t *pv_json_string(const char *text);
json_t *pv_json_bytes(const void *bytes, size_t size);
/* {function, file, line, last_line, pc, symbol}, or null if `place` is NULL or nothing is known of
 * it. */
json_t *pv_json_place(const struct pv_place *place);
json_t *pv_json_places(const struct pv_place *places, size_t count);
/* {kind, name, place}, or null if it has no kind. */
json_t *pv_json_root(const struct pv_root *root);
/* {address, type, field}, {root}, all four for a stack, or null if nothing is known. */
json_t *pv_json_holder(const struct pv_holder *holder);

/* "movable", "large" and so on. */
const char *pv_storage_name(enum pv_storage storage);
const char *pv_edge_kind_name(enum pv_edge_kind kind);

/* Moves the keys of a new object, such as json_pack() makes, into `document`. Takes NULL too. */
struct pv_error *pv_json_add(json_t *document, json_t *keys);
/* Appends a new reference, which may be NULL. */
struct pv_error *pv_json_append(json_t *array, json_t *item);
/* The same two for makers: they take both references, and a failure leaves NULL. */
json_t *pv_json_joined(json_t *object, json_t *keys);
void pv_json_extend(json_t **array, json_t *item);

/* For writing text from a document. A key that is missing or null gives NULL, or 0. */
static inline const char *pv_json_get_string(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static inline uint64_t pv_json_get_count(const json_t *object, const char *key)
{
	return (uint64_t)json_integer_value(json_object_get(object, key));
}

#endif
