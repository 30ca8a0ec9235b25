#include "runtime/gambit/functions.h"

#include <string.h>

#include "runtime/gambit/mangling.h"

/* The check of the number of arguments is no longer than this. */
#define LONGEST_PROLOGUE 48
/* For a procedure that has the name of a C function, such as `main`. */
#define QUALIFIER "scheme:"

/* A procedure's entry checks its arguments, and its body is where direct calls go. */
struct search {
	const char *entry_name, *body_name;
	pv_addr entry, body;
	unsigned count;
};

static bool try_label(void *context, const struct pv_label *label)
{
	struct search *search = context;
	if (!strcmp(label->name, search->entry_name)) {
		search->entry = label->address;
		search->count++;
	} else if (!strcmp(label->name, search->body_name)) {
		search->body = label->address;
	}
	return true;
}

static struct pv_error *find(struct pv_gambit *gambit, const char *name,
			     struct pv_function_entry *entry)
{
	struct pv_symbol namesake;
	if (!strncmp(name, QUALIFIER, strlen(QUALIFIER)))
		name += strlen(QUALIFIER);
	bool is_hidden = pv_symbols_find(gambit->runtime.symbols, name, &namesake);
	const char *mangled = pv_gambit_mangle(gambit, name);
	struct search search = {.entry_name = pv_gambit_string(gambit, "___L0_%s", mangled),
				.body_name = pv_gambit_string(gambit, "___L_%s", mangled)};
	pv_symbols_each_label(gambit->runtime.symbols, 0, try_label, &search);
	if (!search.count)
		return pv_error(PV_ERR_NO_MOMENT,
				"The program has no symbol %s, and no compiled top-level procedure "
				"of that name. An interpreted one, one in a file that is loaded "
				"later and one in a stripped program cannot be found: call (##gc) "
				"there, and use gc:N.",
				name);
	if (search.count > 1)
		return pv_error(
			PV_ERR_AMBIGUOUS,
			"%u modules define %s. Use break:FILE:LINE for the one that you mean.",
			search.count, name);
	/* The C compiler may have moved or copied a body that lies elsewhere. */
	bool has_body = search.body - search.entry <= LONGEST_PROLOGUE;
	*entry = (struct pv_function_entry){
		has_body ? search.body : search.entry,
		pv_gambit_string(gambit, "%s%s", is_hidden ? QUALIFIER : "", name), NULL, true};
	if (!has_body)
		entry->caveat = pv_gambit_string(
			gambit,
			"Calls of %s that its own module makes directly, as under (declare "
			"(block)), are not seen.",
			name);
	return NULL;
}

struct pv_error *pv_gambit_find_function(struct pv_runtime *runtime, const char *name,
					 bool own_only, struct pv_function_entry *entry)
{
	struct pv_gambit *gambit = pv_gambit_enter(runtime);
	return pv_gambit_leave(gambit, find(gambit, name, entry));
}
