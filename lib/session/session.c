#include <stdio.h>
#include <string.h>

#include "session/internal.h"

static void forget_runtime(struct pv_session *session)
{
	if (session->heap)
		pv_heap_destroy(session->heap);
	if (session->runtime)
		session->runtime->ops->destroy(session->runtime);
	session->heap = NULL;
	session->runtime = NULL;
}

struct pv_error *pv_session_host(const struct pv_host *host, struct pv_progress *progress,
				 struct pv_session **session)
{
	*session = malloc(sizeof(**session));
	if (!*session)
		return pv_error_no_memory();
	**session =
		(struct pv_session){.origin = PV_ORIGIN_HOST, .host = *host, .progress = progress};
	pv_session_assume_layout(*session, NULL);
	return NULL;
}

void pv_session_assume_layout(struct pv_session *session, const char *version)
{
	char wanted[sizeof(session->assumed_layout)];
	version = version ? version : getenv(PV_ASSUME_LAYOUT_VARIABLE);
	snprintf(wanted, sizeof(wanted), "%s", version ? version : "");
	if (!strcmp(wanted, session->assumed_layout))
		return;
	forget_runtime(session);
	memcpy(session->assumed_layout, wanted, sizeof(wanted));
}

void pv_session_set_evaluator(struct pv_session *session, const struct pv_host *host)
{
	session->host.evaluate = host->evaluate;
	session->host.context = host->context;
}

void pv_forget_program(struct pv_session *session)
{
	forget_runtime(session);
	pv_symbols_destroy(session->symbols);
	session->symbols = NULL;
}

void pv_session_destroy(struct pv_session *session)
{
	if (!session)
		return;
	pv_forget_program(session);
	pv_session_end_run(session);
	struct pv_timeline *timeline = session->host.timeline;
	if (session->origin == PV_ORIGIN_RECORDING && timeline) {
		if (session->start)
			timeline->ops->release(timeline, session->start);
		if (session->surveyed)
			timeline->ops->release(timeline, session->surveyed);
		timeline->ops->destroy(timeline);
	} else if (session->origin != PV_ORIGIN_HOST) {
		pv_target_destroy(session->host.target);
	}
	pv_text_deinit(&session->target_warnings);
	pv_text_deinit(&session->warnings);
	pv_vec_deinit(&session->history);
	free(session->moment_name);
	free(session->directory);
	free(session);
}

bool pv_session_has_moments(const struct pv_session *session)
{
	return session->origin == PV_ORIGIN_RECORDING;
}

struct pv_target *pv_session_target(struct pv_session *session)
{
	return session->host.target;
}

struct pv_progress *pv_session_progress(struct pv_session *session)
{
	return session->progress;
}

struct pv_error *pv_session_timeline(struct pv_session *session, struct pv_timeline **timeline)
{
	static const char *const targets[] = {[PV_ORIGIN_HOST] = "GDB is not replaying one",
					      [PV_ORIGIN_RECORDING] = "this one did not open",
					      [PV_ORIGIN_CORE] = "a core file has no past",
					      [PV_ORIGIN_PROCESS] = "a live process has no past"};
	*timeline = session->host.timeline;
	if (*timeline)
		return NULL;
	return pv_error(
		PV_ERR_NO_RECORDING,
		"This needs a recording, and %s. Make one with `provenance record -o DIR -- "
		"PROGRAM ARGS`, and %s.",
		targets[session->origin],
		session->origin == PV_ORIGIN_HOST ? "open it with `provenance replay DIR`"
						  : "give DIR as the target");
}

static struct pv_error *refresh_symbols(struct pv_session *session)
{
	struct pv_target *target = session->host.target;
	if (session->symbols && session->symbols_epoch == target->epoch)
		return NULL;
	const struct pv_image *images;
	size_t count;
	struct pv_error *error = target->ops->images(target, &images, &count);
	if (error || (session->symbols && !pv_symbols_made_from(session->symbols, images, count)))
		pv_forget_program(session);
	session->symbols_epoch = target->epoch;
	return error || session->symbols ? error
					 : pv_symbols_create(images, count, &session->symbols);
}

struct pv_error *pv_session_symbols(struct pv_session *session, struct pv_symbols **symbols)
{
	if (!session->answering || !session->symbols)
		PV_TRY(refresh_symbols(session));
	*symbols = session->symbols;
	return NULL;
}

