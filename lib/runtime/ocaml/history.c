/*
 * A young address is handed out once between two minor collections. An old one is handed out again
 * only after a sweep has freed it, or a compaction has emptied it. So the gates are the ends of
 * minor collections for the one, and the ends of marking and of compaction for the other.
 */
#include "runtime/ocaml/history.h"

#include "runtime/ocaml/blocks.h"
#include "runtime/ocaml/state.h"
#include "runtime/ocaml/types.h"
#include "runtime/ocaml/unwind.h"

#define RED_ZONE 128

enum gate {
	GATE_EMPTY, /* nothing is there */
	GATE_MARKED,
	GATE_COMPACTED
};

struct pv_probe pv_ocaml_phase_probe(const struct pv_ocaml *ocaml)
{
	return (struct pv_probe){.kind = PV_PROBE_CHANGE, .address = ocaml->at.phase, .size = 4};
}

static uint64_t major_cycles(struct pv_ocaml *ocaml)
{
	uint64_t counts[PV_OCAML_COLLECTIONS];
	pv_ocaml_count(ocaml, counts);
	return counts[PV_OCAML_MAJOR];
}

static struct pv_error *find_fence(struct pv_ocaml *ocaml, pv_addr address, struct pv_fence *fence)
{
	const struct pv_ocaml_landmarks *code = &ocaml->code;
	const struct pv_ocaml_domain *owner = pv_ocaml_young_owner(ocaml, address);
	PV_TRY(pv_ocaml_require_landmarks(ocaml));
	if (pv_map_get(&ocaml->now.proxies, address))
		return pv_error(
			PV_ERR_CANNOT_TELL,
			"The data at 0x%" PRIx64 " came from malloc, not from the collector. Trace "
			"one of the bigarrays that share it: `provenance retainers` shows one.",
			address);
	*fence = (struct pv_fence){.header = pv_ocaml_header(ocaml, address)};
	pv_probe_list_add(&fence->gates, pv_probe_code(code->outset), GATE_EMPTY);
	if (owner) {
		struct pv_probe end = pv_probe_code(code->ends[PV_OCAML_MINOR]);
		end.condition = (struct pv_condition){ocaml->layout->is_multicore, PV_RDI,
						      owner->state, owner->state};
		pv_probe_list_add(&fence->gates, end, GATE_EMPTY);
		return NULL;
	}
	pv_probe_list_add(&fence->gates,
			  ocaml->layout->is_multicore ? pv_probe_code(code->ends[PV_OCAML_MAJOR])
						      : pv_ocaml_phase_probe(ocaml),
			  GATE_MARKED);
	pv_probe_list_add(&fence->gates, pv_probe_code(code->ends[PV_OCAML_COMPACTION]),
			  GATE_COMPACTED);
	fence->compactor = code->starts[PV_OCAML_COMPACTION];
	fence->is_doomed = ocaml->major->is_doomed(ocaml, address, fence->header);
	fence->note = major_cycles(ocaml);
	return NULL;
}

static bool can_become(struct pv_runtime *runtime, uint64_t first, uint64_t later)
{
	return pv_ocaml_words(first) == pv_ocaml_words(later) &&
	       pv_ocaml_tag_can_become((struct pv_ocaml *)runtime, pv_ocaml_tag(first),
				       pv_ocaml_tag(later));
}

/* A block that has just been promoted has its header in its copy. */
static struct pv_error *fence_of(struct pv_runtime *runtime, pv_addr address,
				 struct pv_fence *fence)
{
	struct pv_ocaml *ocaml = pv_ocaml_enter(runtime);
	struct pv_error *error = find_fence(ocaml, address, fence);
	if (!error && !fence->header)
		fence->header = pv_ocaml_header(ocaml, pv_ocaml_word(ocaml, address));
	return pv_ocaml_leave(ocaml, error);
}

static bool is_there(struct pv_ocaml *ocaml, const struct pv_fence *fence, uint64_t header)
{
	return can_become(&ocaml->runtime, header, fence->header) ||
	       can_become(&ocaml->runtime, fence->header, header);
}

