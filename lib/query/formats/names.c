#include "query/formats/names.h"

#include <string.h>
#include <xxhash.h>

uint32_t pv_names_add(struct pv_names *names, const char *name)
{
	name = name ? name : "";
	/* Strings with the same hash take consecutive keys. */
	uint64_t key = XXH3_64bits(name, strlen(name));
	for (uintptr_t known; (known = (uintptr_t)pv_map_get(&names->numbers, key)); key++)
		if (!strcmp(names->all.items[known - 1], name))
			return (uint32_t)(known - 1);
	char *copy = strdup(name);
	if (!copy || !pv_vec_push(&names->all, copy)) {
		free(copy);
		names->failed = true;
		return 0;
	}
	names->failed |= !pv_map_put(&names->numbers, key, (void *)(uintptr_t)names->all.count);
	return (uint32_t)(names->all.count - 1);
}

uint32_t pv_names_take(struct pv_names *names, struct pv_text *text)
{
	uint32_t number = pv_names_add(names, text->data);
	names->failed |= text->failed;
	pv_text_deinit(text);
	return number;
}

void pv_names_deinit(struct pv_names *names)
{
	pv_vec_each(name, &names->all)
		free(*name);
	pv_vec_deinit(&names->all);
	pv_map_deinit(&names->numbers, NULL);
}
