/* The counters that a runtime gives its programs but does not keep, as it asks the kernel. */
#include <sys/resource.h>

#include "session/internal.h"

#define SECOND_NS INT64_C(1000000000)
#define MICROSECOND_NS 1000

static int64_t ns_of(struct timeval time)
{
	return (int64_t)((uint64_t)time.tv_sec * SECOND_NS +
			 (uint64_t)time.tv_usec * MICROSECOND_NS);
}

/* Leaves the timeline just after the call, if there was one. */
struct pv_error *pv_recall_kernel_counts(struct pv_session *session, void *context)
{
	struct pv_kernel_counts *counts = context;
	struct pv_timeline *timeline = session->host.timeline;
	struct pv_symbol call;
	struct pv_stop stop;
	struct rusage usage;
	uint64_t time_ns;
	if (!pv_symbols_find(session->symbols, "getrusage", &call))
		return NULL;
	struct pv_probe probe = pv_probe_code(call.address);
	struct pv_run run = {.direction = PV_BACKWARD, .probes = &probe, .probe_count = 1};
	probe.condition = (struct pv_condition){true, PV_RDI, RUSAGE_SELF, RUSAGE_SELF};
	PV_TRY(timeline->ops->run(timeline, &run, &stop));
	if (stop.reason != PV_STOP_PROBE)
		return NULL;
	pv_addr answer = stop.thread.regs.r[PV_RSI];
	probe = pv_probe_code(0);
	run.direction = PV_FORWARD;
	PV_TRY(pv_target_word(timeline->target, stop.thread.regs.r[PV_RSP], &probe.address));
	PV_TRY(timeline->ops->run(timeline, &run, &stop));
	if (stop.reason != PV_STOP_PROBE || (uint32_t)stop.thread.regs.r[PV_RAX])
		return NULL;
	PV_TRY(pv_target_read(timeline->target, answer, &usage, sizeof(usage)));
	counts->times.user_ns = ns_of(usage.ru_utime);
	counts->times.system_ns = ns_of(usage.ru_stime);
	counts->minor_faults = usage.ru_minflt;
	counts->major_faults = usage.ru_majflt;
	if (session->start && pv_succeeded(pv_session_time(session, &time_ns)))
		counts->times.elapsed_ns = (int64_t)time_ns;
	return NULL;
}

bool pv_needs_kernel_counts(const struct pv_totals *totals)
{
	for (size_t i = 0; i < PV_MAX_COUNTERS; i++)
		if (totals->sources[i] != PV_COUNTED_BY_RUNTIME)
			return true;
	return false;
}

void pv_add_kernel_counts(const struct pv_kernel_counts *counts, struct pv_totals *totals)
{
	const int64_t values[] = {
		[PV_COUNTED_BY_RUNTIME] = -1,
		[PV_COUNTED_USER_NS] = counts->times.user_ns,
		[PV_COUNTED_SYSTEM_NS] = counts->times.system_ns,
		[PV_COUNTED_ELAPSED_NS] = counts->times.elapsed_ns,
		[PV_COUNTED_MINOR_FAULTS] = counts->minor_faults,
		[PV_COUNTED_MAJOR_FAULTS] = counts->major_faults,
	};
	for (size_t i = 0; i < PV_MAX_COUNTERS; i++) {
		enum pv_counted source = totals->sources[i];
		if (source >= PV_COUNT(values) || values[source] < 0)
			continue;
		totals->counters[i].value = (uint64_t)values[source];
		totals->sources[i] = PV_COUNTED_BY_RUNTIME;
	}
}
