/* `calls --count` */
#include "query/calls.h"
#include "render/counts.h"
#include "replay/play/counter.h"
#include "session/profile.h"

/* Rough, and only for saying how long to wait. The first two are multiples of the run's time. */
#define SEEKING_SLOWDOWN 2 /* that replay takes snapshots */
#define WORST_SLOWDOWN 10  /* of a program that does nothing but make calls */
#define SECONDS_FOR_A_MILLION_TRAPS 30
#define SECOND_NS 1000000000

struct pv_error *pv_calls_announce_counts(struct pv_session *session, enum pv_journey journey)
{
	struct pv_timeline *timeline;
	uint64_t busy_ns, seeking_ns = 0;
	if (!pv_session_has_moments(session))
		return NULL;
	PV_TRY(pv_session_timeline(session, &timeline));
	if (journey == PV_JOURNEY_NONE) {
		busy_ns = pv_session_busy_ns(session);
	} else {
		PV_TRY(pv_whole_run_busy_ns(timeline, &busy_ns));
		seeking_ns = SEEKING_SLOWDOWN * busy_ns;
	}
	uint64_t likely = (seeking_ns + busy_ns) / SECOND_NS + 1;
	uint64_t worst = (seeking_ns + WORST_SLOWDOWN * busy_ns) / SECOND_NS + 1;
	struct pv_text text = {0};
	pv_text_printf(&text, "about %" PRIu64 " s", likely);
	if (worst > likely)
		pv_text_printf(&text,
			       ", or up to %" PRIu64 " s if the program does little but call",
			       worst);
	if (journey == PV_JOURNEY_ELSEWHERE)
		pv_text_printf(&text, ". That is for the whole run: an early moment takes less, "
				      "and one that is hard to find takes more");
	if (!text.failed)
		pv_progress_notice(pv_session_progress(session),
				   "Counting calls will take %s. Ctrl-C cancels.", text.data);
	pv_text_deinit(&text);
	return NULL;
}

/* Which places need one is known only at the moment, where the code has been loaded. */
static void announce_traps(void *context, size_t traps)
{
	if (traps)
		pv_progress_notice(pv_session_progress(context),
				   "Only a trap fits in %zu place%s, which adds %d s for each "
				   "million passes.",
				   traps, traps == 1 ? "" : "s", SECONDS_FOR_A_MILLION_TRAPS);
}

static void check(struct pv_session *session, const struct pv_counts *counts)
{
	bool is_hidden = false, is_lost = false;
	if (counts->falls_short)
		pv_session_partial(session,
				   "The counts stop before this moment, at the last breakpoint or "
				   "event on the way to it. Ask at a breakpoint.");
	pv_vec_each(count, &counts->functions) {
		if (count->entry.caveat)
			pv_session_warn(session, "%s", count->entry.caveat);
		is_hidden |= count->entry.hides_caller && count->calls;
		pv_vec_each(caller, &count->callers)
			is_lost |= !caller->is_known && !count->entry.hides_caller;
	}
	if (is_hidden)
		pv_session_warn(
			session,
			"Functions that are entered by a jump, with no return address, have "
			"totals but no callers. Their totals include the tail calls that "
			"they make of themselves. --by time shows callers.");
	if (is_lost)
		pv_session_warn(session,
				"Some calls have an unknown caller: they came by a tail call from "
				"code with no symbol, or from another library.");
}

static struct pv_error *count(struct pv_session *session, const struct pv_request *request,
			      struct pv_counts *counts)
{
	struct pv_timeline *timeline;
	const char *name;
	PV_TRY(pv_session_require_direct(session));
	PV_TRY(pv_session_timeline(session, &timeline));
	PV_TRY(pv_session_runtime(session, &counts->runtime));
	for (size_t i = 0; (name = pv_request_nth_option(request, "count", i)); i++)
		PV_TRY(pv_counts_add(counts, name));
	PV_TRY(pv_counts_take(counts, timeline));
	check(session, counts);
	return NULL;
}

struct pv_error *pv_calls_add_counts(struct pv_session *session, const struct pv_request *request,
				     json_t *document)
{
	struct pv_counts counts = {.announce = announce_traps, .context = session};
	struct pv_error *error = count(session, request, &counts);
	if (!error)
		error = pv_json_add(document, json_pack("{so}", "counts", pv_json_counts(&counts)));
	pv_counts_deinit(&counts);
	return error;
}
