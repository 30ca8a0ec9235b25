#include "query/formats/gzip.h"

/* Added to zlib's window bits, it asks for gzip's wrapping. */
#define AS_GZIP 16
#define MEMORY_LEVEL 8

struct pv_error *pv_gzip_open(struct pv_gzip *gzip, struct pv_sink *sink)
{
	*gzip = (struct pv_gzip){.sink = sink};
	return deflateInit2(&gzip->stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + AS_GZIP,
			    MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK
		       ? NULL
		       : pv_error_no_memory();
}

/* On a stream that is open, deflate cannot fail. */
static struct pv_error *drain(struct pv_gzip *gzip, int flush)
{
	unsigned char buffer[16384];
	size_t length;
	do {
		gzip->stream.next_out = buffer;
		gzip->stream.avail_out = sizeof(buffer);
		deflate(&gzip->stream, flush);
		gzip->stream.next_out = NULL;
		length = sizeof(buffer) - gzip->stream.avail_out;
		pv_text_append(&gzip->sink->text, buffer, length);
		PV_TRY(pv_sink_spill(gzip->sink));
	} while (length == sizeof(buffer));
	return NULL;
}

struct pv_error *pv_gzip_write(struct pv_gzip *gzip, struct pv_text *text)
{
	if (text->failed)
		return pv_error_no_memory();
	gzip->stream.next_in = (const unsigned char *)text->data;
	gzip->stream.avail_in = (unsigned)text->length;
	text->length = 0;
	return drain(gzip, Z_NO_FLUSH);
}

struct pv_error *pv_gzip_close(struct pv_gzip *gzip, struct pv_error *error)
{
	error = error ? error : drain(gzip, Z_FINISH);
	deflateEnd(&gzip->stream);
	return error;
}
