/* `summary`: one screen on what fills the heap, who allocated it and what retains it. */
#include "query/origin.h"
#include "render/heap.h"
#include "render/sites.h"

#define TYPES_SHOWN "4"
#define SITES_SHOWN 4
#define SUSPECTS_SHOWN 2
#define PATH_LINES 7

/* Puts another query's own keys under its name. `words` ends with NULL. */
static struct pv_error *nest(struct pv_session *session, const char *const *words, json_t *document)
{
	struct pv_request *request;
	json_t *keys = json_object();
	int count = 0;
	while (words[count])
		count++;
	if (json_object_set_new(document, words[0], keys))
		return pv_error_no_memory();
	PV_TRY(pv_request_parse(PV_FRONT_SHELL, count, words, &request));
	struct pv_error *error = pv_request_query(request)->answer(session, request, keys);
	pv_request_destroy(request);
	return error;
}

static const json_t *first_of(const json_t *document, const char *query, const char *list)
{
	return json_array_get(json_object_get(json_object_get(document, query), list), 0);
}

/* The paths of a type are those of most of the heap. A site's example may be held in a rarer way.
 */
static const char *largest_type(const json_t *document)
{
	return pv_json_get_string(first_of(document, "census", "types"), "type");
}

/* The rest is worth having even where the runtime's allocations cannot be followed. */
static struct pv_error *add_sites(struct pv_session *session, const char *mine, json_t *document)
{
	struct pv_error *error = nest(
		session, (const char *[]){"sites", mine ? "--mine" : NULL, mine, NULL}, document);
	if (!error || error->code != PV_ERR_UNSUPPORTED)
		return error;
	pv_session_partial(session, "%s", error->message);
	pv_error_free(error);
	return pv_json_add(document, json_pack("{sn}", "sites"));
}

static struct pv_error *answer(struct pv_session *session, const struct pv_request *request,
			       json_t *document)
{
	const char *mine = pv_request_option(request, "mine");
	PV_TRY(pv_json_add(document, json_pack("{sn sn sn}", "census", "sites", "retainers")));
	PV_TRY(nest(session, (const char *[]){"census", "--limit", TYPES_SHOWN, NULL}, document));
	if (largest_type(document))
		PV_TRY(nest(session,
			    (const char *[]){"retainers", "--limit", "1", "--",
					     largest_type(document), NULL},
			    document));
	if (pv_session_has_moments(session))
		return add_sites(session, mine, document);
	pv_session_warn(
		session,
		"To see who allocated it, record the program: provenance run -- PROGRAM ARGS");
	return NULL;
}

/* Keeps the root and both ends of a long path. */
static void write_short_path(const json_t *path, struct pv_text *out)
{
	struct pv_text text = {0};
	size_t count = 0, index = 0;
	pv_write_path(path, &text);
	for (size_t i = 0; i < text.length; i++)
		count += text.data[i] == '\n';
	for (size_t i = 0; i < text.length; index += text.data[i++] == '\n') {
		if (count <= PATH_LINES || index < PATH_LINES / 2 ||
		    count - index <= PATH_LINES / 2)
			pv_text_append(out, &text.data[i], 1);
		else if (index == PATH_LINES / 2 && text.data[i] == '\n')
			pv_text_printf(out, "  ...\n");
	}
	out->failed |= text.failed;
	pv_text_deinit(&text);
}

static void write_text(const json_t *document, struct pv_text *out)
{
	const json_t *sites = json_object_get(document, "sites"),
		     *retainers = json_object_get(document, "retainers");
	const json_t *path = first_of(document, "retainers", "paths");
	pv_text_printf(out, "What fills the heap: ");
	pv_write_census(json_object_get(document, "census"), out);
	if (first_of(document, "sites", "sites")) {
		pv_text_printf(out, "Who allocated it:\n");
		pv_write_site_table(sites, SITES_SHOWN, out);
		pv_write_suspects(sites, SUSPECTS_SHOWN, out);
	}
	if (!path)
		return;
	pv_text_printf(out, "What retains %.0f%% of ",
		       100.0 * (double)pv_json_get_count(path, "bytes") /
			       (double)pv_json_get_count(retainers, "bytes"));
	pv_write_key(out, retainers, "type");
	pv_text_printf(out, ":\n");
	write_short_path(path, out);
}

const struct pv_query pv_query_summary = {
	.name = "summary",
	.summary = "Says on one screen what fills the heap, who allocated it and what retains it",
	.example = "--at exit",
	.results = "sites.sites.example retainers.paths.steps.address",
	.options =
		(const struct pv_option[]){
			{"mine", "PATTERN", "which modules, functions or files are yours to blame"},
			{0}},
	.answer = answer,
	.write_text = write_text,
};
