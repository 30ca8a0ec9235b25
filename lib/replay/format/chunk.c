#include "replay/format/chunk.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/file.h"

#define MAGIC_SIZE (sizeof(PV_LOG_MAGIC) - 1)
#define CHECKSUM_SIZE 8
#define COMPRESSION_LEVEL 1

/* Writes `header`, which it releases, and then `rest`. */
static struct pv_error *write_out(int fd, struct pv_text *header, const void *rest, size_t size)
{
	struct pv_error *error = NULL;
	if (header->failed)
		error = pv_error_no_memory();
	else if (!pv_write_all(fd, header->data, header->length) || !pv_write_all(fd, rest, size))
		error = pv_error_errno("Cannot write the recording's log");
	pv_text_deinit(header);
	return error;
}

struct pv_error *pv_log_write_header(int fd)
{
	struct pv_text header = {0};
	pv_text_append(&header, PV_LOG_MAGIC, MAGIC_SIZE);
	pv_put_fixed(&header, PV_LOG_VERSION, 4);
	return write_out(fd, &header, NULL, 0);
}

struct pv_error *pv_log_read_header(int fd, const char *directory, unsigned *version)
{
	uint8_t bytes[PV_LOG_HEADER_SIZE];
	size_t size = pv_read_at(fd, bytes, sizeof(bytes), 0);
	if (memcmp(bytes, PV_LOG_MAGIC, PV_MIN(size, MAGIC_SIZE)) != 0)
		return pv_error(PV_ERR_NO_RECORDING,
				"%s is not a recording: its `" PV_LOG_NAME
				"` is some other file. Make one with `provenance record`.",
				directory);
	if (size < sizeof(bytes))
		return pv_error_damaged("its log is truncated inside the header");
	struct pv_cursor in = {bytes + MAGIC_SIZE, size - MAGIC_SIZE, false};
	*version = pv_get_fixed(&in, 4);
	if (*version == 0)
		return pv_error_damaged("its log has no version");
	if (*version > PV_LOG_VERSION)
		return pv_error(PV_ERR_UNSUPPORTED,
				"%s is a recording of format version %u, and this release reads up "
				"to version %d. Open it with a newer release.",
				directory, *version, PV_LOG_VERSION);
	return NULL;
}

struct pv_error *pv_chunk_write(int fd, ZSTD_CCtx *compressor, const struct pv_chunk *chunk,
				const struct pv_text *contents)
{
	size_t room = ZSTD_compressBound(contents->length);
	if (room > UINT32_MAX)
		return pv_error(PV_ERR_UNSUPPORTED, "One event changed over 4 GiB of memory.");
	void *packed = contents->failed ? NULL : malloc(room);
	if (!packed)
		return pv_error_no_memory();
	size_t size = ZSTD_compressCCtx(compressor, packed, room, contents->data, contents->length,
					COMPRESSION_LEVEL);
	if (ZSTD_isError(size)) {
		free(packed);
		return pv_error_no_memory();
	}
	struct pv_text header = {0};
	pv_put_fixed(&header, chunk->type, 4);
	pv_put_fixed(&header, chunk->event_count, 4);
	pv_put_fixed(&header, chunk->first_event, 8);
	pv_put_fixed(&header, size, 4);
	pv_put_fixed(&header, contents->length, 4);
	pv_put_fixed(&header, XXH3_64bits(packed, size), CHECKSUM_SIZE);
	pv_put_fixed(&header, XXH3_64bits(header.data, header.length), CHECKSUM_SIZE);
	struct pv_error *error = write_out(fd, &header, packed, size);
	free(packed);
	return error;
}

struct pv_error *pv_chunk_read_header(int fd, uint64_t offset, struct pv_chunk *chunk)
{
	uint8_t bytes[PV_CHUNK_HEADER_SIZE] = {0};
	struct pv_cursor in = {bytes, pv_read_at(fd, bytes, sizeof(bytes), offset), false};
	chunk->type = pv_get_fixed(&in, 4);
	chunk->event_count = pv_get_fixed(&in, 4);
	chunk->first_event = pv_get_fixed(&in, 8);
	chunk->packed_size = pv_get_fixed(&in, 4);
	chunk->size = pv_get_fixed(&in, 4);
	chunk->checksum = pv_get_fixed(&in, CHECKSUM_SIZE);
	chunk->offset = offset + sizeof(bytes);
	if (pv_get_fixed(&in, CHECKSUM_SIZE) != XXH3_64bits(bytes, sizeof(bytes) - CHECKSUM_SIZE))
		return pv_error_damaged("a chunk's header fails its checksum");
	return NULL;
}

static struct pv_error *unpack(const struct pv_chunk *chunk, const void *packed, uint8_t **contents)
{
	if (XXH3_64bits(packed, chunk->packed_size) != chunk->checksum)
		return pv_error_damaged("a chunk fails its checksum");
	if (ZSTD_getFrameContentSize(packed, chunk->packed_size) != chunk->size)
		return pv_error_damaged("a chunk is not the size that its header gives");
	uint8_t *bytes = malloc(chunk->size + 1UL);
	if (!bytes)
		return pv_error_no_memory();
	if (ZSTD_decompress(bytes, chunk->size, packed, chunk->packed_size) != chunk->size) {
		free(bytes);
		return pv_error_damaged("a chunk does not decompress");
	}
	*contents = bytes;
	return NULL;
}

struct pv_error *pv_chunk_read(int fd, const struct pv_chunk *chunk, uint8_t **contents)
{
	void *packed = malloc(chunk->packed_size + 1UL);
	if (!packed)
		return pv_error_no_memory();
	bool whole =
		pv_read_at(fd, packed, chunk->packed_size, chunk->offset) == chunk->packed_size;
	struct pv_error *error = whole ? unpack(chunk, packed, contents)
				       : pv_error_damaged("a chunk can no longer be read");
	free(packed);
	return error;
}
