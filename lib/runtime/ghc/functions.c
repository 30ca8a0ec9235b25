#include "runtime/ghc/functions.h"

#include <ctype.h>
#include <string.h>

#include "base/spelling.h"
#include "runtime/ghc/mangling.h"
#include "runtime/ghc/procedures.h"

#define MOST_LISTED 8
#define NEAR_DISTANCE 2

/* From the worst evidence that a procedure is the function to the best. */
enum fit {
	FIT_NONE,
	FIT_PIECE, /* DWARF has the name, on a thunk or on a copy inside another function */
	FIT_DWARF,
	FIT_SYMBOL,
	FIT_WORKER /* wrappers are inlined into callers, so only this sees every call */
};

struct match {
	const struct pv_ghc_procedure *procedure;
	enum fit fit;
};

struct lookup {
	struct pv_ghc *ghc;
	const char *text;
	const char *module; /* NULL if it was not given */
	const char *name;
	struct pv_ghc_procedures procedures;
	PV_VEC(struct match) matches;
};

/* Main.handle.go is handle.go in Main, and Main.(<+>) is <+>. */
static void split_name(struct lookup *lookup)
{
	const char *name = lookup->text;
	while (isupper((unsigned char)*name)) {
		const char *end = name;
		while (isalnum((unsigned char)*end) || *end == '_' || *end == '\'')
			end++;
		if (*end != '.' || !end[1])
			break;
		name = end + 1;
	}
	if (name > lookup->text)
		lookup->module = pv_ghc_string(lookup->ghc, "%.*s", (int)(name - 1 - lookup->text),
					       lookup->text);
	if (*name == '(' && strlen(name) > 2 && pv_ghc_has_suffix(name, ")"))
		name = pv_ghc_string(lookup->ghc, "%.*s", (int)strlen(name) - 2, name + 1);
	lookup->name = name;
}

static bool is_written_as(const char *compiled, const char *name)
{
	const char *written = pv_ghc_source_name(compiled);
	return written && !strcmp(written, name);
}

/* GHC names what it splits off `handle` handle1, handle2 and so on. */
static bool is_numbered(const char *name)
{
	return *name && isdigit((unsigned char)name[strlen(name) - 1]);
}

/* Whether it is `name`, with or without a number. */
static bool is_derived(const char *compiled, const char *name)
{
	if (!pv_ghc_has_prefix(compiled, name))
		return false;
	const char *rest = compiled + strlen(name);
	return !rest[strspn(rest, "0123456789")];
}

static enum fit dwarf_fit(struct lookup *lookup, const struct pv_ghc_procedure *procedure)
{
	const char *name = lookup->name;
	struct pv_ghc_name label;
	struct pv_source source;
	if (!strcmp(procedure->label, name))
		return FIT_DWARF;
	/* DWARF gives a worker its function's name. Symbols come first in the list. */
	if (pv_ghc_has_prefix(name, "$w") &&
	    (!lookup->matches.count || lookup->matches.items->procedure->from_dwarf))
		name += 2;
	if (strcmp(procedure->name, name) != 0 ||
	    !pv_symbols_source(lookup->ghc->runtime.symbols, procedure->address, &source) ||
	    !source.line)
		return FIT_NONE;
	uint32_t type = pv_ghc_field(lookup->ghc, procedure->address + GHC_INFO_TYPE, 4);
	bool is_local = isalpha((unsigned char)*name) && strchr(name, '.');
	bool is_anothers = pv_ghc_demangle(procedure->label, &label) && !is_local &&
			   !is_numbered(label.name) && !strstr(label.name, name);
	if (is_anothers || !source.unit || strcmp(source.file, source.unit) != 0)
		return FIT_PIECE;
	return type == GHC_FUN_STATIC || (is_local && type >= GHC_FUN && type < GHC_FUN_STATIC)
		       ? FIT_DWARF
		       : FIT_PIECE;
}

