/* A moment that has been found once is reached again with no search and no breakpoints. */
#include <stdio.h>
#include <string.h>

#include "replay/play/recipe.h"
#include "session/cache.h"
#include "session/internal.h"

static char *blob_name(const char *moment)
{
	return moment ? pv_format("moment %s", moment) : pv_format("default moment");
}

void pv_remember_moment(struct pv_session *session, const char *moment,
			const struct pv_session_moment *found)
{
	struct pv_text blob = {0};
	char *name = blob_name(moment);
	pv_put_string(&blob, found->name);
	pv_put_string(&blob, found->cause);
	pv_put_string(&blob, session->warnings.length ? session->warnings.data : "");
	pv_put_number(&blob, found->gc + 1);
	pv_put_number(&blob, found->live_bytes + 1);
	if (name && !session->warnings.failed && !session->partial &&
	    pv_recipe_write(session->host.timeline, &blob) && !blob.failed)
		pv_cache_store(session, name, blob.data, blob.length);
	pv_text_deinit(&blob);
	free(name);
}

static struct pv_error *go_back_to(struct pv_session *session, struct pv_cursor in,
				   struct pv_session_moment *found)
{
	const char *name = pv_get_string(&in), *cause = pv_get_string(&in);
	const char *warnings = pv_get_string(&in);
	int64_t gc = (int64_t)pv_get_at_most(&in, INT64_MAX) - 1;
	int64_t live_bytes = (int64_t)pv_get_at_most(&in, INT64_MAX) - 1;
	PV_TRY(pv_recipe_follow(session->host.timeline, &in));
	char *copy = strdup(name);
	if (!copy)
		return pv_error_no_memory();
	free(session->moment_name);
	session->moment_name = copy;
	*found = (struct pv_session_moment){.name = copy, .gc = gc, .live_bytes = live_bytes};
	snprintf(found->cause, sizeof(found->cause), "%s", cause);
	if (*warnings)
		pv_text_printf(&session->warnings, "%s", warnings);
	return NULL;
}

struct pv_error *pv_recall_moment(struct pv_session *session, const char *moment,
				  struct pv_session_moment *found, bool *recalled)
{
	struct pv_text blob = {0};
	char *name = blob_name(moment);
	*recalled = name && pv_cache_load(session, name, &blob);
	free(name);
	if (!*recalled)
		return NULL;
	struct pv_cursor in = {(const uint8_t *)blob.data, blob.length, false};
	struct pv_error *error = go_back_to(session, in, found);
	pv_text_deinit(&blob);
	if (error && error->code == PV_ERR_CANCELLED)
		return error;
	/* If the fault is the recording's, the search will meet it too. */
	*recalled = pv_succeeded(error);
	return NULL;
}
