#include "base/map.h"

#include <stdlib.h>
#include <string.h>

static bool grow(struct pv_map *map)
{
	struct pv_map larger = {.count = map->count, .capacity = PV_MAX(64, map->capacity * 2)};
	larger.entries = calloc(larger.capacity, sizeof(*larger.entries));
	if (!larger.entries)
		return false;
	for (size_t i = 0; i < map->capacity; i++)
		if (map->entries[i].value)
			*pv_map_entry(&larger, map->entries[i].key) = map->entries[i];
	free(map->entries);
	*map = larger;
	return true;
}

bool pv_map_put(struct pv_map *map, uint64_t key, void *value)
{
	if (map->count >= map->capacity / 4 && !grow(map))
		return false;
	struct pv_map_entry *entry = pv_map_entry(map, key);
	map->count += !entry->value;
	*entry = (struct pv_map_entry){key, value};
	return true;
}

void pv_map_deinit(struct pv_map *map, void (*release)(void *value))
{
	for (size_t i = 0; release && i < map->capacity; i++)
		if (map->entries[i].value)
			release(map->entries[i].value);
	free(map->entries);
	*map = (struct pv_map){0};
}

bool pv_map_recall(const struct pv_map *map, uint64_t key, void *value, size_t size)
{
	const void *kept = pv_map_get(map, key);
	if (kept)
		memcpy(value, kept, size);
	return kept;
}

bool pv_map_remember(struct pv_map *map, uint64_t key, const void *value, size_t size)
{
	void *copy = pv_map_get(map, key) ? NULL : malloc(size);
	if (copy && pv_map_put(map, key, memcpy(copy, value, size)))
		return true;
	free(copy);
	return false;
}
