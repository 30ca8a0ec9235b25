/* The files that a process or a core has mapped, and which of them it has loaded as images. */
#ifndef PV_TARGET_MAPPINGS_H
#define PV_TARGET_MAPPINGS_H

#include "target/target.h"

struct pv_mapping {
	pv_addr start, end;
	uint64_t offset;
	char *name;
	bool deleted;
};
/* In address order. */
typedef PV_VEC(struct pv_mapping) pv_mapping_vec;
/* Each owns its `path`, and borrows its `name` from a mapping. */
typedef PV_VEC(struct pv_image) pv_image_vec;

/* Copies `name`, less the kernel's " (deleted)". False if memory ran out. */
bool pv_mappings_add(pv_mapping_vec *mappings, pv_addr start, pv_addr end, uint64_t offset,
		     const char *name);
void pv_mappings_deinit(pv_mapping_vec *mappings);
const struct pv_mapping *pv_mappings_find(const pv_mapping_vec *mappings, pv_addr address);
/* Whether the file was loaded here, segment by segment, rather than mapped as data. */
bool pv_mapping_starts_image(const pv_mapping_vec *mappings, const struct pv_mapping *mapping);

/* Takes `path`, which may be NULL. False if memory ran out. */
bool pv_images_add(pv_image_vec *images, const struct pv_mapping *mapping, char *path,
		   bool is_program);
void pv_images_deinit(pv_image_vec *images);

#endif
