#include "runtime/ocaml/names.h"

#include "runtime/ocaml/blocks.h"
#include "runtime/ocaml/globals.h"
#include "runtime/ocaml/place.h"
#include "runtime/ocaml/roots.h"
#include "runtime/ocaml/spaces.h"
#include "runtime/ocaml/types.h"
#include "runtime/ocaml/unwind.h"

#define NAMED_VALUE_LISTS 13
#define NAMED_VALUE_NAME OCAML_AT(2)
#define MOST_NAMED_VALUES 100000

static const struct {
	const char *kind;
	const char *name; /* if `is_owned`, what comes before the thread's */
	bool is_owned;
} sorts[] = {
	[PV_OCAML_EPHEMERON] = {"weak", "an ephemeron whose keys are live", false},
	[PV_OCAML_GLOBAL] = {"global", NULL, false},
	[PV_OCAML_FRAME] = {"stack", "", true},
	[PV_OCAML_RUNNING_FRAME] = {"stack", "", true},
	[PV_OCAML_REGISTER] = {"register", "a register of ", true},
	[PV_OCAML_C_LOCAL] = {"stack", "a C function on ", true},
	[PV_OCAML_C_ROOT] = {"c-root", NULL, false},
	[PV_OCAML_FINALISER] = {"finalizer", "a function given to Gc.finalise", false},
	[PV_OCAML_FINALISED] = {"finalizer", "a dead value, kept for its finaliser", false},
	[PV_OCAML_FINALISING] = {"finalizer", "a finaliser that is waiting to run", false},
	[PV_OCAML_THREAD] = {"runtime", "the descriptor of ", true},
	[PV_OCAML_LAST_EXCEPTION] = {"runtime", "the last exception of ", true},
	[PV_OCAML_TRACKED] = {"runtime", "Gc.Memprof", false},
};

static enum pv_ocaml_sort sort_of(const struct pv_start *start)
{
	return (start->sort & 0xff) % PV_COUNT(sorts);
}

const char *pv_ocaml_root_kind(struct pv_runtime *runtime, const struct pv_start *start,
			       uint64_t *identity)
{
	enum pv_ocaml_sort sort = sort_of(start);
	if (sort == PV_OCAML_RUNNING_FRAME)
		*identity = start->sort - sort + PV_OCAML_FRAME;
	else if (sorts[sort].is_owned || sort == PV_OCAML_TRACKED)
		*identity = start->sort;
	else
		*identity = sort == PV_OCAML_EPHEMERON ? start->target : start->detail;
	return sorts[sort].kind;
}

bool pv_ocaml_is_stack_value(struct pv_runtime *runtime, const struct pv_start *start)
{
	return true;
}

static const char *name_c_root(struct pv_ocaml *ocaml, pv_addr slot)
{
	struct pv_symbol symbol;
	for (size_t i = 0, seen = 0; ocaml->at.named_values && i < NAMED_VALUE_LISTS; i++)
		for (pv_addr entry = pv_ocaml_field(ocaml, ocaml->at.named_values, i);
		     entry && seen++ < MOST_NAMED_VALUES; entry = pv_ocaml_field(ocaml, entry, 1))
			if (entry == slot)
				return pv_ocaml_string(
					ocaml, "Callback.register \"%s\"",
					pv_ocaml_c_string(ocaml, entry + NAMED_VALUE_NAME));
	pv_ocaml_find_domains(ocaml);
	pv_vec_each(domain, &ocaml->now.domains) {
		if (ocaml->layout->is_multicore && slot == domain->state + OCAML5_LOCAL_STORAGE)
			return pv_ocaml_string(
				ocaml, "Domain.DLS of domain %" PRIu32,
				pv_ocaml_int(ocaml, domain->state + OCAML5_UNIQUE_ID));
		if (slot == domain->state + ocaml->layout->state.last_exception)
			return "the last exception";
	}
	if (!pv_symbols_before(ocaml->runtime.symbols, slot, &symbol) ||
	    slot - symbol.address >= symbol.size)
		return pv_ocaml_string(ocaml, "a root that C registered at 0x%" PRIx64, slot);
	if (slot == symbol.address)
		return symbol.name;
	return pv_ocaml_string(ocaml, "%s+%" PRIu64, symbol.name, slot - symbol.address);
}

