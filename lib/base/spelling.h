/* For suggesting a name that is near the one that was typed. */
#ifndef PV_BASE_SPELLING_H
#define PV_BASE_SPELLING_H

#include "base/base.h"

/* Insertions, deletions and replacements, ignoring case. SIZE_MAX if either is very long. */
size_t pv_edit_distance(const char *a, const char *b);

#endif
