/* The public forms of places and objects. They borrow their strings from the runtime. */
#ifndef PV_API_VIEWS_H
#define PV_API_VIEWS_H

#include "api/provenance.h"
#include "runtime/runtime.h"

struct pv_api_object {
	struct provenance_object shown;
	char id[sizeof("0x0123456789abcdef")];
};

/* Each fills in `view`, and gives what is to be shown. That is NULL for a place that is unknown. */
const struct provenance_place *pv_api_show_place(const struct pv_place *place,
						 struct provenance_place *view);
const struct provenance_object *pv_api_show_object(struct pv_runtime *runtime,
						   const struct pv_object *object,
						   struct pv_api_object *view);
/* `shown` is NULL if no object can be read at the address. */
struct pv_error *pv_api_show_address(struct pv_runtime *runtime, pv_addr address,
				     struct pv_api_object *view,
				     const struct provenance_object **shown);

#endif