static const char *name_owner(struct pv_ocaml *ocaml, uint32_t sort)
{
	uint32_t number = sort >> PV_OCAML_OWNER_SHIFT;
	if (!number)
		return "the main thread";
	return pv_ocaml_string(ocaml, "%s %" PRIu32,
			       sort & PV_OCAML_OF_DOMAIN ? "domain" : "thread", number);
}

void pv_ocaml_name_root(struct pv_runtime *runtime, const struct pv_start *start,
			const struct pv_edge *onward, struct pv_root *root)
{
	struct pv_ocaml *ocaml = pv_ocaml_enter(runtime);
	enum pv_ocaml_sort sort = sort_of(start);
	bool is_return = sort == PV_OCAML_FRAME;
	*root = (struct pv_root){.kind = sorts[sort].kind, .name = sorts[sort].name};
	if (sorts[sort].is_owned)
		root->name =
			pv_ocaml_string(ocaml, "%s%s", root->name, name_owner(ocaml, start->sort));
	if (sort == PV_OCAML_GLOBAL)
		root->name = pv_ocaml_name_global(ocaml, start->detail, &root->place);
	if (sort == PV_OCAML_EPHEMERON && onward && onward->key)
		root->name = pv_ocaml_string(ocaml, "data for the live key 0x%" PRIx64 "%s",
					     onward->key, onward->more_keys ? " and others" : "");
	if (sort == PV_OCAML_C_ROOT)
		root->name = name_c_root(ocaml, start->detail);
	if (sort < PV_OCAML_FRAME || sort > PV_OCAML_REGISTER || !start->detail)
		return;
	/* The frame is that of the function into which any others were inlined. */
	const uint8_t *debug = pv_ocaml_debug_at(ocaml, start->detail, is_return);
	do
		debug = pv_ocaml_place_of(ocaml, start->detail, is_return, debug, &root->place);
	while (debug);
}

struct search {
	struct pv_ocaml_roots roots;
	pv_addr slot;
	struct pv_start start;
};

static void try_root(struct pv_ocaml_roots *roots, pv_addr slot, uint64_t value,
		     struct pv_start start)
{
	struct search *search = (struct search *)roots;
	if (slot == search->slot)
		search->start = start;
}

struct pv_error *pv_ocaml_holder(struct pv_runtime *runtime, const struct pv_thread *collector,
				 pv_addr slot, struct pv_holder *holder)
{
	struct pv_ocaml *ocaml = pv_ocaml_enter(runtime);
	struct search search = {{.slots.ocaml = ocaml, .visit = try_root}, slot, {0}};
	struct pv_object object;
	struct pv_place place;
	pv_addr block = 0;
	*holder = (struct pv_holder){0};
	pv_ocaml_find_spaces(ocaml);
	if (ocaml->major->locate(ocaml, slot, &block) == PV_OCAML_FOUND &&
	    pv_succeeded(pv_ocaml_object(ocaml, block, &object))) {
		holder->address = block;
		holder->type = pv_ocaml_type_name(runtime, object.type);
		holder->field = pv_ocaml_name_field(runtime, &object,
						    &(struct pv_edge){.slot = slot}, &place);
		return pv_ocaml_leave(ocaml, NULL);
	}
	pv_ocaml_each_root(&search.roots);
	if (search.start.sort)
		pv_ocaml_name_root(runtime, &search.start, NULL, &holder->root);
	else if (pv_ocaml_is_within(ocaml, collector, pv_ocaml_extent(ocaml, "caml_scan_stack")))
		holder->root = (struct pv_root){.kind = "stack", .name = "a continuation"};
	return pv_ocaml_leave(ocaml, NULL);
}
