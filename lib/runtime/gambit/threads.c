/* Every thread that has not ended is in a group, and all groups are reached from any thread. */
#include "runtime/gambit/objects.h"
#include "runtime/gambit/preview.h"
#include "runtime/gambit/roots.h"

#define NAME_WIDTH 40

/* Fields. A group is the head of the ring of its threads, and has a head for that of its groups. */
enum {
	NEXT_GROUP = 1,
	GROUPS = 3,
	PARENT_GROUP = 4,
	THREAD_GROUP = 8,
	NEXT_THREAD = 14,
	THREAD_NAME = 19
};

static uint64_t current_thread(struct pv_gambit *gambit)
{
	return pv_gambit_field(gambit, gambit->state + GAMBIT_PROCESSOR, GAMBIT_CURRENT_THREAD);
}

static bool is_thread(struct pv_gambit *gambit, uint64_t value)
{
	return pv_gambit_is(gambit, value, GAMBIT_STRUCTURE, GAMBIT_THREAD_CONTINUATION + 1);
}

/* False for a group that has been seen, which only a damaged heap comes to again. */
static bool is_new(struct pv_gambit *gambit, struct pv_map *seen, uint64_t value)
{
	return pv_gambit_is(gambit, value, GAMBIT_STRUCTURE, NEXT_THREAD + 1) &&
	       !pv_map_get(seen, value) &&
	       pv_gambit_allocated(gambit, pv_map_put(seen, value, seen));
}

static void visit_group(struct pv_gambit_roots *roots, uint64_t group, struct pv_map *seen)
{
	struct pv_gambit *gambit = roots->gambit;
	for (uint64_t thread = pv_gambit_field(gambit, group, NEXT_THREAD);
	     is_thread(gambit, thread) && is_new(gambit, seen, thread);
	     thread = pv_gambit_field(gambit, thread, NEXT_THREAD)) {
		uint64_t continuation = pv_gambit_field(gambit, thread, GAMBIT_THREAD_CONTINUATION);
		if (thread != current_thread(gambit) &&
		    pv_gambit_is(gambit, continuation, GAMBIT_CONTINUATION, 1) &&
		    pv_gambit_target(gambit, continuation))
			roots->visit(roots,
				     (struct pv_start){pv_gambit_untag(continuation),
						       PV_RANK_PROGRAM, PV_GAMBIT_THREAD, thread});
	}
}

static void add_group(struct pv_gambit *gambit, pv_addr_vec *groups, struct pv_map *seen,
		      uint64_t group)
{
	if (is_new(gambit, seen, group))
		pv_gambit_allocated(gambit, pv_vec_push(groups, group));
}

void pv_gambit_each_thread(struct pv_gambit_roots *roots)
{
	struct pv_gambit *gambit = roots->gambit;
	struct pv_map seen = {0};
	pv_addr_vec groups = {0};
	if (is_thread(gambit, current_thread(gambit)))
		add_group(gambit, &groups, &seen,
			  pv_gambit_field(gambit, current_thread(gambit), THREAD_GROUP));
	while (groups.count) {
		uint64_t group = groups.items[--groups.count];
		uint64_t children = pv_gambit_field(gambit, group, GROUPS);
		visit_group(roots, group, &seen);
		add_group(gambit, &groups, &seen, pv_gambit_field(gambit, group, PARENT_GROUP));
		add_group(gambit, &groups, &seen, pv_gambit_field(gambit, group, NEXT_GROUP));
		if (pv_gambit_is_pointer(children))
			add_group(gambit, &groups, &seen,
				  pv_gambit_field(gambit, children, NEXT_GROUP));
	}
	pv_vec_deinit(&groups);
	pv_map_deinit(&seen, NULL);
}

const char *pv_gambit_thread_name(struct pv_gambit *gambit, uint64_t thread)
{
	thread = thread ? thread : current_thread(gambit);
	if (!is_thread(gambit, thread))
		return "the running thread";
	uint64_t name = pv_gambit_field(gambit, thread, THREAD_NAME);
	struct pv_text text = {0};
	pv_text_printf(&text, "thread ");
	if (name == GAMBIT_VOID || gambit->runtime.hides_values)
		pv_text_printf(&text, "0x%" PRIx64, pv_gambit_untag(thread));
	else
		pv_gambit_write_value(gambit, name, NAME_WIDTH, &text);
	return pv_gambit_keep(gambit, &text);
}
