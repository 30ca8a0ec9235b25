/* The library's errors, as the public API gives them. */
#ifndef PV_API_ERROR_H
#define PV_API_ERROR_H

#include "api/provenance.h"
#include "base/error.h"

/* Takes `error`, and gives NULL for NULL. */
struct provenance_error *pv_api_error(struct pv_error *error);
/* The error for an argument that is NULL and may not be. */
PV_MAKES_ERROR struct pv_error *pv_api_missing(const char *argument);

#ifdef __clang_analyzer__
#define pv_api_missing(argument) pv_never_null(pv_api_missing(argument))
#endif

#endif