static enum fit fit_of(struct lookup *lookup, const struct pv_ghc_procedure *procedure)
{
	if (lookup->module && strcmp(lookup->module, procedure->module) != 0)
		return FIT_NONE;
	if (procedure->from_dwarf)
		return dwarf_fit(lookup, procedure);
	if (!strcmp(procedure->name, lookup->name))
		return FIT_SYMBOL;
	if (!is_written_as(procedure->name, lookup->name))
		return FIT_NONE;
	return pv_ghc_has_prefix(procedure->name, "$w") ? FIT_WORKER : FIT_SYMBOL;
}

/* The program's own functions hide its libraries'. */
static void find_matches(struct lookup *lookup, bool own_only)
{
	pv_vec_each(procedure, &lookup->procedures.list) {
		struct match match = {procedure, fit_of(lookup, procedure)};
		own_only |= match.fit && procedure->is_own && !lookup->module;
		if (match.fit)
			pv_ghc_allocated(lookup->ghc, pv_vec_push(&lookup->matches, match));
	}
	size_t kept = 0;
	for (size_t i = 0; i < lookup->matches.count; i++) {
		struct match match = lookup->matches.items[i];
		struct pv_source source;
		if (!own_only || match.procedure->is_own ||
		    pv_symbols_source(lookup->ghc->runtime.symbols, match.procedure->address,
				      &source))
			lookup->matches.items[kept++] = match;
	}
	lookup->matches.count = kept;
}

/* A list for a message, with no repeats. */
struct names {
	struct pv_text text;
	const char *listed[MOST_LISTED];
	size_t count;
	bool overflows;
};

static void list_name(struct pv_ghc *ghc, struct names *names, const char *module, const char *name)
{
	const char *whole = module ? pv_ghc_string(ghc, "%s.%s", module, name) : name;
	for (size_t i = 0; i < names->count; i++)
		if (!strcmp(names->listed[i], whole))
			return;
	if (names->count == MOST_LISTED) {
		names->overflows = true;
		return;
	}
	pv_text_printf(&names->text, "%s%s", names->count ? ", " : "", whole);
	names->listed[names->count++] = whole;
}

static const char *finish_names(struct pv_ghc *ghc, struct names *names)
{
	const char *all = pv_ghc_string(ghc, "%s%s", names->text.data ? names->text.data : "",
					names->overflows ? " and more" : "");
	pv_text_deinit(&names->text);
	return all;
}

enum nearness {
	NEAR_DERIVED, /* the linker often leaves only hGetLine1 of a library's hGetLine */
	NEAR_OWN,
	NEAR_ANY,
	NEARNESS_COUNT
};

static bool is_near(const struct lookup *lookup, const struct pv_ghc_procedure *procedure,
		    const char *written, enum nearness nearness)
{
	if (nearness == NEAR_DERIVED)
		return is_derived(written, lookup->name);
	return (nearness == NEAR_ANY || procedure->is_own) && !is_numbered(written) &&
	       pv_edit_distance(written, lookup->name) <=
		       PV_MIN(NEAR_DISTANCE, strlen(lookup->name) / 3);
}

static const char *near_names(struct lookup *lookup)
{
	struct names names = {0};
	for (enum nearness nearness = 0; nearness < NEARNESS_COUNT && !names.count; nearness++) {
		pv_vec_each(procedure, &lookup->procedures.list) {
			const char *written = pv_ghc_source_name(procedure->name);
			if (written && is_near(lookup, procedure, written, nearness))
				list_name(lookup->ghc, &names, procedure->module, written);
		}
	}
	return finish_names(lookup->ghc, &names);
}

static struct pv_error *no_code(struct lookup *lookup)
{
	if (lookup->matches.count)
		return pv_error(
			PV_ERR_NO_MOMENT,
			"%s is not a function with code of its own: GHC inlined it away, or "
			"it is a constant. Use break:FILE:LINE, or mark it NOINLINE.",
			lookup->text);
	const char *near = near_names(lookup);
	return pv_error(PV_ERR_NO_MOMENT,
			"There is no function %s, and no such symbol among those that `nm` prints. "
			"%s%s%sIf the source has it, GHC inlined it away%s: use break:FILE:LINE, "
			"or mark it NOINLINE.",
			lookup->text, *near ? "Did you mean " : "", near, *near ? "? " : "",
			!pv_symbols_program_has_dwarf(lookup->ghc->runtime.symbols)
				? ", or it is unexported and the program was built without -g"
				: "");
}