static enum pv_tenancy after_marking(struct pv_ocaml *ocaml, const struct pv_fence *fence,
				     pv_addr address, uint64_t phase)
{
	if (!ocaml->layout->is_multicore && (uint32_t)phase != OCAML4_SWEEPING)
		return PV_TENANT_STAYS;
	/* The marking that found it dead says nothing of when it came. */
	if (fence->is_doomed && major_cycles(ocaml) == fence->note)
		return PV_TENANT_STAYS;
	uint64_t header = pv_ocaml_header(ocaml, address);
	bool is_marked = ocaml->layout->is_multicore
				 ? !ocaml->major->is_doomed(ocaml, address, header)
				 : (header & OCAML_COLOUR) == OCAML_BLACK;
	return is_marked && is_there(ocaml, fence, header) ? PV_TENANT_STAYS : PV_TENANT_ABSENT;
}

/* What the compactor leaves behind still has its headers, so this asks the heap itself. */
static enum pv_tenancy after_compaction(struct pv_ocaml *ocaml, const struct pv_fence *fence,
					pv_addr address)
{
	pv_addr block = 0;
	pv_ocaml_find_spaces(ocaml);
	return is_there(ocaml, fence, pv_ocaml_header(ocaml, address)) &&
			       ocaml->major->locate(ocaml, address, &block) == PV_OCAML_FOUND &&
			       block == address
		       ? PV_TENANT_SLID
		       : PV_TENANT_ABSENT;
}

static struct pv_error *at_gate(struct pv_runtime *runtime, const struct pv_fence *fence,
				pv_addr address, unsigned gate, uint64_t stored,
				enum pv_tenancy *tenancy)
{
	struct pv_ocaml *ocaml = pv_ocaml_enter(runtime);
	*tenancy = PV_TENANT_ABSENT;
	if (gate == GATE_MARKED)
		*tenancy = after_marking(ocaml, fence, address, stored);
	else if (gate == GATE_COMPACTED)
		*tenancy = after_compaction(ocaml, fence, address);
	return pv_ocaml_leave(ocaml, NULL);
}

bool pv_ocaml_is_maker(const struct pv_ocaml *ocaml, pv_addr pc)
{
	for (size_t i = 0; i < PV_COUNT(ocaml->code.makers); i++)
		if (pv_ocaml_in(ocaml->code.makers[i], pc - 1))
			return true;
	/* OCaml 4 takes one block for all that it unmarshals, and cuts it up. */
	return !ocaml->layout->is_multicore && pv_ocaml_in(ocaml->code.unmarshaller, pc - 1);
}

static bool is_making(struct pv_runtime *runtime, const struct pv_fence *fence,
		      const struct pv_thread *thread, const struct pv_store *store)
{
	const struct pv_ocaml *ocaml = (const struct pv_ocaml *)runtime;
	pv_addr pc = thread->regs.r[PV_RIP];
	return can_become(runtime, store->after, fence->header) &&
	       (!fence->compactor || pv_ocaml_is_maker(ocaml, pc) ||
		pv_ocaml_in(ocaml->code.copier, pc - 1));
}

static struct pv_error *other_end(struct pv_runtime *runtime, pv_addr block, bool is_forward,
				  pv_addr *other)
{
	struct pv_ocaml *ocaml = pv_ocaml_enter(runtime);
	pv_ocaml_slide_vec slides = {0};
	ocaml->major->plan(ocaml, 0, &slides);
	*other = block;
	pv_vec_each(slide, &slides) {
		uint64_t offset = block - (is_forward ? slide->from : slide->to);
		if (offset < slide->size)
			*other = (is_forward ? slide->to : slide->from) + offset;
	}
	pv_vec_deinit(&slides);
	return pv_ocaml_leave(ocaml, NULL);
}

static struct pv_error *slid_from(struct pv_runtime *runtime, pv_addr to, pv_addr *from)
{
	return other_end(runtime, to, false, from);
}