struct pv_error *pv_session_runtime(struct pv_session *session, struct pv_runtime **runtime)
{
	struct pv_symbols *symbols;
	PV_TRY(pv_session_symbols(session, &symbols));
	if (!session->runtime) {
		PV_TRY(pv_runtime_detect(session->host.target, symbols,
					 *session->assumed_layout ? session->assumed_layout : NULL,
					 runtime));
		session->runtime = *runtime;
	}
	*runtime = session->runtime;
	return NULL;
}

struct pv_error *pv_session_heap(struct pv_session *session, struct pv_heap **heap)
{
	struct pv_runtime *runtime;
	PV_TRY(pv_session_runtime(session, &runtime));
	if (!session->heap) {
		PV_TRY(pv_heap_create(runtime, session->progress, heap));
		session->heap = *heap;
	}
	*heap = session->heap;
	return NULL;
}

PV_PRINTF(2, 0)
static void add_warning(struct pv_session *session, const char *format, va_list args)
{
	struct pv_text line = {0};
	pv_text_vprintf(&line, format, args);
	for (size_t i = 0; i < line.length; i++)
		if (line.data[i] == '\n')
			line.data[i] = ' ';
	pv_text_append(&line, "\n", 1);
	if (line.failed)
		session->warnings.failed = true;
	else if (!session->warnings.data || !strstr(session->warnings.data, line.data))
		pv_text_append(&session->warnings, line.data, line.length);
	pv_text_deinit(&line);
}

void pv_session_warn(struct pv_session *session, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	add_warning(session, format, args);
	va_end(args);
}

void pv_session_partial(struct pv_session *session, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	add_warning(session, format, args);
	va_end(args);
	session->partial = true;
}

bool pv_session_is_partial(const struct pv_session *session)
{
	return session->partial;
}

void pv_session_hide_values(struct pv_session *session)
{
	if (session->runtime)
		session->runtime->hides_values = true;
}

static void forget_moment(struct pv_session *session)
{
	session->moment =
		(struct pv_session_moment){.name = "now", .event = -1, .gc = -1, .live_bytes = -1};
}

/* As much as can be told: a target that is unreadable still has a moment. */
static void describe_moment(struct pv_session *session)
{
	struct pv_session_moment *moment = &session->moment;
	struct pv_runtime *runtime;
	struct pv_thread thread;
	uint64_t count;
	moment->collections = moment->thread = -1;
	if (pv_succeeded(pv_session_runtime(session, &runtime)) &&
	    pv_succeeded(runtime->ops->collections(runtime, &count)))
		moment->collections = (int64_t)count;
	if (pv_succeeded(pv_target_thread(session->host.target, &thread)))
		moment->thread = thread.id;
	moment->event = pv_session_event(session);
}

void pv_session_begin_answer(struct pv_session *session)
{
	if (!session->moment.name || session->moment_epoch != session->host.target->epoch)
		forget_moment(session);
	describe_moment(session);
	session->answering = true;
}

void pv_session_notes(struct pv_session *session, struct pv_answer_notes *notes)
{
	const struct pv_runtime *runtime = session->runtime;
	if (runtime && runtime->warning)
		pv_session_warn(session, "%s", runtime->warning);
	*notes = (struct pv_answer_notes){
		.moment = session->moment,
		.assumed_layout = runtime ? runtime->assumed_layout : NULL,
		.partial = session->partial || session->host.target->is_truncated ||
			   (runtime && runtime->is_partial)};
	const struct pv_text *both[] = {&session->target_warnings, &session->warnings};
	for (size_t i = 0; i < PV_COUNT(both); i++) {
		if (both[i]->length)
			pv_text_append(&notes->warnings, both[i]->data, both[i]->length);
		notes->warnings.failed |= both[i]->failed;
	}
}

void pv_session_end_answer(struct pv_session *session, bool moved, struct pv_answer_notes *notes)
{
	session->answering = false;
	if (session->runtime)
		session->runtime->hides_values = session->runtime->has_shown_values = false;
	if (moved) {
		forget_moment(session);
		describe_moment(session);
	}
	session->moment_epoch = session->host.target->epoch;
	pv_session_notes(session, notes);
	pv_text_deinit(&session->warnings);
	session->partial = false;
}
