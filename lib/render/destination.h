/* Where an output file may go. */
#ifndef PV_RENDER_DESTINATION_H
#define PV_RENDER_DESTINATION_H

#include "base/error.h"

bool pv_names_stdout(const char *path);
/* Refuses to replace what a query may be reading: part of a recording, a core or a program. */
struct pv_error *pv_check_destination(const char *path);

#endif
