/* Does to a machine's address space what the kernel did to the recorded program's. */
#ifndef PV_REPLAY_PLAY_EFFECTS_H
#define PV_REPLAY_PLAY_EFFECTS_H

#include "replay/play/machine.h"

static inline bool pv_effect_is_on_memory(const struct pv_effect *effect)
{
	return effect->kind != PV_EFFECT_REGS && effect->kind != PV_EFFECT_XSTATE &&
	       effect->kind != PV_EFFECT_THREAD_EXIT;
}

/* Whether the effect may change what the range holds, or how it is mapped. */
bool pv_effect_touches(const struct pv_effect *effect, pv_addr address, uint64_t size);

struct pv_error *pv_effect_apply(struct pv_machine *machine, const struct pv_effect *effect);

#endif
