/*
 * Notes are what a recording says besides its events: the run, the CPU, the mapped files, each
 * exec and the ending. A reader takes in all of them when it opens a recording.
 */
#ifndef PV_REPLAY_FORMAT_NOTES_H
#define PV_REPLAY_FORMAT_NOTES_H

#include "base/vec.h"
#include "replay/format/codec.h"
#include "replay/format/cpu.h"
#include "replay/format/reader.h"

/* These values are in saved recordings. */
enum pv_cpuid_use {
	PV_CPUID_UNUSED = 0,  /* it would have been trapped, but the program never asked */
	PV_CPUID_TRAPPED = 1, /* the answers are in the log */
	PV_CPUID_NATIVE = 2   /* it could not be trapped */
};

struct pv_start_note {
	int32_t pid;
	uint64_t wall_clock_ns; /* since the Unix epoch */
};

struct pv_file_note {
	const char *name;
	const char *copy; /* its name within the recording's folder of files */
	uint64_t size, checksum;
};

struct pv_exec_note {
	uint64_t event; /* the first of the new image */
	uint32_t program;
	const uint8_t *auxv;
	size_t auxv_size;
};

struct pv_ending_note {
	enum pv_ending ending;
	int status;
	const char *why_cut_short;
};

/* Each of these appends one note to the contents of a chunk. */
void pv_note_start(struct pv_text *out, const struct pv_start_note *start);
void pv_note_command(struct pv_text *out, char *const *argv);
void pv_note_cpu(struct pv_text *out, const struct pv_cpu *cpu);
void pv_note_cpuid_use(struct pv_text *out, enum pv_cpuid_use use);
void pv_note_file(struct pv_text *out, const struct pv_file_note *file);
void pv_note_exec(struct pv_text *out, const struct pv_exec_note *exec);
void pv_note_ending(struct pv_text *out, const struct pv_ending_note *ending);
void pv_note_child(struct pv_text *out, const struct pv_child_run *child);
void pv_note_cpu_time(struct pv_text *out, uint64_t user_ns, uint64_t system_ns);

/* Starts as {0}. Its strings point into the contents that it was decoded from. */
struct pv_notes {
	struct pv_start_note start;
	PV_VEC(const char *) command;
	struct pv_cpu cpu;
	enum pv_cpuid_use cpuid_use;
	PV_VEC(struct pv_file_note) files;
	PV_VEC(struct pv_exec_note) execs;
	PV_VEC(struct pv_child_run) children;
	struct pv_ending_note ending;
	uint64_t user_ns, system_ns;
};

void pv_notes_deinit(struct pv_notes *notes);
/* Adds one chunk's notes. */
struct pv_error *pv_notes_decode(struct pv_cursor contents, struct pv_notes *notes);

#endif
