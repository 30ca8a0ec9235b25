#include "runtime/ocaml/functions.h"

#include <ctype.h>
#include <string.h>

#include "runtime/ocaml/place.h"

#define MOST_LISTED 8
#define INLINING "The compiler may inline a small function, and such calls are not counted."

#define NO_SCOPE                                                                                   \
	"A function that neither calls nor allocates does not show which submodule it is in"
#define TAKEN_LOOSELY NO_SCOPE ", so this one was found by its last name. Check its line."
#define MAY_LACK_SOME                                                                              \
	NO_SCOPE ", so such a one may be missing. Name the whole file's module to have all."

struct lookup {
	struct pv_ocaml *ocaml;
	const char *text;
	bool own_only, takes_modules;
	bool is_loose;	    /* it takes a function with no scope by its last name alone */
	bool may_lack_some; /* of a submodule's functions */
	pv_function_entry_vec *entries;
};

bool pv_ocaml_name_fits(const char *name, const char *text)
{
	size_t length = strlen(name), wanted = strlen(text);
	return length >= wanted && !strcmp(name + length - wanted, text) &&
	       (length == wanted || name[length - wanted - 1] == '.');
}

static bool is_in_module(const char *name, const char *module)
{
	size_t length = strlen(module);
	for (const char *at = name; at; at = strchr(at, '.'), at = at ? at + 1 : NULL)
		if (!strncmp(at, module, length) && at[length] == '.' &&
		    (at == name || !strncmp(name, "Stdlib.", (size_t)(at - name))))
			return true;
	return false;
}

/* Whether the text goes on past the name of the function's unit. */
static bool is_within_unit(const char *text, const struct pv_ocaml_function *function)
{
	size_t length = strlen(function->unit->name);
	return !strncmp(text, function->unit->name, length) && text[length] == '.';
}

static bool fits_without_scope(struct lookup *lookup, const struct pv_ocaml_function *function)
{
	const char *text = lookup->text, *last = strrchr(text, '.');
	if (!function->bare_name)
		return false;
	lookup->may_lack_some |= lookup->takes_modules && is_within_unit(text, function) &&
				 isupper((unsigned char)last[1]);
	if (lookup->is_loose)
		return is_within_unit(text, function) &&
		       pv_ocaml_name_fits(text, function->bare_name);
	return pv_ocaml_name_fits(
		pv_ocaml_string(lookup->ocaml, "%s.%s", function->unit->name, function->bare_name),
		text);
}

/* A unit's own name is that of its top-level code, which is no function. */
static bool fits(struct lookup *lookup, const struct pv_ocaml_function *function)
{
	if (!function->name || !function->unit->name || function->name == function->unit->name ||
	    (lookup->own_only && !function->unit->is_users))
		return false;
	/* The whole library is under Stdlib, but that is not what its name means. */
	if (!strcmp(lookup->text, "Stdlib"))
		return lookup->takes_modules && !strcmp(function->unit->name, "Stdlib");
	return fits_without_scope(lookup, function) ||
	       pv_ocaml_name_fits(function->name, lookup->text) ||
	       (lookup->takes_modules && is_in_module(function->name, lookup->text));
}

static bool try_symbol(void *context, const struct pv_symbol *symbol)
{
	struct lookup *lookup = context;
	const struct pv_ocaml_function *function =
		symbol->is_function && symbol->size
			? pv_ocaml_function_at(lookup->ocaml, symbol->address)
			: NULL;
	if (!function || !fits(lookup, function))
		return true;
	pv_vec_each(entry, lookup->entries)
		if (entry->address == function->code.start)
			return true;
	struct pv_function_entry entry = {function->code.start, function->name, INLINING, false};
	return pv_ocaml_allocated(lookup->ocaml, pv_vec_push(lookup->entries, entry));
}

