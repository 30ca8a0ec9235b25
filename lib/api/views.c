#include "api/views.h"

#include <stdio.h>

#include "analysis/walk.h"
#include "render/json.h"

const struct provenance_place *pv_api_show_place(const struct pv_place *place,
						 struct provenance_place *view)
{
	if (!place || !(place->function || place->file || place->pc))
		return NULL;
	*view = (struct provenance_place){.function = place->function,
					  .module = place->module,
					  .file = place->file,
					  .line = place->line,
					  .last_line = place->last_line,
					  .pc = place->pc};
	return view;
}

const struct provenance_object *pv_api_show_object(struct pv_runtime *runtime,
						   const struct pv_object *object,
						   struct pv_api_object *view)
{
	snprintf(view->id, sizeof(view->id), "0x%" PRIx64, object->address);
	view->shown =
		(struct provenance_object){.address = object->address,
					   .id = view->id,
					   .type = runtime->ops->type_name(runtime, object->type),
					   .size = object->size,
					   .storage = pv_storage_name(object->storage),
					   .indirectee = object->indirectee};
	return &view->shown;
}

struct pv_error *pv_api_show_address(struct pv_runtime *runtime, pv_addr address,
				     struct pv_api_object *view,
				     const struct provenance_object **shown)
{
	struct pv_object object;
	struct pv_error *error = runtime->ops->object_at(runtime, address, &object);
	*shown = error ? NULL : pv_api_show_object(runtime, &object, view);
	return pv_forgive_damage(error);
}
