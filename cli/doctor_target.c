/* What can be asked of a target, or of a program that has yet to be recorded. */
#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "doctor.h"
#include "replay/play/replay.h"
#include "rr.h"
#include "terminal.h"

/* Frees the error, and gives whether there was none. A message has its own next step. */
static bool passes(json_t *checks, const char *name, struct pv_error *error)
{
	if (error)
		pv_doctor_note(checks,
			       (struct pv_finding){name, PV_HEALTH_FAILED,
						   pv_error_code_name(error->code), NULL},
			       "%s", error->message);
	return pv_succeeded(error);
}

static void describe_runtime(json_t *checks, const struct pv_runtime *runtime)
{
	pv_doctor_note(checks, (struct pv_finding){.name = "runtime"}, "%s is supported.",
		       runtime->name);
	if (runtime->lines_advice)
		pv_doctor_note(checks,
			       (struct pv_finding){"lines", PV_HEALTH_LIMITED, "no-lines",
						   runtime->lines_advice},
			       pv_symbols_program_has_dwarf(runtime->symbols)
				       ? "Answers will have only rough lines."
				       : "Answers will have no files or lines.");
	else
		pv_doctor_note(checks, (struct pv_finding){.name = "lines"},
			       "Answers will have files and lines.");
}

static bool is_program(const char *path)
{
	Elf64_Ehdr header = {0};
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd >= 0) {
		pv_read_at(fd, &header, sizeof(header), 0);
		close(fd);
	}
	return !memcmp(header.e_ident, ELFMAG, SELFMAG) && header.e_type != ET_CORE;
}

/* The libraries that it would load are not known until it runs. */
static void check_program(json_t *checks, const char *path)
{
	const struct pv_image image = {.path = path, .name = path, .is_program = true};
	struct pv_target nothing = {0};
	struct pv_symbols *symbols;
	struct pv_runtime *runtime;
	if (!passes(checks, "target", pv_symbols_create(&image, 1, &symbols)))
		return;
	pv_doctor_note(checks, (struct pv_finding){.name = "target"},
		       "It is a program. Record it with `provenance record`.");
	struct pv_error *error =
		pv_runtime_detect(&nothing, symbols, getenv(PV_ASSUME_LAYOUT_VARIABLE), &runtime);
	if (error && error->code == PV_ERR_HEAP_UNAVAILABLE) {
		pv_doctor_note(checks,
			       (struct pv_finding){"runtime", PV_HEALTH_LIMITED,
						   "runtime-in-library",
						   "Run `doctor` on a recording of it."},
			       "Its runtime is in a shared library, which cannot be checked until "
			       "it is loaded.");
		pv_error_free(error);
	} else if (passes(checks, "runtime", error)) {
		describe_runtime(checks, runtime);
		runtime->ops->destroy(runtime);
	}
	pv_symbols_destroy(symbols);
}

static void check_warnings(json_t *checks, struct pv_session *session)
{
	struct pv_answer_notes notes;
	pv_session_end_answer(session, false, &notes);
	for (const char *line = notes.warnings.data; line && *line; line += strcspn(line, "\n") + 1)
		pv_doctor_note(checks,
			       (struct pv_finding){"target", PV_HEALTH_LIMITED, "warning", NULL},
			       "%.*s", (int)strcspn(line, "\n"), line);
	pv_text_deinit(&notes.warnings);
}

static void check_replay(json_t *checks, struct pv_session *session)
{
	struct pv_timeline *timeline;
	if (passes(checks, "replay", pv_session_timeline(session, &timeline)) &&
	    passes(checks, "replay", pv_replay_seek_event(timeline, UINT64_MAX)))
		pv_doctor_note(checks, (struct pv_finding){.name = "replay"},
			       "All %" PRIu64 " events replay as they were recorded.",
			       pv_replay_event(timeline) - pv_replay_info(timeline)->first_event);
}

static void check_heap(json_t *checks, struct pv_session *session)
{
	struct pv_runtime *runtime;
	struct pv_heap *heap;
	uint64_t live;
	if (!passes(checks, "runtime", pv_session_runtime(session, &runtime)))
		return;
	describe_runtime(checks, runtime);
	if ((!pv_session_has_moments(session) ||
	     passes(checks, "heap", pv_session_seek(session, NULL))) &&
	    passes(checks, "heap", pv_session_heap(session, &heap)) &&
	    passes(checks, "heap", pv_heap_live_bytes(heap, &live)))
		pv_doctor_note(checks, (struct pv_finding){.name = "heap"},
			       "It can be walked, and has %" PRIu64 " live bytes.", live);
}

void pv_doctor_target(json_t *checks, const char *target, const char *exe)
{
	struct pv_session *session;
	struct pv_rr_trace trace;
	if (is_program(target)) {
		check_program(checks, target);
	} else if (pv_is_rr_trace(target)) {
		if (passes(checks, "target", pv_rr_open(target, &trace)))
			pv_doctor_note(
				checks,
				(struct pv_finding){"target", PV_HEALTH_LIMITED, "rr-trace",
						    "For those, record without `--engine rr`."},
				"rr can read this trace. `sites`, `calls` and `report` need the "
				"built-in replayer.");
	} else if (passes(checks, "target",
			  pv_session_open(target, exe, pv_terminal_progress(), &session))) {
		if (pv_session_has_moments(session)) {
			pv_doctor_note(checks, (struct pv_finding){.name = "target"},
				       "It is a recording, so every query applies.");
			check_replay(checks, session);
		} else {
			pv_doctor_note(checks,
				       (struct pv_finding){
					       "target", PV_HEALTH_LIMITED, "no-recording",
					       "For `trace` and `sites`, use `provenance record`."},
				       "It has a heap, but no past.");
		}
		check_heap(checks, session);
		check_warnings(checks, session);
		pv_session_destroy(session);
	}
}