/* Functions of several modules, or the methods of several instances. */
static struct pv_error *check_unique(struct lookup *lookup)
{
	struct names modules = {0}, methods = {0};
	pv_vec_each(match, &lookup->matches) {
		const struct pv_ghc_procedure *procedure = match->procedure;
		if (match->fit > FIT_PIECE)
			list_name(lookup->ghc, &modules, procedure->module, lookup->name);
		/* A class's own selector has the very name that was typed, so give its symbol. */
		if (match->fit == FIT_SYMBOL && !strcmp(procedure->name, lookup->name))
			list_name(lookup->ghc, &methods, NULL, procedure->label);
		else if (match->fit == FIT_SYMBOL)
			list_name(lookup->ghc, &methods, procedure->module, procedure->name);
	}
	const char *by_module = finish_names(lookup->ghc, &modules);
	const char *by_method = finish_names(lookup->ghc, &methods);
	if (modules.count < 2 && methods.count < 2)
		return NULL;
	return pv_error(PV_ERR_AMBIGUOUS, "%s could be %s. Name one of them.", lookup->text,
			modules.count > 1 ? by_module : by_method);
}

static unsigned line_of(struct lookup *lookup, const struct match *match)
{
	struct pv_source source;
	pv_symbols_source(lookup->ghc->runtime.symbols, match->procedure->address, &source);
	return source.line;
}

/* What is floated out of a function starts no earlier in the source, and is compiled first. */
static bool is_better(struct lookup *lookup, const struct match *a, const struct match *b)
{
	if (a->fit != b->fit)
		return a->fit > b->fit;
	if (line_of(lookup, a) != line_of(lookup, b))
		return line_of(lookup, a) < line_of(lookup, b);
	return a->procedure->address > b->procedure->address;
}

/*
 * An IO action is often a jump to the same code under a numbered name, which callers use. That of
 * the method $fStoreDisk_$cput is made from the instance's name, as $fStoreDisk1.
 */
static pv_addr true_entry(struct lookup *lookup, const struct pv_ghc_procedure *chosen)
{
	pv_addr target = pv_ghc_jump_target(lookup->ghc, chosen->address);
	const char *method = strstr(chosen->name, "_$c");
	const char *stem = method ? pv_ghc_string(lookup->ghc, "%.*s", (int)(method - chosen->name),
						  chosen->name)
				  : chosen->name;
	pv_vec_each(procedure, &lookup->procedures.list)
		if (procedure->address == target && !strcmp(procedure->module, chosen->module) &&
		    (procedure->from_dwarf ? !strcmp(procedure->name, chosen->name)
					   : is_derived(procedure->name, stem)))
			return target;
	return chosen->address;
}

static bool is_specialised(const char *compiled, const char *name)
{
	const char *mark = strstr(compiled, "$s");
	return mark && is_derived(mark + 2, name);
}

/* Other procedures that calls may go to instead. */
static const char *caveat_for(struct lookup *lookup, const struct match *best, pv_addr entry)
{
	struct names others = {0};
	pv_vec_each(match, &lookup->matches)
		if (match->fit == FIT_DWARF && best->fit == FIT_DWARF &&
		    match->procedure->address != entry)
			list_name(lookup->ghc, &others, NULL, match->procedure->label);
	pv_vec_each(procedure, &lookup->procedures.list)
		if (!procedure->from_dwarf && procedure->address != entry &&
		    is_specialised(procedure->name, lookup->name) &&
		    (procedure->is_own || !strcmp(procedure->module, best->procedure->module)))
			list_name(lookup->ghc, &others, NULL, procedure->label);
	const char *list = finish_names(lookup->ghc, &others);
	if (!others.count)
		return NULL;
	return pv_ghc_string(lookup->ghc,
			     "GHC made several procedures of %s. This counts %s, and not %s, which "
			     "break: also takes.",
			     lookup->text, best->procedure->label, list);
}

