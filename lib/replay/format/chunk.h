/*
 * The log file is a short header and then chunks, each compressed and checksummed by itself.
 * A chunk's header says which events it holds, so a reader can find one without unpacking others.
 */
#ifndef PV_REPLAY_FORMAT_CHUNK_H
#define PV_REPLAY_FORMAT_CHUNK_H

#include <zstd.h>

#include "replay/format/codec.h"

#define PV_LOG_NAME "log"
#define PV_LOG_MAGIC "PVRECORD"
#define PV_LOG_VERSION 1
#define PV_LOG_HEADER_SIZE 12
#define PV_CHUNK_HEADER_SIZE 40

/* These values are in saved recordings. */
enum pv_chunk_type {
	PV_CHUNK_NOTES = 1,
	PV_CHUNK_EVENTS = 2
};

struct pv_chunk {
	uint32_t type;
	uint32_t event_count;
	uint64_t first_event;
	uint32_t packed_size, size;
	uint64_t checksum; /* of the packed bytes */
	uint64_t offset;   /* of the packed bytes */
};

struct pv_error *pv_log_write_header(int fd);
/* Fails unless this is a log, of a version that we can read. */
struct pv_error *pv_log_read_header(int fd, const char *directory, unsigned *version);

/* Takes the type and the events' numbers from `chunk`. */
struct pv_error *pv_chunk_write(int fd, ZSTD_CCtx *compressor, const struct pv_chunk *chunk,
				const struct pv_text *contents);
struct pv_error *pv_chunk_read_header(int fd, uint64_t offset, struct pv_chunk *chunk);
/* Gives `chunk->size` bytes, to be freed. */
struct pv_error *pv_chunk_read(int fd, const struct pv_chunk *chunk, uint8_t **contents);

#endif
