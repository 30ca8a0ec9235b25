#include "query/census_diff.h"

#include <string.h>

#include "render/json.h"

static json_int_t number(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

/* `then` may be NULL, for nothing. */
static json_t *changes(const json_t *now, const json_t *then)
{
	return json_pack("{sI sI}", "objects_change",
			 number(now, "objects") - number(then, "objects"), "bytes_change",
			 number(now, "bytes") - number(then, "bytes"));
}

/* Growth comes before a fall of the same size. */
static int largest_change_first(const void *left, const void *right)
{
	const json_t *a = *(json_t *const *)left, *b = *(json_t *const *)right;
	json_int_t x = number(a, "bytes_change"), y = number(b, "bytes_change");
	if (llabs(x) != llabs(y))
		return llabs(x) > llabs(y) ? -1 : 1;
	if (x != y)
		return x > y ? -1 : 1;
	if (number(a, "bytes") != number(b, "bytes"))
		return number(a, "bytes") > number(b, "bytes") ? -1 : 1;
	return strcmp(pv_json_get_string(a, "type"), pv_json_get_string(b, "type"));
}

static struct pv_error *sort_rows(json_t *census)
{
	const json_t *rows = json_object_get(census, "types");
	size_t count = json_array_size(rows);
	json_t **order = calloc(count + 1, sizeof(json_t *));
	if (!order)
		return pv_error_no_memory();
	for (size_t i = 0; i < count; i++)
		order[i] = json_array_get(rows, i);
	qsort(order, count, sizeof(json_t *), largest_change_first);
	json_t *sorted = json_array();
	bool failed = false;
	for (size_t i = 0; i < count; i++)
		failed |= json_array_append(sorted, order[i]) != 0;
	free(order);
	failed |= json_object_set_new(census, "types", sorted) != 0;
	return failed ? pv_error_no_memory() : NULL;
}

/* `unmatched` starts empty, and takes the old rows by name. */
static struct pv_error *match_rows(json_t *rows, const json_t *old_rows, json_t *unmatched)
{
	const char *name;
	json_t *row;
	size_t i;
	json_array_foreach(old_rows, i, row) {
		if (json_object_set(unmatched, pv_json_get_string(row, "type"), row))
			return pv_error_no_memory();
	}
	json_array_foreach(rows, i, row) {
		name = pv_json_get_string(row, "type");
		PV_TRY(pv_json_add(row, changes(row, json_object_get(unmatched, name))));
		json_object_del(unmatched, name);
	}
	json_object_foreach(unmatched, name, row) {
		json_t *gone = json_pack("{ss si si sO}", "type", name, "objects", 0, "bytes", 0,
					 "place", json_object_get(row, "place"));
		PV_TRY(pv_json_append(rows, gone));
		PV_TRY(pv_json_add(gone, changes(gone, row)));
	}
	return NULL;
}

static size_t count_changed(const json_t *census)
{
	const json_t *rows = json_object_get(census, "types");
	size_t changed = 0;
	for (size_t i = 0; i < json_array_size(rows); i++)
		changed += number(json_array_get(rows, i), "bytes_change") != 0;
	return changed;
}

struct pv_error *pv_census_subtract(json_t *census, json_t *base)
{
	json_t *unmatched = json_object();
	struct pv_error *error = match_rows(json_object_get(census, "types"),
					    json_object_get(base, "types"), unmatched);
	json_decref(unmatched);
	PV_TRY(error);
	json_object_del(base, "types");
	PV_TRY(pv_json_add(base, changes(census, base)));
	PV_TRY(pv_json_add(
		base, json_pack("{so}", "changed_types", pv_json_count(count_changed(census)))));
	return sort_rows(census);
}