static void look_up(struct lookup *lookup)
{
	lookup->text = pv_ocaml_source_name(lookup->ocaml, lookup->text);
	pv_function_entry_vec *entries = lookup->entries;
	size_t first = entries->count;
	pv_symbols_each(lookup->ocaml->runtime.symbols, try_symbol, lookup);
	lookup->is_loose = entries->count == first;
	if (lookup->is_loose)
		pv_symbols_each(lookup->ocaml->runtime.symbols, try_symbol, lookup);
	if (entries->count > first && (lookup->is_loose || lookup->may_lack_some))
		entries->items[first].caveat = lookup->is_loose ? TAKEN_LOOSELY : MAY_LACK_SOME;
}

static struct pv_error *ambiguous(struct pv_ocaml *ocaml, const char *name,
				  const pv_function_entry_vec *entries)
{
	struct pv_text list = {0};
	for (size_t i = 0; i < PV_MIN(entries->count, MOST_LISTED); i++) {
		const struct pv_function_entry *entry = &entries->items[i];
		const struct pv_ocaml_function *function =
			pv_ocaml_function_at(ocaml, entry->address);
		pv_text_printf(&list, "%s%s (%s)", i ? ", " : "", entry->name,
			       function && function->symbol ? function->symbol : "?");
	}
	struct pv_error *error = pv_error(
		PV_ERR_AMBIGUOUS, "%s could be any of %s%s. Give the full name, or the symbol.",
		name, list.data ? list.data : "several",
		entries->count > MOST_LISTED ? ", and more" : "");
	pv_text_deinit(&list);
	return error;
}

/* One that has the very name wins over those that only end with it. */
static void prefer_exact(const char *name, pv_function_entry_vec *entries)
{
	size_t kept = 0;
	pv_vec_each(entry, entries)
		if (!strcmp(entry->name, name))
			entries->items[kept++] = *entry;
	entries->count = kept ? kept : entries->count;
}

struct pv_error *pv_ocaml_find_function(struct pv_runtime *runtime, const char *name, bool own_only,
					struct pv_function_entry *entry)
{
	struct pv_ocaml *ocaml = pv_ocaml_enter(runtime);
	pv_function_entry_vec entries = {0};
	struct lookup lookup = {
		.ocaml = ocaml, .text = name, .own_only = own_only, .entries = &entries};
	struct pv_error *error = NULL;
	look_up(&lookup);
	prefer_exact(lookup.text, &entries);
	if (entries.count > 1)
		error = ambiguous(ocaml, name, &entries);
	else if (entries.count)
		*entry = (struct pv_function_entry){entries.items->address, entries.items->name,
						    lookup.is_loose ? TAKEN_LOOSELY : NULL, false};
	else
		error = pv_error(
			PV_ERR_NO_MOMENT,
			"The program has no symbol or function %s. Name one as Module.name, "
			"or use FILE:LINE.",
			name);
	pv_vec_deinit(&entries);
	return pv_ocaml_leave(ocaml, error);
}

struct pv_error *pv_ocaml_list_functions(struct pv_runtime *runtime, const char *name,
					 pv_function_entry_vec *entries)
{
	struct pv_ocaml *ocaml = pv_ocaml_enter(runtime);
	look_up(&(struct lookup){
		.ocaml = ocaml, .text = name, .takes_modules = true, .entries = entries});
	return pv_ocaml_leave(ocaml, NULL);
}

bool pv_ocaml_is_go_between(struct pv_runtime *runtime, const struct pv_symbol *function)
{
	/* The linker makes one of each family for each arity, as in caml_curry3_1_app. */
	static const char *const families[] = {"caml_apply", "caml_curry", "caml_send",
					       "caml_tuplify"};
	const char *name = function->name;
	for (size_t i = 0; i < PV_COUNT(families); i++) {
		size_t length = strlen(families[i]);
		if (!strncmp(name, families[i], length) && isdigit((unsigned char)name[length]))
			return true;
	}
	return !strcmp(name, "caml_c_call") || !strcmp(name, "caml_c_call_stack_args");
}