static struct pv_error *slides_to(struct pv_runtime *runtime, pv_addr from, pv_addr *to)
{
	return other_end(runtime, from, true, to);
}

pv_addr pv_ocaml_promoted(struct pv_ocaml *ocaml, pv_addr block)
{
	return pv_ocaml_header(ocaml, block) ? 0 : pv_ocaml_word(ocaml, block);
}

static struct pv_error *gone_to(struct pv_runtime *runtime, pv_addr address, pv_addr *to)
{
	struct pv_ocaml *ocaml = pv_ocaml_enter(runtime);
	*to = pv_ocaml_young_owner(ocaml, address) ? pv_ocaml_promoted(ocaml, address) : 0;
	return pv_ocaml_leave(ocaml, NULL);
}

static struct pv_error *is_copy(struct pv_runtime *runtime, pv_addr address, bool *copies)
{
	struct pv_ocaml *ocaml = pv_ocaml_enter(runtime);
	struct pv_thread thread;
	PV_TRY(pv_target_thread(runtime->target, &thread));
	*copies = !pv_ocaml_young_owner(ocaml, address) &&
		  (ocaml->layout->is_multicore
			   ? pv_ocaml_is_within(ocaml, &thread, ocaml->code.promoter)
			   : pv_ocaml_in(ocaml->code.copier, thread.regs.r[PV_RIP]));
	return pv_ocaml_leave(ocaml, NULL);
}

static const char *type_of_header(struct pv_runtime *runtime, uint64_t header)
{
	return pv_ocaml_type_name(runtime,
				  pv_ocaml_type_by_header((struct pv_ocaml *)runtime, header));
}

/* Whether the address is in the frame of the C function that is running. */
static bool is_spill(struct pv_ocaml *ocaml, const struct pv_thread *thread, pv_addr address)
{
	struct pv_ocaml_unwinder unwinder = {.regs = thread->regs};
	return address + RED_ZONE >= thread->regs.r[PV_RSP] && pv_ocaml_unwind(ocaml, &unwinder) &&
	       address < unwinder.regs.r[PV_RSP];
}

/* The copy's address goes into the first field of the original, and into the slot. */
static void observe(struct pv_runtime *runtime, const struct pv_thread *thread,
		    struct pv_copy *copy, const struct pv_store *store)
{
	struct pv_ocaml *ocaml = pv_ocaml_enter(runtime);
	struct pv_ocaml_range fields = {copy->to,
					copy->to + OCAML_AT(pv_ocaml_words(copy->header))};
	if (!pv_ocaml_in(fields, store->after) || pv_ocaml_in(fields, store->address))
		return;
	if (pv_ocaml_young_owner(ocaml, store->address))
		copy->from = copy->from ? copy->from : store->address;
	else if (!copy->slot && !is_spill(ocaml, thread, store->address))
		copy->slot = store->address;
}

static pv_addr untag(uint64_t pointer)
{
	return pointer - pointer % OCAML_WORD;
}

static const char *explain_static(struct pv_runtime *runtime, pv_addr address)
{
	return "The compiler lays out constants, closures that capture nothing, and modules, in "
	       "the "
	       "program's own data.";
}

static const char *explain_death(struct pv_runtime *runtime, uint64_t header)
{
	unsigned tag = pv_ocaml_tag(header);
	if (tag != OCAML_LAZY && tag != OCAML_FORWARD)
		return NULL;
	return "Once a lazy value has been forced, the collector may point its holders straight at "
	       "the result.";
}

const struct pv_history_ops pv_ocaml_history = {
	.fence = fence_of,
	.slid_from = slid_from,
	.at_gate = at_gate,
	.is_making = is_making,
	.slides_to = slides_to,
	.gone_to = gone_to,
	.is_copy = is_copy,
	.type_of_header = type_of_header,
	.can_become = can_become,
	.observe = observe,
	.untag = untag,
	.explain_static = explain_static,
	.explain_death = explain_death,
};
