/*
 * What was costly to work out about a recording, kept as named blobs in its directory. A blob is
 * seen only by the build of Provenance that stored it, and only for the same recording and debug
 * files, so it needs no version and may hold plain structures. Its name must say everything else
 * that it depends on, such as "samples seed=1 moment=peak".
 *
 * Nothing here fails: any other target has no cache, and what cannot be stored is worked out again.
 */
#ifndef PV_SESSION_CACHE_H
#define PV_SESSION_CACHE_H

#include "session/session.h"

/*
 * False if it is absent, stale or damaged. Otherwise `blob`, which starts as {0}, is the caller's
 * to free, and its `data` is aligned as malloc's is. A checksum stops accidents, not forgery: bound
 * whatever is used as a length or an index.
 */
bool pv_cache_load(struct pv_session *session, const char *name, struct pv_text *blob);
/* Other queries see the whole of it or none. */
void pv_cache_store(struct pv_session *session, const char *name, const void *bytes, size_t size);

#endif
