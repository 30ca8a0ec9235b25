#include "replay/format/writer.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "replay/format/chunk.h"
#include "replay/format/copies.h"
#include "replay/format/events.h"

/* Small enough that a reader seeking one event unpacks little else. */
#define CHUNK_SIZE ((size_t)256 * 1024)

struct pv_writer {
	char *path;
	bool made_directory, broken;
	int directory, copies, log;
	PV_VEC(char *) copy_names;
	ZSTD_CCtx *compressor;
	struct pv_text notes;
	struct pv_event_encoder encoder;
	uint64_t saved_events;
};

static bool is_empty_directory(const char *path)
{
	DIR *listing = opendir(path);
	if (!listing)
		return false;
	const struct dirent *entry = readdir(listing);
	while (entry && (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0))
		entry = readdir(listing);
	closedir(listing);
	return !entry;
}

static struct pv_error *make_directory(struct pv_writer *writer)
{
	writer->made_directory = mkdir(writer->path, 0700) == 0;
	if (!writer->made_directory && errno != EEXIST)
		return pv_error_errno("Cannot create %s", writer->path);
	if (!writer->made_directory && !is_empty_directory(writer->path))
		return pv_error(PV_ERR_USAGE,
				"%s already exists, and a recording never overwrites anything. "
				"Remove it, or name another directory.",
				writer->path);
	writer->directory = open(writer->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (writer->directory < 0 || fchmod(writer->directory, 0700) != 0)
		return pv_error_errno("Cannot make %s private", writer->path);
	return NULL;
}

static struct pv_error *make_contents(struct pv_writer *writer)
{
	writer->log = openat(writer->directory, PV_LOG_NAME,
			     O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (writer->log >= 0 && mkdirat(writer->directory, PV_COPIES_NAME, 0700) == 0)
		writer->copies = openat(writer->directory, PV_COPIES_NAME,
					O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (writer->copies < 0)
		return pv_error_errno("Cannot write in %s", writer->path);
	return pv_log_write_header(writer->log);
}

struct pv_error *pv_writer_create(const char *directory, struct pv_writer **result)
{
	struct pv_writer *writer = calloc(1, sizeof(*writer));
	if (!writer)
		return pv_error_no_memory();
	writer->directory = writer->copies = writer->log = -1;
	writer->path = strdup(directory);
	writer->compressor = ZSTD_createCCtx();
	struct pv_error *error =
		writer->path && writer->compressor ? make_directory(writer) : pv_error_no_memory();
	if (!error)
		error = make_contents(writer);
	if (error)
		pv_writer_destroy(writer);
	else
		*result = writer;
	return error;
}

static void remove_contents(struct pv_writer *writer)
{
	pv_vec_each(name, &writer->copy_names)
		unlinkat(writer->copies, *name, 0);
	if (writer->copies >= 0)
		unlinkat(writer->directory, PV_COPIES_NAME, AT_REMOVEDIR);
	if (writer->log >= 0)
		unlinkat(writer->directory, PV_LOG_NAME, 0);
	if (writer->made_directory)
		rmdir(writer->path);
}

void pv_writer_destroy(struct pv_writer *writer)
{
	if (!writer)
		return;
	if (!writer->saved_events)
		remove_contents(writer);
	int fds[] = {writer->log, writer->copies, writer->directory};
	for (size_t i = 0; i < PV_COUNT(fds); i++)
		if (fds[i] >= 0)
			close(fds[i]);
	pv_vec_each(name, &writer->copy_names)
		free(*name);
	pv_vec_deinit(&writer->copy_names);
	ZSTD_freeCCtx(writer->compressor);
	pv_text_deinit(&writer->notes);
	pv_event_encoder_deinit(&writer->encoder);
	free(writer->path);
	free(writer);
}

struct pv_text *pv_writer_notes(struct pv_writer *writer)
{
	return &writer->notes;
}

struct pv_error *pv_writer_add_file(struct pv_writer *writer, int fd, const char *name,
				    uint32_t *index)
{
	*index = writer->copy_names.count;
	const char *slash = strrchr(name, '/');
	char *copy = pv_format("%" PRIu32 "-%.200s", *index, slash ? slash + 1 : name);
	if (!copy || !pv_vec_push(&writer->copy_names, copy)) {
		free(copy);
		return pv_error_no_memory();
	}
	struct pv_file_note file = {.name = name, .copy = copy};
	struct pv_error *error = pv_copy_create(writer->copies, fd, &file);
	if (error)
		free(writer->copy_names.items[--writer->copy_names.count]);
	else
		pv_note_file(&writer->notes, &file);
	return error;
}

struct pv_error *pv_writer_add_event(struct pv_writer *writer, const struct pv_event *event)
{
	pv_event_encode(&writer->encoder, event);
	return writer->encoder.contents.length >= CHUNK_SIZE ? pv_writer_flush(writer) : NULL;
}

uint64_t pv_writer_next_event(const struct pv_writer *writer)
{
	return writer->saved_events + writer->encoder.count;
}

bool pv_writer_saved_events(const struct pv_writer *writer)
{
	return writer->saved_events > 0;
}

static struct pv_error *write_chunk(struct pv_writer *writer, enum pv_chunk_type type,
				    uint32_t event_count, const struct pv_text *contents)
{
	if (writer->broken || (!contents->length && !contents->failed))
		return NULL;
	struct pv_chunk chunk = {
		.type = type, .first_event = writer->saved_events, .event_count = event_count};
	struct pv_error *error = pv_chunk_write(writer->log, writer->compressor, &chunk, contents);
	if (error)
		writer->broken = true;
	else
		writer->saved_events += event_count;
	return error;
}

struct pv_error *pv_writer_flush(struct pv_writer *writer)
{
	struct pv_error *error = write_chunk(writer, PV_CHUNK_NOTES, 0, &writer->notes);
	if (!error)
		error = write_chunk(writer, PV_CHUNK_EVENTS, writer->encoder.count,
				    &writer->encoder.contents);
	pv_text_deinit(&writer->notes);
	pv_event_encoder_deinit(&writer->encoder);
	return error;
}

struct pv_error *pv_writer_finish(struct pv_writer *writer, const struct pv_ending_note *ending)
{
	/* The ending goes last, so that no truncated log has one. */
	PV_TRY(pv_writer_flush(writer));
	pv_note_ending(&writer->notes, ending);
	return pv_writer_flush(writer);
}
