/*
 * Children run untraced, but one of them may be the program that the user meant, as under `cabal
 * run`. So we look in /proc now and then for what they are running, and most often just after a
 * fork.
 */
#include "replay/record/recorder.h"

#include <string.h>

#define MOST_PROGRAMS 64
#define MOST_PROCESSES 256
#define FIRST_GAP_NS (PV_MILLISECOND / 2)
#define LONGEST_GAP_NS (50 * PV_MILLISECOND)

void pv_offspring_expect(struct pv_offspring *offspring)
{
	offspring->gap_ns = FIRST_GAP_NS;
	offspring->due_ns = pv_clock_ns() + FIRST_GAP_NS;
}

/* Keeps the list in the order in which the programs were last seen. */
static bool note(struct pv_offspring *offspring, pid_t pid, const char *path)
{
	struct pv_descendant found = {0};
	size_t kept = 0;
	pv_vec_each(known, &offspring->seen)
		if (strcmp(known->path, path) == 0)
			found = *known;
		else
			offspring->seen.items[kept++] = *known;
	offspring->seen.count = kept;
	bool is_new = found.pid != pid;
	if (is_new || !found.command) {
		free(found.command);
		found = (struct pv_descendant){pid, found.path ? found.path : strdup(path),
					       pv_proc_command(pid)};
	}
	if (!found.path || kept == MOST_PROGRAMS || !pv_vec_push(&offspring->seen, found)) {
		free(found.path);
		free(found.command);
	}
	return is_new;
}

uint64_t pv_offspring_watch(struct pv_recorder *recorder)
{
	struct pv_offspring *offspring = &recorder->offspring;
	uint64_t now = pv_clock_ns();
	if (!offspring->gap_ns || now < offspring->due_ns)
		return offspring->gap_ns ? offspring->due_ns - now : UINT64_MAX;
	char own[PATH_MAX], path[PATH_MAX];
	pv_pid_vec family = {0};
	bool any_new = false;
	pv_read_link(pv_proc_path(recorder->pid, "exe").text, own);
	pv_proc_children(recorder->pid, &family);
	for (size_t i = 0; i < family.count && i < MOST_PROCESSES; i++) {
		pid_t pid = family.items[i];
		if (pv_read_link(pv_proc_path(pid, "exe").text, path) && strcmp(path, own) != 0)
			any_new |= note(offspring, pid, path);
		pv_proc_children(pid, &family);
	}
	uint64_t gap = any_new ? offspring->gap_ns : offspring->gap_ns + offspring->gap_ns / 2;
	offspring->gap_ns = family.count ? PV_MIN(gap, LONGEST_GAP_NS) : 0;
	offspring->due_ns = pv_clock_ns() + offspring->gap_ns;
	pv_vec_deinit(&family);
	return offspring->gap_ns ? offspring->gap_ns : UINT64_MAX;
}

void pv_offspring_log(struct pv_recorder *recorder)
{
	const char *(*language_of)(const char *) = recorder->options->language_of;
	struct pv_child_run of_interest = {0};
	pv_vec_each(child, &recorder->offspring.seen) {
		struct pv_child_run run = {child->path,
					   child->command ? child->command : child->path,
					   language_of ? language_of(child->path) : NULL};
		pv_note_child(pv_writer_notes(recorder->log.writer), &run);
		if (run.language)
			of_interest = run;
	}
	if (of_interest.language) {
		char *advice = pv_child_advice(&of_interest);
		pv_notice(recorder, "%s", advice ? advice : "A child was not recorded.");
		free(advice);
	}
}

void pv_offspring_deinit(struct pv_offspring *offspring)
{
	pv_vec_each(child, &offspring->seen) {
		free(child->path);
		free(child->command);
	}
	pv_vec_deinit(&offspring->seen);
}
