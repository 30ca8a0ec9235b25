#include "api/target.h"

#include <string.h>
#include <unistd.h>

#include "api/error.h"

PV_EXPORT int provenance_api_level(void)
{
	return PROVENANCE_API_LEVEL;
}

static bool report_progress(void *context, const char *activity, uint64_t done, uint64_t total)
{
	struct provenance_target *target = context;
	if (!target->report || target->closing)
		return !target->closing;
	target->barred = "progress";
	bool wanted = target->report(target->report_context, activity, done, total);
	target->barred = NULL;
	return wanted && !target->closing;
}

PV_EXPORT void provenance_set_progress(struct provenance_target *target,
				       provenance_progress_fn *report, void *context)
{
	if (!target)
		return;
	target->report = report;
	target->report_context = context;
	target->progress.next_report_ns = 0;
}

PV_EXPORT struct provenance_error *provenance_open(const char *name, const char *exe,
						   struct provenance_target **target)
{
	if (target)
		*target = NULL;
	if (!name || !target)
		return pv_api_error(pv_api_missing(name ? "target" : "name"));
	struct provenance_target *made = malloc(sizeof(*made));
	if (!made)
		return pv_api_error(pv_error_no_memory());
	*made = (struct provenance_target){
		.thread = gettid(), .progress = {.report = report_progress, .context = made}};
	pv_api_notes_clear(&made->notes);
	struct pv_error *error = pv_session_open(name, exe, &made->progress, &made->session);
	if (error)
		free(made);
	else
		*target = made;
	return pv_api_error(error);
}

PV_EXPORT void provenance_close(struct provenance_target *target)
{
	if (!target)
		return;
	target->closing = true;
	if (target->depth)
		return;
	pv_session_destroy(target->session);
	pv_text_deinit(&target->of_moment.warnings);
	pv_api_notes_clear(&target->notes);
	free(target);
}

PV_EXPORT const struct provenance_notes *
provenance_last_notes(const struct provenance_target *target)
{
	return target && !target->depth ? &target->notes.shown : NULL;
}

bool pv_api_goes_on(const struct provenance_target *target, bool wanted)
{
	return wanted && !target->closing && target->position == PV_API_PLACED;
}

static struct pv_error *enter(struct provenance_target *target, const char *function)
{
	if (!target)
		return pv_api_missing("target");
	if (target->thread != gettid())
		return pv_error(PV_ERR_USAGE,
				"Another thread opened this target. Call %s from that one, or open "
				"the target again in this one.",
				function);
	if (target->barred)
		return pv_error(PV_ERR_USAGE,
				"%s cannot be called from the callback for %s. Call it afterwards.",
				function, target->barred);
	if (target->closing)
		return pv_error(PV_ERR_USAGE, "%s was called after provenance_close.", function);
	if (!target->depth++)
		pv_api_notes_clear(&target->notes);
	return NULL;
}

static struct provenance_error *leave(struct provenance_target *target, struct pv_error *error)
{
	if (!--target->depth && target->closing)
		provenance_close(target);
	return pv_api_error(error);
}

/* Takes both. */
static struct pv_error *first_error(struct pv_error *first, struct pv_error *second)
{
	if (!first)
		return second;
	pv_error_free(second);
	return first;
}

/* A failure leaves its warnings in the notes too, as they may be why. */
static struct pv_error *go_to(struct provenance_target *target, const char *moment)
{
	struct pv_session *session = target->session;
	bool has_moments = pv_session_has_moments(session);
	struct pv_error *error = has_moments || moment ? pv_session_seek(session, moment) : NULL;
	target->position = error && has_moments ? PV_API_LOST : PV_API_PLACED;
	if (!error)
		pv_session_begin_answer(session);
	pv_text_deinit(&target->of_moment.warnings);
	pv_session_end_answer(session, false, &target->of_moment);
	if (error)
		target->of_moment.moment.name = NULL;
	return first_error(error, pv_api_notes_add(&target->notes, &target->of_moment));
}

PV_EXPORT struct provenance_error *provenance_seek(struct provenance_target *target,
						   const char *moment)
{
	struct pv_error *error = enter(target, __func__);
	if (error)
		return pv_api_error(error);
	if (target->depth > 1)
		return leave(target, pv_error(PV_ERR_USAGE,
					      "A list is of one moment, so its callback cannot "
					      "call provenance_seek. Call it afterwards."));
	/* It may be the one in the last notes, which the session frees on its way. */
	char *copy = moment ? strdup(moment) : NULL;
	error = moment && !copy ? pv_error_no_memory() : go_to(target, copy);
	free(copy);
	return leave(target, error);
}

static struct pv_error *check_placed(const struct provenance_target *target)
{
	if (target->position == PV_API_PLACED)
		return NULL;
	return pv_error(PV_ERR_NO_MOMENT, "An earlier failure left the recording at no known "
					  "moment. Choose one with provenance_seek.");
}

/* A journey in time always sets out to come back, and these are how that can fail. */
static bool may_be_stranded(struct provenance_target *target, const struct pv_error *error,
			    uint64_t epoch)
{
	return error && pv_session_target(target->session)->epoch != epoch &&
	       (error->code == PV_ERR_DIVERGED || error->code == PV_ERR_SYSTEM ||
		error->code == PV_ERR_NO_MEMORY || error->code == PV_ERR_BAD_FILE);
}

static struct pv_error *attempt(struct provenance_target *target,
				struct pv_error *(*work)(struct provenance_target *, void *),
				void *arguments)
{
	uint64_t epoch = pv_session_target(target->session)->epoch;
	struct pv_error *error = work(target, arguments);
	if (may_be_stranded(target, error, epoch))
		target->position = PV_API_LOST;
	return error ? error : check_placed(target);
}

static struct pv_error *answer(struct provenance_target *target,
			       struct pv_error *(*work)(struct provenance_target *, void *),
			       void *arguments)
{
	struct pv_answer_notes notes;
	if (target->position == PV_API_UNPLACED)
		PV_TRY(go_to(target, NULL));
	PV_TRY(check_placed(target));
	if (target->depth > 1)
		return attempt(target, work, arguments);
	PV_TRY(pv_api_notes_add(&target->notes, &target->of_moment));
	pv_session_begin_answer(target->session);
	struct pv_error *error = attempt(target, work, arguments);
	pv_session_end_answer(target->session, false, &notes);
	error = first_error(error, pv_api_notes_add(&target->notes, &notes));
	pv_text_deinit(&notes.warnings);
	return error;
}

struct provenance_error *pv_api_call(struct provenance_target *target, const char *function,
				     struct pv_error *(*work)(struct provenance_target *, void *),
				     void *arguments)
{
	struct pv_error *error = enter(target, function);
	return error ? pv_api_error(error) : leave(target, answer(target, work, arguments));
}
