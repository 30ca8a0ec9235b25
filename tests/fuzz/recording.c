/*
 * libFuzzer's entry for the reader of recordings. Nothing is replayed. The first byte of the input
 * says whether the rest is a chunk of notes, a chunk of events, or a whole log.
 */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "replay/format/events.h"
#include "replay/format/notes.h"

#define MAPPED_FILES 2
#define MOST_EVENTS 1000

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_notes(struct pv_cursor contents)
{
	struct pv_notes notes = {0};
	pv_error_free(pv_notes_decode(contents, &notes));
	pv_notes_deinit(&notes);
}

static void read_events(struct pv_cursor contents)
{
	struct pv_event_list list = {0};
	pv_error_free(pv_events_decode(contents, MAPPED_FILES, &list));
	pv_event_list_deinit(&list);
}

/* The current directory is a copy of a recording. */
static void read_log(struct pv_cursor contents)
{
	struct pv_recording *recording;
	const struct pv_event *event;
	int fd = open("log", O_WRONLY | O_TRUNC | O_CLOEXEC);
	if (fd < 0 || !pv_write_all(fd, contents.next, contents.left))
		abort();
	close(fd);
	if (!pv_succeeded(pv_recording_open(".", &recording)))
		return;
	pv_error_free(pv_recording_check_cpu(recording));
	for (uint64_t i = 0; i <= PV_MIN(pv_recording_info(recording)->last_event, MOST_EVENTS);
	     i++)
		pv_error_free(pv_recording_event(recording, i, &event));
	pv_recording_close(recording);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static void (*const readers[])(struct pv_cursor) = {read_notes, read_events, read_log};
	if (size)
		readers[data[0] % PV_COUNT(readers)](
			(struct pv_cursor){.next = data + 1, .left = size - 1});
	return 0;
}
