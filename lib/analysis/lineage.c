#include "analysis/lineage.h"

#include "base/map.h"
#include "target/store.h"

struct link {
	pv_addr parent;
	size_t maker;
	struct pv_mark *mark;
};

struct pass {
	struct pv_lineage *lineage;
	struct pv_map links; /* by the child's address, which is unique between two collections */
	struct pv_error *error;
};

static struct pv_error *note_link(struct pass *pass, const struct pv_stop *hit)
{
	struct pv_timeline *timeline = pass->lineage->tracer->timeline;
	pv_addr child;
	PV_TRY(pv_next_store(timeline->target, &hit->thread.regs, &child));
	pv_addr parent = pass->lineage->parent(pass->lineage->context, &hit->thread);
	if (!child || !parent || pv_map_get(&pass->links, child))
		return NULL;
	struct link *link = malloc(sizeof(*link));
	if (!link || !pv_map_put(&pass->links, child, link)) {
		free(link);
		return pv_error_no_memory();
	}
	*link = (struct link){.parent = parent, .maker = hit->probe};
	return timeline->ops->mark(timeline, &link->mark);
}

static bool ends_pass(void *context, const struct pv_stop *hit)
{
	struct pass *pass = context;
	if (hit->probe < pass->lineage->makers.count)
		pass->error = note_link(pass, hit);
	return pass->error || hit->probe >= pass->lineage->makers.count;
}

/* Runs from the last collection to the next. `probes` has room for the makers' and a list's. */
static struct pv_error *run_pass(struct pass *pass, struct pv_probe *probes)
{
	struct pv_runtime *runtime = pass->lineage->tracer->runtime;
	struct pv_timeline *timeline = pass->lineage->tracer->timeline;
	struct pv_probe_list ends = {0}, starts = {0};
	struct pv_stop stop;
	size_t count = 0;
	PV_TRY(runtime->ops->milestone(runtime, PV_MILESTONE_COLLECTION_END, &ends));
	struct pv_run run = {
		.direction = PV_BACKWARD, .probes = ends.probes, .probe_count = ends.count};
	PV_TRY(timeline->ops->run(timeline, &run, &stop));
	pv_vec_each(maker, &pass->lineage->makers)
		probes[count++] = (struct pv_probe){.kind = PV_PROBE_CODE, .address = maker->store};
	PV_TRY(runtime->ops->milestone(runtime, PV_MILESTONE_COLLECTION_START, &starts));
	for (size_t i = 0; i < starts.count; i++)
		probes[count++] = starts.probes[i];
	run = (struct pv_run){.direction = PV_FORWARD,
			      .probes = probes,
			      .probe_count = count,
			      .accept = ends_pass,
			      .context = pass};
	return timeline->ops->run(timeline, &run, &stop);
}

/* Gives the mark of the last link followed, and keeps only the makers that were on the way. */
static struct pv_mark *climb(struct pass *pass, pv_addr *thunk, uint64_t *links)
{
	struct pv_lineage *lineage = pass->lineage;
	struct pv_mark *mark = NULL;
	const struct link *link;
	for (size_t left = pass->links.count; left && (link = pv_map_get(&pass->links, *thunk));
	     left--) {
		lineage->makers.items[link->maker].used = true;
		mark = link->mark;
		*thunk = link->parent;
		++*links;
	}
	size_t kept = 0;
	pv_vec_each(maker, &lineage->makers)
		if (maker->used)
			lineage->makers.items[kept++] =
				(struct pv_maker){maker->store, maker->seen_at, false};
	lineage->makers.count = kept;
	return mark;
}

static struct pv_error *skip(struct pv_lineage *lineage, pv_addr *thunk, uint64_t *links)
{
	struct pv_timeline *timeline = lineage->tracer->timeline;
	struct pass pass = {.lineage = lineage};
	struct pv_mark *origin;
	PV_TRY(timeline->ops->mark(timeline, &origin));
	struct pv_probe *probes =
		calloc(lineage->makers.count + PV_MOST_LISTED_PROBES, sizeof(*probes));
	struct pv_error *error = probes ? run_pass(&pass, probes) : pv_error_no_memory();
	if (error)
		pv_error_free(pass.error);
	else
		error = pass.error;
	if (!error) {
		struct pv_mark *mark = climb(&pass, thunk, links);
		error = timeline->ops->seek(timeline, mark ? mark : origin);
	}
	for (size_t i = 0; i < pass.links.capacity; i++)
		if (pass.links.entries[i].value)
			timeline->ops->release(timeline,
					       ((struct link *)pass.links.entries[i].value)->mark);
	pv_map_deinit(&pass.links, free);
	timeline->ops->release(timeline, origin);
	free(probes);
	return error;
}

struct pv_error *pv_lineage_skip(struct pv_lineage *lineage, struct pv_birth *birth, pv_addr *thunk,
				 uint64_t *links)
{
	pv_addr pc = birth->thread.regs.r[PV_RIP];
	pv_vec_each(maker, &lineage->makers)
		if (maker->store == pc || maker->seen_at == pc)
			return skip(lineage, thunk, links);
	PV_TRY(pv_back_to_store(lineage->tracer, birth));
	struct pv_maker maker = {.store = birth->thread.regs.r[PV_RIP], .seen_at = pc};
	pv_vec_each(known, &lineage->makers)
		if (known->store == maker.store) {
			known->seen_at = pc;
			return NULL;
		}
	return pv_vec_push(&lineage->makers, maker) ? NULL : pv_error_no_memory();
}
