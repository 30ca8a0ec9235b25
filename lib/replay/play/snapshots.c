#include "replay/play/snapshots.h"

#include <errno.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/progress.h"
#include "base/size.h"

#define BUDGET_VARIABLE "PROVENANCE_CHECKPOINT_MEMORY"
#define MOST_KEPT 64
#define SHARE_OF_MEMORY 4 /* by default, snapshots may fill a quarter of the machine */
#define MOST_DYING 8

/* A stop costs half as much when the tracer and the task share a CPU. Tasks inherit this. */
static void pin(int required_cpu, cpu_set_t *before)
{
	cpu_set_t one;
	int cpu = required_cpu >= 0 ? required_cpu : sched_getcpu();
	CPU_ZERO(&one);
	if (cpu < 0 || sched_getaffinity(0, sizeof(*before), before))
		return;
	CPU_SET(cpu, &one);
	sched_setaffinity(0, sizeof(one), &one);
}

static struct pv_error *find_budget(uint64_t *budget)
{
	const char *setting = getenv(BUDGET_VARIABLE);
	*budget = sysconf(_SC_PHYS_PAGES) * PV_PAGE_SIZE / SHARE_OF_MEMORY;
	if (!setting || !*setting || pv_parse_size(setting, budget))
		return NULL;
	return pv_error(PV_ERR_USAGE,
			BUDGET_VARIABLE " should be " PV_SIZE_EXAMPLES ", not \"%s\".", setting);
}

struct pv_error *pv_snapshots_init(struct pv_snapshots *snapshots, struct pv_recording *recording)
{
	*snapshots = (struct pv_snapshots){0};
	PV_TRY(find_budget(&snapshots->budget));
	pin(pv_recording_info(recording)->required_cpu, &snapshots->all_cpus);
	struct pv_machine *first = malloc(sizeof(*first));
	if (!first || !pv_vec_push(&snapshots->kept, first)) {
		free(first);
		return pv_error_no_memory();
	}
	return pv_machine_boot(first, recording);
}

static bool reap(pid_t pid, bool wait)
{
	int status = 0;
	pid_t reaped;
	do
		reaped = waitpid(pid, &status, __WALL | (wait ? 0 : WNOHANG));
	while ((reaped < 0 && errno == EINTR) || (reaped > 0 && WIFSTOPPED(status)));
	return reaped;
}

static void reap_dying(struct pv_snapshots *snapshots, bool wait)
{
	size_t left = 0;
	pv_vec_each(pid, &snapshots->dying)
		if (!reap(*pid, wait))
			snapshots->dying.items[left++] = *pid;
	snapshots->dying.count = left;
}

void pv_snapshots_deinit(struct pv_snapshots *snapshots)
{
	pv_vec_each(machine, &snapshots->kept)
		pv_snapshots_discard(snapshots, *machine);
	reap_dying(snapshots, true);
	pv_vec_deinit(&snapshots->kept);
	pv_vec_deinit(&snapshots->dying);
	if (CPU_COUNT(&snapshots->all_cpus))
		sched_setaffinity(0, sizeof(snapshots->all_cpus), &snapshots->all_cpus);
}

/* Tearing down a large process takes a while, so it is left to do that on another CPU. */
void pv_snapshots_discard(struct pv_snapshots *snapshots, struct pv_machine *machine)
{
	if (!machine)
		return;
	if (machine->task.pid)
		sched_setaffinity(machine->task.pid, sizeof(snapshots->all_cpus),
				  &snapshots->all_cpus);
	snapshots->charged -= machine->charge;
	pid_t pid = pv_machine_deinit(machine);
	free(machine);
	reap_dying(snapshots, snapshots->dying.count >= MOST_DYING);
	if (pid && !pv_vec_push(&snapshots->dying, pid))
		reap(pid, true);
}

struct pv_error *pv_snapshots_copy(struct pv_snapshots *snapshots, struct pv_machine *machine,
				   struct pv_machine **copy)
{
	uint64_t start = pv_now_ns();
	*copy = malloc(sizeof(**copy));
	if (!*copy)
		return pv_error_no_memory();
	struct pv_error *error = pv_machine_fork(machine, *copy);
	if (error) {
		pv_snapshots_discard(snapshots, *copy);
		*copy = NULL;
	}
	snapshots->fork_ns = pv_now_ns() - start;
	return error;
}

static size_t index_before(const struct pv_snapshots *snapshots, uint64_t event)
{
	size_t index = snapshots->kept.count - 1;
	while (index && snapshots->kept.items[index]->event > event)
		index--;
	return index;
}

struct pv_machine *pv_snapshots_before(const struct pv_snapshots *snapshots, uint64_t event)
{
	return snapshots->kept.items[index_before(snapshots, event)];
}

static double time_between(const struct pv_machine *a, const struct pv_machine *b)
{
	return (double)(PV_MAX(a->time_ns, b->time_ns) - PV_MIN(a->time_ns, b->time_ns)) + 1;
}

/* Drops the one whose loss leaves the smallest gap for its distance from the present. */
static void thin_out(struct pv_snapshots *snapshots, const struct pv_machine *present)
{
	struct pv_machine **kept = snapshots->kept.items;
	size_t count = snapshots->kept.count;
	size_t victim = 1;
	double least = 0;
	for (size_t i = 1; i + 1 < count; i++) {
		double loss =
			time_between(kept[i - 1], kept[i + 1]) / time_between(kept[i], present);
		if (i == 1 || loss < least) {
			victim = i;
			least = loss;
		}
	}
	pv_snapshots_discard(snapshots, kept[victim]);
	memmove(&kept[victim], &kept[victim + 1], (count - victim - 1) * sizeof(void *));
	snapshots->kept.count--;
}

/* At worst, a snapshot shares no page with its neighbours. */
static bool make_room(struct pv_snapshots *snapshots, const struct pv_machine *present,
		      uint64_t *charge)
{
	*charge = pv_task_resident(&present->task);
	if (*charge > snapshots->budget)
		return false;
	while (snapshots->kept.count > 1 && (snapshots->charged + *charge > snapshots->budget ||
					     snapshots->kept.count >= MOST_KEPT))
		thin_out(snapshots, present);
	return snapshots->charged + *charge <= snapshots->budget;
}

bool pv_snapshots_admit(struct pv_snapshots *snapshots, struct pv_machine *machine, bool needed)
{
	uint64_t charge;
	if (!make_room(snapshots, machine, &charge) && !needed)
		return false;
	machine->charge = charge;
	snapshots->charged += charge;
	return true;
}

struct pv_error *pv_snapshots_keep(struct pv_snapshots *snapshots, struct pv_machine *machine)
{
	uint64_t charge;
	if (pv_snapshots_before(snapshots, machine->event)->event == machine->event ||
	    !make_room(snapshots, machine, &charge))
		return NULL;
	if (!pv_vec_reserve(&snapshots->kept, snapshots->kept.count + 1))
		return pv_error_no_memory();
	struct pv_machine *copy;
	PV_TRY(pv_snapshots_copy(snapshots, machine, &copy));
	copy->charge = charge;
	snapshots->charged += charge;
	size_t index = index_before(snapshots, machine->event) + 1;
	struct pv_machine **place = &snapshots->kept.items[index];
	memmove(place + 1, place, (snapshots->kept.count++ - index) * sizeof(void *));
	*place = copy;
	return NULL;
}
