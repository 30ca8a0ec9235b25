/* A break: moment in an interpreted program, found by watching for reads of its bytecode. */
#include "runtime/script.h"
#include "session/internal.h"

struct search {
	struct pv_runtime *runtime;
	const struct pv_script_place *place;
	struct pv_probe_list list; /* the loaders', and then the words' */
	size_t loader_count;
	uint64_t wanted, hits;
};

static bool is_telling(void *context, const struct pv_stop *hit)
{
	struct search *search = context;
	if (hit->probe < search->loader_count)
		return true;
	search->hits += search->runtime->ops->script->is_reached(
		search->runtime, &hit->thread, search->place,
		search->list.probes[hit->probe].address);
	return search->hits == search->wanted;
}

static struct pv_error *watch_new_code(struct search *search, const struct pv_thread *thread,
				       unsigned most)
{
	struct pv_probe_list *list = &search->list;
	pv_addr_vec words = {0};
	struct pv_error *error =
		search->runtime->ops->script->find(search->runtime, thread, search->place, &words);
	pv_vec_each(word, &words) {
		bool is_new = true;
		for (size_t i = search->loader_count; i < list->count; i++)
			is_new &= list->probes[i].address != *word;
		if (is_new)
			pv_probe_list_add(
				list,
				(struct pv_probe){.kind = PV_PROBE_ACCESS, *word, sizeof(*word)},
				0);
	}
	pv_vec_deinit(&words);
	if (error || list->count - search->loader_count <= most)
		return error;
	return pv_error(PV_ERR_AMBIGUOUS,
			"%s could be more than %u places in the code that was loaded, which is all "
			"that can be watched. Name %s.",
			search->place->name, most,
			search->place->line ? "more of the file's path"
					    : "its class, or FILE:LINE");
}

struct pv_error *pv_seek_in_script(struct pv_session *session, const struct pv_script_place *place,
				   uint64_t wanted, uint64_t *hits, bool *exists)
{
	struct pv_timeline *timeline = session->host.timeline;
	struct search search = {.place = place, .wanted = wanted};
	PV_TRY(timeline->ops->seek(timeline, session->start));
	PV_TRY(pv_seek_runtime(session, &search.runtime));
	search.runtime->ops->script->loaders(search.runtime, &search.list);
	search.loader_count = search.list.count;
	for (;;) {
		struct pv_stop stop;
		/* The session makes a new one whenever another library has been loaded. */
		PV_TRY(pv_session_runtime(session, &search.runtime));
		struct pv_run run = {.probes = search.list.probes,
				     .probe_count = search.list.count,
				     .is_sweep = pv_session_may_sweep(session),
				     .accept = is_telling,
				     .context = &search};
		PV_TRY(timeline->ops->run(timeline, &run, &stop));
		if (stop.reason != PV_STOP_PROBE || stop.probe >= search.loader_count)
			break;
		PV_TRY(pv_session_runtime(session, &search.runtime));
		PV_TRY(watch_new_code(&search, &stop.thread, timeline->watch_words));
	}
	*hits = search.hits;
	*exists = search.list.count > search.loader_count;
	return NULL;
}
