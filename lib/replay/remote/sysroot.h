/*
 * A directory in which GDB finds the recording's copies of the program and its libraries, under the
 * names that they had: DIRECTORY/root is a sysroot, and DIRECTORY/flat a search path for the rest.
 */
#ifndef PV_REPLAY_REMOTE_SYSROOT_H
#define PV_REPLAY_REMOTE_SYSROOT_H

#include "base/text.h"
#include "replay/format/reader.h"

/* `directory` exists, and is private. Only folders and symbolic links are made, all inside it. */
struct pv_error *pv_sysroot_fill(const char *directory, const struct pv_recording_info *info);
/* Appends the program's name there. GDB prints it raw, so it has no control character. */
void pv_sysroot_program_name(const struct pv_recording_info *info, struct pv_text *name);
/* Removes those, and then `directory` if that leaves it empty. */
void pv_sysroot_remove(const char *directory);

#endif
