/*
 * An ELF core file, from the kernel or from gcore, as a target. Memory is read on demand, and what
 * the core left out comes from the program and its libraries, once they are known to be the same.
 */
#ifndef PV_TARGET_CORE_H
#define PV_TARGET_CORE_H

#include "base/text.h"
#include "target/target.h"

/*
 * `exe` is the program's file, or NULL for the one that the core names. Each thing that is amiss
 * but not fatal adds a line to `warnings`.
 */
struct pv_error *pv_core_open(const char *path, const char *exe, struct pv_text *warnings,
			      struct pv_target **target);

#endif
