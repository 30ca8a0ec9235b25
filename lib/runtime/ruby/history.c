/*
 * A slot is handed out again only after a sweep has freed it, which needs its object to be
 * unmarked, or moved away. So the gates are the ends of marking and of compaction.
 */
#include "runtime/ruby/history.h"

#include "runtime/ruby/pages.h"
#include "runtime/ruby/state.h"
#include "runtime/ruby/types.h"

enum gate {
	GATE_MARKED,
	GATE_COMPACTED
};

static uint64_t collections_begun(struct pv_ruby *ruby)
{
	return pv_ruby_figure(ruby, ruby->layout->space.count);
}

/* The marking that found it dead is known by its number. */
static struct pv_error *fence_of(struct pv_runtime *runtime, pv_addr address,
				 struct pv_fence *fence)
{
	struct pv_ruby *ruby = pv_ruby_enter(runtime);
	struct pv_ruby_page page;
	*fence = (struct pv_fence){.compactor = ruby->at.past_marked,
				   .tells_afterwards = true,
				   .header = pv_ruby_word(ruby, address),
				   .is_doomed = pv_ruby_read_page(ruby, address, &page) &&
						pv_ruby_is_doomed(ruby, &page, address),
				   .note = collections_begun(ruby)};
	pv_probe_list_add(&fence->gates, pv_probe_code(ruby->at.marked), GATE_MARKED);
	pv_probe_list_add(&fence->gates, pv_probe_code(ruby->at.compacted), GATE_COMPACTED);
	return pv_ruby_leave(ruby, NULL);
}

pv_addr pv_ruby_destination(struct pv_ruby *ruby, pv_addr slot)
{
	return pv_ruby_kind(ruby, slot) == RUBY_MOVED ? pv_ruby_word(ruby, slot + RUBY_BODY) : 0;
}

static struct pv_error *at_gate(struct pv_runtime *runtime, const struct pv_fence *fence,
				pv_addr address, unsigned gate, uint64_t stored,
				enum pv_tenancy *tenancy)
{
	struct pv_ruby *ruby = pv_ruby_enter(runtime);
	struct pv_ruby_page page;
	bool is_there = pv_ruby_read_page(ruby, address, &page) &&
			(address - page.start) % page.slot_size == 0 &&
			pv_ruby_is_occupied(pv_ruby_word(ruby, address));
	if (is_there && pv_ruby_is_doomed(ruby, &page, address))
		is_there = fence->is_doomed && collections_begun(ruby) == fence->note;
	*tenancy = !is_there		    ? PV_TENANT_ABSENT
		   : gate == GATE_COMPACTED ? PV_TENANT_SLID
					    : PV_TENANT_STAYS;
	return pv_ruby_leave(ruby, NULL);
}

static struct pv_error *slid_from(struct pv_runtime *runtime, pv_addr to, pv_addr *from)
{
	struct pv_ruby *ruby = pv_ruby_enter(runtime);
	*from = to;
	pv_ruby_find_pages(ruby);
	pv_vec_each(page, &ruby->now.pages)
		for (pv_addr at = page->start; *from == to && at < page->end; at += page->slot_size)
			*from = pv_ruby_destination(ruby, at) == to ? at : to;
	return pv_ruby_leave(ruby, NULL);
}

static struct pv_error *gone_to(struct pv_runtime *runtime, pv_addr address, pv_addr *to)
{
	struct pv_ruby *ruby = pv_ruby_enter(runtime);
	*to = pv_ruby_is_at(ruby, ruby->at.compacted) ? pv_ruby_destination(ruby, address) : 0;
	return pv_ruby_leave(ruby, NULL);
}

static bool can_become(struct pv_runtime *runtime, uint64_t first, uint64_t later)
{
	return pv_ruby_kind_of(first) == pv_ruby_kind_of(later);
}

/* The memory may have had other uses before it was a page, and 3.1 may try a move there. */
static bool is_making(struct pv_runtime *runtime, const struct pv_fence *fence,
		      const struct pv_thread *thread, const struct pv_store *store)
{
	struct pv_ruby *ruby = pv_ruby_enter(runtime);
	struct pv_ruby_page page;
	return !store->before && pv_ruby_is_occupied(store->after) &&
	       !(pv_ruby_flags(ruby) & RUBY_IS_COLLECTING) &&
	       pv_ruby_read_page(ruby, store->address, &page);
}

static struct pv_error *is_copy(struct pv_runtime *runtime, pv_addr address, bool *copies)
{
	*copies = false;
	return NULL;
}

static const char *type_of_header(struct pv_runtime *runtime, uint64_t header)
{
	return pv_ruby_kind_name(pv_ruby_kind_of(header));
}

static pv_addr untag(uint64_t pointer)
{
	return pointer;
}

static const char *explain_static(struct pv_runtime *runtime, pv_addr address)
{
	return NULL;
}

static const char *explain_death(struct pv_runtime *runtime, uint64_t header)
{
	return NULL;
}

const struct pv_history_ops pv_ruby_history = {
	.fence = fence_of,
	.slid_from = slid_from,
	.at_gate = at_gate,
	.is_making = is_making,
	.gone_to = gone_to,
	.is_copy = is_copy,
	.type_of_header = type_of_header,
	.can_become = can_become,
	.untag = untag,
	.explain_static = explain_static,
	.explain_death = explain_death,
};
