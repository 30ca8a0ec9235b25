#include "query/answers.h"

#include <string.h>

#include "session/cache.h"

/* These only read a recording. A query that writes a file does not belong here. */
static const char *const repeatable[] = {"trace",   "retainers", "roots",      "census",
					 "objects", "inspect",	 "dominators", "stats",
					 "sites",   "calls",	 "summary"};

static bool is_repeatable(const struct pv_request *request)
{
	if (pv_request_option(request, "random") && !pv_request_option(request, "seed"))
		return false;
	for (size_t i = 0; i < PV_COUNT(repeatable); i++)
		if (!strcmp(repeatable[i], request->query->name))
			return true;
	return false;
}

static void add_word(struct pv_text *name, const char *word)
{
	pv_text_printf(name, " %zu:%s", word ? strlen(word) : 0, word ? word : "");
}

/* The target's name is part of it, since an answer may suggest a command. */
static char *blob_name(struct pv_session *session, const struct pv_request *request)
{
	struct pv_text name = {0};
	if (!pv_session_has_moments(session) || !is_repeatable(request))
		return NULL;
	pv_text_printf(&name, "answer %s", request->query->name);
	add_word(&name, request->target);
	add_word(&name, pv_request_operand(request));
	pv_vec_each(option, &request->options) {
		/* Only paths are worked out further for JSON than for text. */
		if (!strcmp(option->name, "json") && strcmp(request->query->name, "retainers") != 0)
			continue;
		add_word(&name, option->name);
		add_word(&name, option->value);
	}
	return pv_text_take(&name);
}

json_t *pv_answer_recall(struct pv_session *session, const struct pv_request *request)
{
	struct pv_text blob = {0};
	char *name = blob_name(session, request);
	json_t *document = name && pv_cache_load(session, name, &blob)
				   ? json_loadb(blob.data, blob.length, JSON_ALLOW_NUL, NULL)
				   : NULL;
	pv_text_deinit(&blob);
	free(name);
	return document;
}

void pv_answer_remember(struct pv_session *session, const struct pv_request *request,
			const json_t *document)
{
	/* What could not be read may be readable next time. */
	if (json_is_true(json_object_get(document, "partial")))
		return;
	char *name = blob_name(session, request);
	char *text = name ? json_dumps(document, JSON_COMPACT) : NULL;
	if (text)
		pv_cache_store(session, name, text, strlen(text));
	free(text);
	free(name);
}
