#include "api/error.h"

#include <stdlib.h>

#undef pv_api_missing

struct wrapped {
	struct provenance_error shown;
	struct pv_error *error;
};

static struct provenance_error no_memory = {"out-of-memory", "Out of memory."};

struct provenance_error *pv_api_error(struct pv_error *error)
{
	if (!error)
		return NULL;
	struct wrapped *wrapped = malloc(sizeof(*wrapped));
	if (!wrapped) {
		pv_error_free(error);
		return &no_memory;
	}
	*wrapped = (struct wrapped){{pv_error_code_name(error->code), error->message}, error};
	return &wrapped->shown;
}

struct pv_error *pv_api_missing(const char *argument)
{
	return pv_error(PV_ERR_USAGE, "The argument `%s` may not be NULL.", argument);
}

PV_EXPORT void provenance_free_error(struct provenance_error *error)
{
	if (!error || error == &no_memory)
		return;
	pv_error_free(((struct wrapped *)error)->error);
	free(error);
}
