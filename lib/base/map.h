/* A hash table from 64-bit keys to pointers, which starts as {0}. Entries are never removed. */
#ifndef PV_BASE_MAP_H
#define PV_BASE_MAP_H

#include "base/base.h"

struct pv_map_entry {
	uint64_t key;
	void *value; /* NULL in an unused entry */
};

struct pv_map {
	struct pv_map_entry *entries;
	size_t count, capacity; /* the capacity is 0 or a power of two */
};

/* The key's entry, or the unused one where it would go. The map must have entries. */
static inline struct pv_map_entry *pv_map_entry(const struct pv_map *map, uint64_t key)
{
	size_t mask = map->capacity - 1;
	size_t index = (key * UINT64_C(0x9e3779b97f4a7c15)) >> 32 & mask;
	while (map->entries[index].value && map->entries[index].key != key)
		index = (index + 1) & mask;
	return &map->entries[index];
}

/* NULL if the key is absent. */
static inline void *pv_map_get(const struct pv_map *map, uint64_t key)
{
	return map->capacity ? pv_map_entry(map, key)->value : NULL;
}

/* `value` may not be NULL. False if memory ran out. */
bool pv_map_put(struct pv_map *map, uint64_t key, void *value);
/* For a map that is only a cache. These copy `size` bytes. */
bool pv_map_recall(const struct pv_map *map, uint64_t key, void *value, size_t size);
bool pv_map_remember(struct pv_map *map, uint64_t key, const void *value, size_t size);
/* Empties the map, passing each value to `release` unless that is NULL. */
void pv_map_deinit(struct pv_map *map, void (*release)(void *value));

#endif
