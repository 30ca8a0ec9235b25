#include "runtime/ghc/hidden.h"

#include <ctype.h>
#include <string.h>

#include "symbols/mentions.h"

struct search {
	struct pv_ghc *ghc;
	struct pv_symbols *symbols;
	struct pv_section code, strings, data, zeroed, imports;
};

/* A variable is the first of its kind that a function mentions and that has no name yet. */
struct variable {
	const char *name, *function;
	enum pv_mention_kind kind;
	unsigned size;	/* of the access */
	bool has_value; /* from the start, and so it is not in .bss */
	uint64_t offset, whole_size;
};

static bool within(const struct pv_section *section, pv_addr address)
{
	return address - section->address < section->size;
}

static bool has_name(const struct search *search, pv_addr address)
{
	struct pv_symbol symbol;
	return pv_symbols_before(search->symbols, address, &symbol) &&
	       address - symbol.address < PV_MAX(symbol.size, 1);
}

static void restore(const struct search *search, const char *name, struct pv_symbol symbol)
{
	symbol.name = name;
	if (symbol.address && !pv_ghc_symbol(search->ghc, name))
		pv_ghc_allocated(search->ghc, pv_symbols_restore(search->symbols, &symbol));
}

/* Throughout, a function that was not found has the address 0, and mentions nothing. */
static struct pv_symbol function_at(const struct search *search, pv_addr pc)
{
	struct pv_symbol function;
	return pv_symbols_function(search->symbols, pc, &function) ? function
								   : (struct pv_symbol){0};
}

static struct pv_symbol named(const struct search *search, const char *name)
{
	return function_at(search, pv_ghc_symbol(search->ghc, name));
}

static pv_mention_vec mentions_in(const struct search *search, struct pv_symbol function)
{
	pv_mention_vec mentions = {0};
	pv_ghc_allocated(search->ghc, pv_mentions_in(&search->code, &function, false, &mentions));
	return mentions;
}

static bool mentions(const struct search *search, struct pv_symbol function, pv_addr address)
{
	pv_mention_vec all = mentions_in(search, function);
	bool found = false;
	pv_vec_each(mention, &all)
		found |= mention->address == address;
	pv_vec_deinit(&all);
	return found;
}

/* The one function that mentions an address. */
static struct pv_symbol sole_user(const struct search *search, pv_addr address)
{
	pv_mention_vec all = {0};
	struct pv_symbol sole = {0};
	bool several = false;
	pv_ghc_allocated(search->ghc, !address || pv_mentions_of(&search->code, address, &all));
	pv_vec_each(mention, &all) {
		struct pv_symbol user = function_at(search, mention->pc);
		if (user.address == address || !mentions(search, user, address))
			continue;
		several |= sole.address && sole.address != user.address;
		sole = user;
	}
	pv_vec_deinit(&all);
	return several ? (struct pv_symbol){0} : sole;
}

/* The start of the string that has `part` in it, or 0. A jump table may lie just before it. */
static pv_addr string_with(const struct search *search, const char *part)
{
	const uint8_t *first = search->strings.bytes;
	const uint8_t *at = first ? memmem(first, search->strings.size, part, strlen(part)) : NULL;
	while (at && at > first && isprint(at[-1]))
		at--;
	return at ? search->strings.address + (at - first) : 0;
}

/* Those that a function calls and that mention `address`, if that is not 0. In order of calling. */
static pv_addr_vec hidden_callees(const struct search *search, struct pv_symbol caller,
				  pv_addr address)
{
	pv_mention_vec all = mentions_in(search, caller);
	pv_addr_vec callees = {0};
	pv_vec_each(call, &all) {
		bool wanted = call->kind == PV_MENTION_BRANCH &&
			      within(&search->code, call->address) &&
			      !has_name(search, call->address);
		pv_vec_each(known, &callees)
			wanted &= *known != call->address;
		if (wanted &&
		    (!address || mentions(search, function_at(search, call->address), address)))
			pv_ghc_allocated(search->ghc, pv_vec_push(&callees, call->address));
	}
	pv_vec_deinit(&all);
	return callees;
}

static struct pv_symbol sole_callee(const struct search *search, struct pv_symbol caller,
				    pv_addr address)
{
	pv_addr_vec callees = hidden_callees(search, caller, address);
	struct pv_symbol sole = function_at(search, callees.count == 1 ? callees.items[0] : 0);
	pv_vec_deinit(&callees);
	return sole;
}

/* The collector calls three functions for stable names, which come in this order in their file. */
static void restore_stable_names(const struct search *search, struct pv_symbol collector)
{
	static const char *const names[] = {"rememberOldStableNameAddresses", "gcStableNameTable",
					    "updateStableNameTable"};
	pv_addr_vec callees =
		hidden_callees(search, collector, pv_ghc_symbol(search->ghc, "stable_name_table"));
	for (size_t i = 0; callees.count == PV_COUNT(names) && i < callees.count; i++) {
		size_t rank = 0;
		pv_vec_each(other, &callees)
			rank += *other < callees.items[i];
		restore(search, names[rank], function_at(search, callees.items[i]));
	}
	pv_vec_deinit(&callees);
}

