#include "target/mappings.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "symbols/sorted.h"

bool pv_mappings_add(pv_mapping_vec *mappings, pv_addr start, pv_addr end, uint64_t offset,
		     const char *name)
{
	static const char mark[] = " (deleted)";
	size_t length = strlen(name);
	bool deleted = length > strlen(mark) && !strcmp(name + length - strlen(mark), mark);
	char *copy = strndup(name, deleted ? length - strlen(mark) : length);
	if (copy && pv_vec_push(mappings, (struct pv_mapping){start, end, offset, copy, deleted}))
		return true;
	free(copy);
	return false;
}

void pv_mappings_deinit(pv_mapping_vec *mappings)
{
	pv_vec_each(mapping, mappings)
		free(mapping->name);
	pv_vec_deinit(mappings);
}

const struct pv_mapping *pv_mappings_find(const pv_mapping_vec *mappings, pv_addr address)
{
	size_t count = pv_vec_count_up_to(mappings, address);
	return count && address < mappings->items[count - 1].end ? &mappings->items[count - 1]
								 : NULL;
}

bool pv_mapping_starts_image(const pv_mapping_vec *mappings, const struct pv_mapping *mapping)
{
	/* A small file's later segments can also begin in its first page. */
	bool continues = mapping > mappings->items && !strcmp(mapping[-1].name, mapping->name);
	bool goes_on = mapping + 1 < mappings->items + mappings->count &&
		       !strcmp(mapping[1].name, mapping->name);
	return !mapping->offset && !continues && goes_on;
}

bool pv_images_add(pv_image_vec *images, const struct pv_mapping *mapping, char *path,
		   bool is_program)
{
	struct pv_image image = {path, mapping->name, mapping->start, .is_program = is_program};
	if (path && pv_vec_push(images, image))
		return true;
	free(path);
	return false;
}

void pv_images_deinit(pv_image_vec *images)
{
	pv_vec_each(image, images)
		free((char *)image->path);
	pv_vec_deinit(images);
}
