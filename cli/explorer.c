#include "explorer.h"

#include <string.h>

static struct pv_error *acquire(struct pv_explorer *explorer)
{
	if (!explorer->session) {
		PV_TRY(pv_session_open(explorer->target, explorer->exe, explorer->progress,
				       &explorer->session));
		pv_session_lend_results(explorer->session, &explorer->results);
	}
	return NULL;
}

static void release(struct pv_explorer *explorer)
{
	if (strncmp(explorer->target, "pid:", 4) != 0)
		return;
	pv_session_destroy(explorer->session);
	explorer->session = NULL;
}

struct pv_error *pv_explorer_open(struct pv_explorer *explorer)
{
	PV_TRY(acquire(explorer));
	release(explorer);
	return NULL;
}

void pv_explorer_deinit(struct pv_explorer *explorer)
{
	pv_session_destroy(explorer->session);
	pv_results_deinit(&explorer->results);
	free(explorer->moment);
}

/* Acquires the target, and says whether it must move for `detour`, or for NULL the chosen moment.
 */
static struct pv_error *plan(struct pv_explorer *explorer, const char *detour, bool *must_move)
{
	PV_TRY(acquire(explorer));
	bool has_moments = pv_session_has_moments(explorer->session);
	if (detour && !has_moments)
		return pv_error(PV_ERR_NO_RECORDING,
				"Moments need a recording, and %s has only its present. "
				"Make one with `provenance record`.",
				explorer->target);
	*must_move = has_moments && (detour || !explorer->arrived);
	return NULL;
}

static struct pv_error *travel(struct pv_explorer *explorer, const char *detour)
{
	bool must_move = false;
	PV_TRY(plan(explorer, detour, &must_move));
	if (!must_move)
		return NULL;
	explorer->arrived = false;
	PV_TRY(pv_session_seek(explorer->session, detour ? detour : explorer->moment));
	explorer->arrived = !detour;
	return NULL;
}

static struct pv_error *choose(struct pv_explorer *explorer, const char *moment)
{
	PV_TRY(travel(explorer, moment));
	if (!moment)
		return NULL;
	char *copy = strdup(moment);
	if (!copy)
		return pv_error_no_memory();
	free(explorer->moment);
	explorer->moment = copy;
	explorer->arrived = true;
	return NULL;
}

void pv_explorer_go(struct pv_explorer *explorer, const char *moment, struct pv_reply *reply)
{
	struct pv_error *error = choose(explorer, moment);
	if (error)
		pv_reply_seek_failure(reply, explorer->session, error, false);
	else
		pv_reply_moment(reply, explorer->session);
	release(explorer);
}

void pv_explorer_ask(struct pv_explorer *explorer, int argc, const char *const *argv,
		     struct pv_reply *reply)
{
	struct pv_request *request = NULL;
	struct pv_error *error = pv_request_parse(PV_FRONT_SHELL, argc, argv, &request);
	if (error) {
		pv_reply_failure(reply, error, pv_arguments_want_json(argc, argv));
		return;
	}
	/* A moment that the user chose wins over one that the query only implies. */
	bool may_imply =
		!explorer->moment && explorer->session && pv_session_has_moments(explorer->session);
	const char *detour =
		may_imply ? pv_request_moment(request) : pv_request_option(request, "at");
	const char *moment = detour ? detour : explorer->moment;
	bool must_move = false;
	if (!pv_request_option(request, "help"))
		error = plan(explorer, detour, &must_move);
	if (error)
		pv_reply_seek_failure(reply, explorer->session, error,
				      pv_request_option(request, "json"));
	else if (must_move)
		explorer->arrived =
			pv_request_answer_at(request, explorer->session, moment, reply) && !detour;
	else
		pv_request_answer(request, explorer->session, reply);
	pv_request_destroy(request);
	release(explorer);
}

void pv_explorer_list_types(struct pv_explorer *explorer, struct pv_reply *reply)
{
	pv_explorer_ask(explorer, 2, (const char *[]){"census", "--json"}, reply);
}