/* The only thing that the scheduler's collection imports is the exception for a heap overflow. */
static struct pv_symbol find_thrower(const struct search *search, struct pv_symbol scheduler)
{
	pv_mention_vec all = mentions_in(search, scheduler);
	pv_addr thrower = 0;
	size_t imports = 0;
	pv_vec_each(mention, &all) {
		imports += within(&search->imports, mention->address);
		if (imports && !thrower && mention->kind == PV_MENTION_BRANCH)
			thrower = mention->address;
	}
	pv_vec_deinit(&all);
	return function_at(search, imports == 1 ? thrower : 0);
}

static void restore_functions(const struct search *search)
{
	struct pv_symbol counter = sole_user(search, string_with(search, "(Gen: %2d)"));
	struct pv_symbol collector = sole_user(search, counter.address);
	struct pv_symbol compactor = sole_user(search, string_with(search, "update_fwd_large"));
	if (!mentions(search, collector, compactor.address))
		compactor = sole_user(search, compactor.address);
	restore(search, "stat_endGC", counter);
	restore(search, "GarbageCollect", collector);
	if (mentions(search, collector, compactor.address))
		restore(search, "compact", compactor);
	restore_stable_names(search, collector);
	restore(search, "throwToSelf", find_thrower(search, sole_user(search, collector.address)));
	restore(search, "hs_exit_", sole_callee(search, named(search, "hs_exit"), 0));
	restore(search, "initStablePtrTable",
		sole_callee(search, named(search, "hs_init_ghc"),
			    string_with(search, "initStablePtrTable")));
	restore(search, "storageAddCapabilities",
		sole_user(search, string_with(search, "storageAddCapabilities")));
}

static pv_addr variable_in(const struct search *search, struct pv_symbol function,
			   const struct variable *variable)
{
	pv_mention_vec all = mentions_in(search, function);
	pv_addr found = 0;
	pv_vec_each(mention, &all)
		if (!found && mention->kind == variable->kind &&
		    (!variable->size || mention->size == variable->size) &&
		    within(variable->has_value ? &search->data : &search->zeroed,
			   mention->address) &&
		    !has_name(search, mention->address))
			found = mention->address;
	pv_vec_deinit(&all);
	return found;
}

/* The debugging runtime calls the small functions that the others have inlined. */
static void restore_variable(const struct search *search, const struct variable *variable)
{
	struct pv_symbol function = named(search, variable->function);
	pv_addr_vec callees = hidden_callees(search, function, 0);
	pv_addr found = variable_in(search, function, variable);
	pv_vec_each(callee, &callees)
		found = found ? found : variable_in(search, function_at(search, *callee), variable);
	pv_vec_deinit(&callees);
	if (found)
		restore(search, variable->name,
			(struct pv_symbol){.address = found - variable->offset,
					   .size = PV_MAX(variable->whole_size, variable->size)});
}

static void restore_variables(const struct search *search)
{
	const struct pv_ghc_layout *layout = search->ghc->layout;
	bool in_array = layout->capability.in_array;
	const struct variable variables[] = {
		{"stats", "getAllocations", PV_MENTION_READ, 8, .offset = layout->stats.allocated,
		 .whole_size = layout->stats.size},
		{"free_list_head", "getFirstMBlock", PV_MENTION_READ, .size = 8},
		{"mblock_address_space", "getFirstMBlock", PV_MENTION_READ, 8, .whole_size = 16},
		{"mblock_high_watermark", "getFirstMBlock", PV_MENTION_READ, .size = 8},
		{"revertible_caf_list", "revertCAFs", PV_MENTION_WRITE, .size = 8},
		{"dyn_caf_list", "newCAF", PV_MENTION_WRITE, .size = 8},
		{"nurseries", "storageAddCapabilities", PV_MENTION_WRITE, .size = 8},
		{"n_nurseries", "storageAddCapabilities", PV_MENTION_WRITE, .size = 4},
		{"capabilities", "hs_try_putmvar", in_array ? PV_MENTION_VALUE : PV_MENTION_READ,
		 in_array ? 0 : 8, .whole_size = 8},
		{"SPT_size", "initStablePtrTable", PV_MENTION_READ, .size = 4},
		{"rts_shutdown", "hs_exit_", PV_MENTION_WRITE, .size = 1},
		/* Of this only the last word is wanted, the list of segments to sweep. */
		{"nonmovingHeap", "nonmovingSweep", PV_MENTION_READ, .size = 8},
		{"nonmovingMarkEpoch", "nonmovingSweep", PV_MENTION_READ, 1, .has_value = true},
	};
	for (size_t i = 0; i < PV_COUNT(variables); i++)
		restore_variable(search, &variables[i]);
}

void pv_ghc_restore_hidden(struct pv_ghc *ghc)
{
	struct search search = {.ghc = ghc, .symbols = ghc->runtime.symbols};
	pv_symbols_section(search.symbols, ghc->image, ".text", &search.code);
	pv_symbols_section(search.symbols, ghc->image, ".rodata", &search.strings);
	pv_symbols_section(search.symbols, ghc->image, ".data", &search.data);
	pv_symbols_section(search.symbols, ghc->image, ".bss", &search.zeroed);
	pv_symbols_section(search.symbols, ghc->image, ".got", &search.imports);
	restore_functions(&search);
	restore_variables(&search);
}
