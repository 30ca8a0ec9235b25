/* Replays a recording to its end, and prints how many events that checked. */
#include <stdio.h>

#include "replay/play/replay.h"

int main(int argc, char **argv)
{
	struct pv_timeline *timeline = NULL;
	struct pv_stop stop;
	if (argc != 2)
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
	if (timeline)
		timeline->ops->destroy(timeline);
	return !pv_succeeded(error);
}
