#include "replay/play/moment.h"

#include "replay/play/player.h"

struct pv_mark *pv_moment_at_event(uint64_t event)
{
	struct pv_mark *moment = malloc(sizeof(*moment));
	if (moment)
		*moment = (struct pv_mark){.references = 1, .event = event};
	return moment;
}

struct pv_mark *pv_moment_after(struct pv_mark *parent, struct pv_trap trap, uint64_t count)
{
	if (!parent)
		return NULL;
	if (!count)
		return pv_moment_hold(parent);
	struct pv_mark *moment = pv_moment_at_event(parent->event);
	if (moment) {
		moment->parent = pv_moment_hold(parent);
		moment->trap = trap;
		moment->count = count;
	}
	return moment;
}

void pv_moment_release(struct pv_player *player, struct pv_mark *moment)
{
	while (moment && !--moment->references) {
		struct pv_mark *parent = moment->parent;
		pv_snapshots_discard(&player->snapshots, moment->snapshot);
		free(moment);
		moment = parent;
	}
}

struct pv_error *pv_moment_assign(struct pv_player *player, struct pv_mark **variable,
				  struct pv_mark *moment)
{
	if (!moment)
		return pv_error_no_memory();
	pv_moment_release(player, *variable);
	*variable = moment;
	return NULL;
}
