/*
 * Replays a recording to its end, and prints how many events that checked. With --copies it also
 * prints the kernel's figure for the memory of each live process that it has by then.
 */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "replay/play/replay.h"
#include "replay/record/proc.h"

static void print_copies(void)
{
	pv_pid_vec children = {0};
	pv_proc_children(getpid(), &children);
	pv_vec_each(pid, &children) {
		struct pv_proc_status status;
		/* One that has been killed may not have gone yet. */
		if (pv_proc_status(*pid, &status) && !status.zombie &&
		    !(status.pending & PV_SIGNAL_BIT(SIGKILL)))
			printf("%" PRIu64 "\n", pv_proc_own_pages(*pid) * PV_PAGE_SIZE);
	}
	pv_vec_deinit(&children);
}

int main(int argc, char **argv)
{
	struct pv_timeline *timeline = NULL;
	struct pv_stop stop;
	if (argc < 2)
		return 2;
	struct pv_error *error = pv_replay_open(argv[1], NULL, &timeline);
	if (!error)
		error = timeline->ops->run(timeline, &(struct pv_run){.direction = PV_FORWARD},
					   &stop);
	if (error)
		printf("%s\n", error->message);
	else
		printf("%" PRIu64 "\n",
		       pv_replay_event(timeline) - pv_replay_info(timeline)->first_event);
	if (argc > 2 && !strcmp(argv[2], "--copies"))
		print_copies();
	if (timeline)
		timeline->ops->destroy(timeline);
	return !pv_succeeded(error);
}
