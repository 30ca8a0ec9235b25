/* Reads a recording's directory. Events are decoded on demand, in any order. */
#ifndef PV_REPLAY_FORMAT_READER_H
#define PV_REPLAY_FORMAT_READER_H

#include "base/error.h"
#include "replay/format/event.h"

/* A file that the program mapped. */
struct pv_mapped_file {
	const char *name; /* the absolute path by which the program opened it */
	const char *path; /* the absolute path of the recording's copy */
	uint64_t size;
};

/* These values are in saved recordings. */
enum pv_ending {
	PV_ENDING_CUT_SHORT, /* the recording stops before the program did */
	PV_ENDING_EXIT,
	PV_ENDING_SIGNAL
};

/* A program that ran in a child process, and so was not recorded. */
struct pv_child_run {
	const char *path, *command;
	const char *language; /* NULL unless its heap could be examined */
};

/* Sentences that name it and say how to record it. To be freed; NULL if memory ran out. */
char *pv_child_advice(const struct pv_child_run *child);

struct pv_recording_info {
	unsigned version;
	int32_t pid;
	/*
	 * Replay starts at the last exec. That event's effects build the whole process from
	 * nothing, and `last_event` is the PV_EVENT_END.
	 */
	uint64_t first_event, last_event;
	uint32_t program; /* the file of the last exec */
	const uint8_t *auxv;
	size_t auxv_size;
	const struct pv_mapped_file *files;
	size_t file_count;
	/* Whether the replay must trap cpuid. If not, it ran for real or not at all. */
	bool cpuid_trapped;
	/* Where cpuid ran for real, the replay must run on this CPU, which it names. Else -1. */
	int required_cpu;
	enum pv_ending ending;
	int status;		     /* the exit status or the signal */
	const char *why_cut_short;   /* a sentence, or NULL */
	uint64_t wall_clock_ns;	     /* when it began, since the Unix epoch */
	uint64_t user_ns, system_ns; /* CPU time of the whole run and its children; 0 if unknown */
	const char *const *command;
	size_t command_count;
	const struct pv_child_run *children; /* in the order in which they were last seen */
	size_t child_count;
};

struct pv_recording;

/* Checks the checksums of the chunks' headers and of the mapped files. */
struct pv_error *pv_recording_open(const char *directory, struct pv_recording **result);
void pv_recording_close(struct pv_recording *recording);
const struct pv_recording_info *pv_recording_info(const struct pv_recording *recording);
/* Fails, naming the feature, if this machine cannot run the recorded code. */
struct pv_error *pv_recording_check_cpu(const struct pv_recording *recording);
/* The event lasts until the next call. Its XSAVE areas are laid out for this machine. */
struct pv_error *pv_recording_event(struct pv_recording *recording, uint64_t number,
				    const struct pv_event **event);

#endif
