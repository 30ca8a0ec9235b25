/*
 * Writes a recording's directory as the run goes on. Whatever has been flushed opens, however the
 * writer ends. After a failure to write the log, it writes no more.
 */
#ifndef PV_REPLAY_FORMAT_WRITER_H
#define PV_REPLAY_FORMAT_WRITER_H

#include "replay/format/notes.h"

struct pv_writer;

/* The directory must be new or empty. */
struct pv_error *pv_writer_create(const char *directory, struct pv_writer **result);
/* Does not flush. If no event reached the disk, it removes what it made. */
void pv_writer_destroy(struct pv_writer *writer);

/* For pv_note_start and its kin to append to. They reach the disk before any later event. */
struct pv_text *pv_writer_notes(struct pv_writer *writer);
/* Copies the file open as `fd`, and gives its index. */
struct pv_error *pv_writer_add_file(struct pv_writer *writer, int fd, const char *name,
				    uint32_t *index);
struct pv_error *pv_writer_add_event(struct pv_writer *writer, const struct pv_event *event);
/* The number that the next event will have. */
uint64_t pv_writer_next_event(const struct pv_writer *writer);
bool pv_writer_saved_events(const struct pv_writer *writer);
struct pv_error *pv_writer_flush(struct pv_writer *writer);
struct pv_error *pv_writer_finish(struct pv_writer *writer, const struct pv_ending_note *ending);

#endif
