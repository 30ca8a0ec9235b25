/* A gzip stream on its way into a sink. */
#ifndef PV_QUERY_FORMATS_GZIP_H
#define PV_QUERY_FORMATS_GZIP_H

#define ZLIB_CONST
#include <zlib.h>

#include "render/sink.h"

struct pv_gzip {
	z_stream stream;
	struct pv_sink *sink;
};

/* After a success, `pv_gzip_close` must be called. */
struct pv_error *pv_gzip_open(struct pv_gzip *gzip, struct pv_sink *sink);
/* Compresses `text`, and leaves it with no length. */
struct pv_error *pv_gzip_write(struct pv_gzip *gzip, struct pv_text *text);
/* Ends the stream unless there is an `error`. Gives that, or a new one. */
struct pv_error *pv_gzip_close(struct pv_gzip *gzip, struct pv_error *error);

#endif
