#include "runtime/ruby/state.h"

#include "runtime/ruby/pages.h"
#include "runtime/ruby/threads.h"

pv_addr pv_ruby_vm(struct pv_ruby *ruby)
{
	return pv_ruby_word(ruby, ruby->at.vm);
}

pv_addr pv_ruby_space(struct pv_ruby *ruby)
{
	pv_addr vm = pv_ruby_vm(ruby);
	return vm ? pv_ruby_word(ruby, vm + ruby->at.space_offset) : 0;
}

uint64_t pv_ruby_figure(struct pv_ruby *ruby, unsigned offset)
{
	return pv_ruby_word(ruby, pv_ruby_space(ruby) + offset);
}

uint32_t pv_ruby_flags(struct pv_ruby *ruby)
{
	return pv_ruby_int(ruby, pv_ruby_space(ruby) + ruby->layout->space.flags);
}

bool pv_ruby_is_at(struct pv_ruby *ruby, pv_addr pc)
{
	pv_ruby_find_host(ruby);
	return ruby->now.host.regs.r[PV_RIP] == pc;
}

uint64_t pv_ruby_count(struct pv_ruby *ruby)
{
	const struct pv_ruby_layout *layout = ruby->layout;
	uint32_t flags = pv_ruby_flags(ruby);
	uint64_t begun = pv_ruby_figure(ruby, layout->space.count);
	/* A collection is counted a little before it sets the mode, and its kind a little after. */
	uint64_t of_known_kind = pv_ruby_figure(ruby, layout->space.minor_count) +
				 pv_ruby_figure(ruby, layout->space.major_count);
	return begun -
	       (begun && ((flags & RUBY_MODE_MASK) == RUBY_MODE_MARKING || begun > of_known_kind ||
			  (flags & RUBY_MODE_MASK && flags & RUBY_IS_COMPACTING)));
}

void pv_ruby_check_window(struct pv_ruby *ruby)
{
	if (ruby->now.knows_window)
		return;
	ruby->now.knows_window = true;
	uint64_t number = pv_ruby_count(ruby) + 1;
	if (ruby->window.number != number || pv_ruby_flags(ruby) & RUBY_IS_COMPACTING)
		pv_ruby_forget_window(ruby);
	ruby->window.number = number;
}

static enum pv_phase phase_of(struct pv_ruby *ruby)
{
	const struct pv_ruby_landmarks *at = &ruby->at;
	bool has_begun = pv_ruby_word(ruby, at->object_class);
	uint32_t flags = pv_ruby_flags(ruby);
	if (!has_begun)
		return PV_PHASE_STARTING;
	if (!pv_ruby_space(ruby) || !pv_ruby_word(ruby, pv_ruby_vm(ruby) + RUBY_VM_MAIN_THREAD))
		return PV_PHASE_FINISHED;
	/* In 3.1 the program runs on during an automatic compaction, behind a read barrier. */
	bool is_moving =
		flags & RUBY_IS_COMPACTING && (flags & RUBY_MODE_MASK) >= RUBY_MODE_SWEEPING;
	if (!(flags & RUBY_IS_COLLECTING) && !is_moving)
		return PV_PHASE_MUTATOR;
	return pv_ruby_is_at(ruby, at->begins) || pv_ruby_is_at(ruby, at->marked) ||
			       pv_ruby_is_at(ruby, at->past_marked) ||
			       pv_ruby_is_at(ruby, at->compacted)
		       ? PV_PHASE_MUTATOR
		       : PV_PHASE_COLLECTING;
}

struct pv_error *pv_ruby_require_one_ractor(struct pv_ruby *ruby)
{
	uint32_t count = pv_ruby_int(ruby, pv_ruby_vm(ruby) + RUBY_VM_RACTORS);
	if (count <= 1)
		return NULL;
	return pv_error(PV_ERR_UNSUPPORTED,
			"The program is running %u ractors, and only one is supported. Ask at a "
			"moment before the first Ractor.new.",
			count);
}

struct pv_error *pv_ruby_require_heap(struct pv_ruby *ruby)
{
	switch (phase_of(ruby)) {
	case PV_PHASE_STARTING:
		return pv_error(PV_ERR_HEAP_UNAVAILABLE,
				"Ruby has not started yet, so there is no heap. Run further.");
	case PV_PHASE_FINISHED:
		return pv_error(PV_ERR_HEAP_UNAVAILABLE,
				"Ruby has shut down, and its heap is gone. Ask at an earlier "
				"moment, such as `exit`.");
	case PV_PHASE_COLLECTING:
		return pv_error(PV_ERR_HEAP_UNAVAILABLE,
				"Ruby's collector is at work, so the heap is not whole. Let the "
				"program run a little further, or in a recording use gc:N.");
	default:
		break;
	}
	PV_TRY(pv_ruby_require_one_ractor(ruby));
	pv_ruby_find_host(ruby);
	if (pv_ruby_find_pages(ruby) && ruby->now.threads.count)
		return NULL;
	return pv_error(
		PV_ERR_BAD_HEAP,
		"The pages and threads of %s are not as its layout says. It may be damaged, "
		"or have been stopped while changing them, or built with other options. Try "
		"another moment, or a stock build.",
		ruby->runtime.name);
}

struct pv_error *pv_ruby_phase(struct pv_runtime *runtime, enum pv_phase *phase)
{
	struct pv_ruby *ruby = pv_ruby_enter(runtime);
	*phase = phase_of(ruby);
	return pv_ruby_leave(ruby, NULL);
}

struct pv_error *pv_ruby_collections(struct pv_runtime *runtime, uint64_t *count)
{
	struct pv_ruby *ruby = pv_ruby_enter(runtime);
	bool is_gone = !pv_ruby_space(ruby) && pv_ruby_word(ruby, ruby->at.object_class);
	*count = pv_ruby_count(ruby);
	return pv_ruby_leave(ruby, is_gone ? pv_ruby_require_heap(ruby) : NULL);
}

/* A collection that compacts passes both ends, and is counted only at the second. */
struct pv_error *pv_ruby_milestone(struct pv_runtime *runtime, enum pv_milestone milestone,
				   struct pv_probe_list *probes)
{
	const struct pv_ruby_landmarks *at = &((struct pv_ruby *)runtime)->at;
	const pv_addr places[PV_MILESTONE_COUNT] = {[PV_MILESTONE_COLLECTION_END] = at->marked,
						    [PV_MILESTONE_SHUTDOWN] = at->shutdown,
						    [PV_MILESTONE_COLLECTION_START] = at->begins,
						    [PV_MILESTONE_REFILL] = at->instantiate};
	pv_probe_list_add(probes, pv_probe_code(places[milestone]), milestone);
	if (milestone == PV_MILESTONE_COLLECTION_END)
		pv_probe_list_add(probes, pv_probe_code(at->compacted), milestone);
	return NULL;
}

size_t pv_ruby_limits(struct pv_runtime *runtime, int exit_status,
		      struct pv_limit limits[PV_MAX_LIMITS])
{
	limits[0] = (struct pv_limit){
		.name = "out of memory",
		.probe = pv_probe_code(((struct pv_ruby *)runtime)->at.out_of_memory),
		.exit_status = 1};
	return 1;
}
