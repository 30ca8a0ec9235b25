#include "replay/play/recipe.h"

#include "replay/play/moment.h"
#include "replay/play/replay.h"

#define MOST_LEGS 64

/* The flags and the registers into which stepping leaks them may differ between two replays. */
static const enum pv_reg checked[] = {PV_RIP, PV_RSP, PV_RBP, PV_RAX, PV_RBX, PV_RDI, PV_R12};

static bool write_legs(const struct pv_mark *mark, struct pv_text *out)
{
	const struct pv_mark *legs[MOST_LEGS];
	size_t count = 0;
	for (; mark->parent; mark = mark->parent) {
		if (mark->is_waypoint || count == MOST_LEGS)
			return false;
		legs[count++] = mark;
	}
	pv_put_number(out, mark->event);
	pv_put_number(out, count);
	while (count--) {
		pv_put_number(out, legs[count]->trap.kind);
		pv_put_number(out, legs[count]->trap.address);
		pv_put_number(out, legs[count]->trap.size);
		pv_put_number(out, legs[count]->count);
	}
	return true;
}

bool pv_recipe_write(struct pv_timeline *timeline, struct pv_text *out)
{
	struct pv_thread thread;
	struct pv_mark *mark;
	if (!pv_succeeded(pv_target_thread(timeline->target, &thread)) ||
	    !pv_succeeded(timeline->ops->mark(timeline, &mark)))
		return false;
	bool written = write_legs(mark, out);
	timeline->ops->release(timeline, mark);
	for (size_t i = 0; i < PV_COUNT(checked); i++)
		pv_put_number(out, thread.regs.r[checked[i]]);
	return written;
}

static struct pv_error *astray(void)
{
	return pv_error(PV_ERR_NO_MOMENT, "A saved moment cannot be found again. Seek it afresh.");
}

static struct pv_error *follow_leg(struct pv_timeline *timeline, struct pv_cursor *recipe)
{
	struct pv_trap trap;
	struct pv_mark *from;
	trap.kind = pv_get_at_most(recipe, PV_TRAP_LAST);
	trap.address = pv_get_number(recipe);
	trap.size = pv_get_at_most(recipe, sizeof(uint64_t));
	uint64_t count = pv_get_number(recipe);
	if (recipe->failed)
		return astray();
	PV_TRY(timeline->ops->mark(timeline, &from));
	struct pv_mark *to = pv_moment_after(from, trap, count);
	timeline->ops->release(timeline, from);
	if (!to)
		return pv_error_no_memory();
	struct pv_error *error = timeline->ops->seek(timeline, to);
	timeline->ops->release(timeline, to);
	return error;
}

struct pv_error *pv_recipe_follow(struct pv_timeline *timeline, struct pv_cursor *recipe)
{
	struct pv_thread thread;
	uint64_t event = pv_get_at_most(recipe, pv_replay_info(timeline)->last_event);
	uint64_t legs = pv_get_at_most(recipe, MOST_LEGS);
	PV_TRY(pv_replay_seek_event(timeline, event));
	while (legs--)
		PV_TRY(follow_leg(timeline, recipe));
	PV_TRY(pv_target_thread(timeline->target, &thread));
	for (size_t i = 0; i < PV_COUNT(checked); i++)
		pv_cursor_require(recipe, pv_get_number(recipe) == thread.regs.r[checked[i]]);
	return recipe->failed ? astray() : NULL;
}
