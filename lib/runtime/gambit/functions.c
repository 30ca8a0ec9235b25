#include "runtime/gambit/functions.h"

#include <string.h>

/* The check of the number of arguments is no longer than this. */
#define LONGEST_PROLOGUE 48

/* A procedure's entry checks its arguments, and its body is where direct calls go. */
struct search {
	const char *entry_name, *body_name;
	pv_addr entry, body;
	unsigned count;
};

/* Anything but a letter or a digit is its code in hexadecimal, between underscores. */
static const char *mangled(struct pv_gambit *gambit, const char *prefix, const char *name)
{
	struct pv_text text = {0};
	pv_text_printf(&text, "%s", prefix);
	for (const uint8_t *at = (const uint8_t *)name; *at;) {
		uint32_t code = *at++;
		if (code >= 0xc0)
			code &= 0x7fU >> __builtin_clz(~(code << 24));
		while (*at >> 6 == 2)
			code = code << 6 | (*at++ & 0x3f);
		if (code == '_')
			pv_text_printf(&text, "__");
		else if (code - '0' < 10 || (code | 0x20) - 'a' < 26)
			pv_text_printf(&text, "%c", (char)code);
		else
			pv_text_printf(&text, "_%" PRIx32 "_", code);
	}
	const char *kept = pv_gambit_allocated(gambit, !text.failed)
				   ? pv_gambit_string(gambit, "%s", text.data)
				   : "";
	pv_text_deinit(&text);
	return kept;
}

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
	struct search search = {.entry_name = mangled(gambit, "___L0_", name),
				.body_name = mangled(gambit, "___L_", name)};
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
	*entry = (struct pv_function_entry){has_body ? search.body : search.entry,
					    pv_gambit_string(gambit, "%s", name), NULL, true};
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
