#include "runtime/pool.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/text.h"

void pv_pool_deinit(struct pv_pool *pool)
{
	pv_map_deinit(&pool->strings, free);
}

const char *pv_pool_vprintf(struct pv_pool *pool, const char *format, va_list args)
{
	struct pv_text text = {0};
	pv_text_vprintf(&text, format, args);
	char *string = pv_text_take(&text);
	if (!string)
		return NULL;
	/* Strings with the same hash take consecutive keys. */
	uint64_t key = XXH3_64bits(string, strlen(string));
	const char *kept;
	while ((kept = pv_map_get(&pool->strings, key)) && strcmp(kept, string) != 0)
		key++;
	if (!kept && pv_map_put(&pool->strings, key, string))
		return string;
	free(string);
	return kept;
}
