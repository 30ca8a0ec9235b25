/* The copies of mapped files that a recording keeps: plain files, with checksums in the notes. */
#ifndef PV_REPLAY_FORMAT_COPIES_H
#define PV_REPLAY_FORMAT_COPIES_H

#include "replay/format/notes.h"

#define PV_COPIES_NAME "files"

/* Copies `source` to `file->copy` in `folder`, and fills in the size and checksum. */
struct pv_error *pv_copy_create(int folder, int source, struct pv_file_note *file);
struct pv_error *pv_copy_verify(const char *path, const struct pv_file_note *file);

#endif