static struct pv_error *choose(struct lookup *lookup, struct pv_function_entry *entry)
{
	const struct match *best = NULL;
	pv_vec_each(match, &lookup->matches)
		if (match->fit > FIT_PIECE && (!best || is_better(lookup, match, best)))
			best = match;
	if (!best)
		return no_code(lookup);
	PV_TRY(check_unique(lookup));
	pv_addr start = true_entry(lookup, best->procedure);
	*entry = (struct pv_function_entry){
		.address = pv_ghc_past_checks(lookup->ghc, start),
		.name = pv_ghc_string(lookup->ghc, "%s.%s", best->procedure->module, lookup->name),
		.caveat = caveat_for(lookup, best, start),
		.hides_caller = true};
	return NULL;
}

struct pv_error *pv_ghc_find_function(struct pv_runtime *runtime, const char *text, bool own_only,
				      struct pv_function_entry *entry)
{
	struct lookup lookup = {.ghc = pv_ghc_enter(runtime), .text = text};
	split_name(&lookup);
	pv_ghc_procedures_init(lookup.ghc, &lookup.procedures);
	find_matches(&lookup, own_only);
	struct pv_error *error = choose(&lookup, entry);
	pv_vec_deinit(&lookup.matches);
	pv_ghc_procedures_deinit(&lookup.procedures);
	return pv_ghc_leave(lookup.ghc, error);
}

static bool is_listed(const pv_function_entry_vec *entries, pv_addr address)
{
	pv_vec_each(entry, entries)
		if (entry->address == address)
			return true;
	return false;
}

/* A name that is no function with code of its own is passed over. */
static struct pv_error *list_one(struct lookup *lookup, pv_function_entry_vec *entries)
{
	struct pv_function_entry entry = {0};
	bool has_code = false;
	lookup->matches.count = 0;
	find_matches(lookup, false);
	pv_vec_each(match, &lookup->matches)
		has_code |= match->fit > FIT_PIECE;
	if (!has_code)
		return NULL;
	PV_TRY(choose(lookup, &entry));
	if (!is_listed(entries, entry.address))
		pv_ghc_allocated(lookup->ghc, pv_vec_push(entries, entry));
	return NULL;
}

static bool is_function(struct pv_ghc *ghc, const struct pv_ghc_procedure *procedure)
{
	return pv_ghc_is_function(pv_ghc_field(ghc, procedure->address + GHC_INFO_TYPE, 4));
}

/* The methods of several instances share a name, so each goes by the compiler's. */
static void list_module(struct lookup *lookup, const char *module, bool numbered,
			pv_function_entry_vec *entries)
{
	lookup->module = module;
	pv_vec_each(procedure, &lookup->procedures.list) {
		if (strcmp(procedure->module, module) != 0 ||
		    is_numbered(procedure->name) != numbered ||
		    !is_function(lookup->ghc, procedure))
			continue;
		const char *written = pv_ghc_source_name(procedure->name);
		lookup->name =
			written && !strstr(procedure->name, "$c") ? written : procedure->name;
		lookup->text = pv_ghc_string(lookup->ghc, "%s.%s", module, lookup->name);
		pv_error_free(list_one(lookup, entries));
	}
}

struct pv_error *pv_ghc_list_functions(struct pv_runtime *runtime, const char *text,
				       pv_function_entry_vec *entries)
{
	struct lookup lookup = {.ghc = pv_ghc_enter(runtime), .text = text};
	struct pv_error *error = NULL;
	size_t before = entries->count;
	pv_ghc_procedures_init(lookup.ghc, &lookup.procedures);
	/* Where handle1 is the entry of `handle`, it is to have that name. */
	list_module(&lookup, text, false, entries);
	list_module(&lookup, text, true, entries);
	if (entries->count == before) {
		lookup.text = text;
		lookup.module = NULL;
		split_name(&lookup);
		error = list_one(&lookup, entries);
	}
	pv_vec_deinit(&lookup.matches);
	pv_ghc_procedures_deinit(&lookup.procedures);
	return pv_ghc_leave(lookup.ghc, error);
}
