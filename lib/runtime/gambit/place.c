#include "runtime/gambit/place.h"

#include <string.h>

#include "runtime/gambit/globals.h"

#define MOST_LABELS 1000000 /* of one procedure */
#define HOST_PREFIX "___H_"

typedef PV_VEC(struct pv_label) label_vec;

static bool ends_with(const char *text, const char *end)
{
	return strlen(text) >= strlen(end) && !strcmp(text + strlen(text) - strlen(end), end);
}

/* Without -track-scheme, lines are those of the C that gsc wrote and then removed. */
static bool is_scheme(const char *file)
{
	return file && !ends_with(file, ".c") && !ends_with(file, ".h");
}

void pv_gambit_place(struct pv_runtime *runtime, pv_addr pc, struct pv_place *place)
{
	const struct pv_gambit *gambit = (const struct pv_gambit *)runtime;
	struct pv_symbol symbol = {0};
	struct pv_source source = {0};
	*place = (struct pv_place){.pc = pc, .in_runtime = true};
	if (pv_symbols_before(runtime->symbols, pc, &symbol) && pc - symbol.address < symbol.size)
		place->function = place->symbol = symbol.name;
	if (pv_gambit_in(gambit->code.library, pc) ||
	    !pv_symbols_source(runtime->symbols, pc, &source))
		return;
	bool is_host =
		source.function && !strncmp(source.function, HOST_PREFIX, strlen(HOST_PREFIX));
	place->function = is_host ? NULL : source.function;
	place->in_runtime = false;
	if (!is_host || is_scheme(source.file)) {
		place->file = source.file;
		place->line = source.line;
	}
	place->is_users = is_host || is_scheme(source.file);
}

static bool gather_label(void *labels, const struct pv_label *label)
{
	return !is_scheme(label->file) || pv_vec_push((label_vec *)labels, *label);
}

/*
 * The code at a return point is already the next expression's, but the C label there is declared on
 * the line of the call. Labels may share an address, and the Nth of a procedure is ___LN_NAME.
 */
static void find_line(struct pv_gambit *gambit, pv_addr host, uint64_t number,
		      struct pv_place *place)
{
	label_vec *labels = pv_map_get(&gambit->hosts, host);
	if (!labels) {
		labels = calloc(1, sizeof(*labels));
		if (!pv_gambit_allocated(gambit,
					 labels && pv_map_put(&gambit->hosts, host, labels))) {
			free(labels);
			return;
		}
		pv_symbols_each_label(gambit->runtime.symbols, host, gather_label, labels);
	}
	const char *prefix = pv_gambit_string(gambit, "___L%" PRIu64 "_", number);
	unsigned found = 0;
	pv_vec_each(label, labels) {
		if (label->address != place->pc ||
		    strncmp(label->name, prefix, strlen(prefix)) != 0)
			continue;
		bool is_same =
			!found++ || (label->line == place->line && label->file == place->file);
		place->file = is_same ? label->file : NULL;
		place->line = is_same ? label->line : 0;
	}
}

static bool is_label(struct pv_gambit *gambit, uint64_t value)
{
	return (pv_gambit_is(gambit, value, GAMBIT_PROCEDURE, 0) ||
		pv_gambit_is(gambit, value, GAMBIT_RETURN, 0)) &&
	       pv_gambit_kind(pv_gambit_header(gambit, value)) == GAMBIT_PERMANENT;
}

/* A module's own code is named MODULE#, and those of Gambit's own programs start with _. */
static void name_place(struct pv_gambit *gambit, const char *name, struct pv_place *place)
{
	place->function = name;
	place->in_runtime =
		pv_gambit_in(gambit->code.library, place->pc) || (name && !strncmp(name, "##", 2));
	if (name && ends_with(name, "#")) {
		place->function = PV_GAMBIT_TOP_LEVEL;
		place->module = pv_gambit_string(gambit, "%.*s", (int)strlen(name) - 1, name);
		place->in_runtime |= *name == '_';
	}
	place->is_users = !place->in_runtime;
}

struct pv_place pv_gambit_label_place(struct pv_gambit *gambit, uint64_t label)
{
	struct pv_place place = {0};
	if (pv_map_recall(&gambit->places, label, &place, sizeof(place)) ||
	    !is_label(gambit, label))
		return place;
	uint64_t first = label;
	while (label - first < GAMBIT_LABEL_SIZE * MOST_LABELS &&
	       is_label(gambit, first - GAMBIT_LABEL_SIZE))
		first -= GAMBIT_LABEL_SIZE;
	/* The name is left out where it is that of a global variable. */
	pv_addr introduction = pv_gambit_untag(first) - GAMBIT_LABEL_SIZE;
	const char *name =
		pv_gambit_text(gambit, pv_gambit_word(gambit, introduction + GAMBIT_LABEL_CODE));
	place.pc = pv_gambit_word(gambit, pv_gambit_untag(label) + GAMBIT_LABEL_CODE);
	name_place(gambit, name ? name : pv_gambit_global_name(gambit, first), &place);
	if (place.is_users)
		find_line(gambit,
			  pv_gambit_word(gambit, pv_gambit_untag(label) + GAMBIT_LABEL_HOST),
			  (label - first) / GAMBIT_LABEL_SIZE, &place);
	if (place.is_users && !place.line)
		gambit->runtime.lines_advice = "Some of the program was compiled without `gsc "
					       "-track-scheme`, or stripped, "
					       "so places in it have a procedure but no line.";
	if (!gambit->memory.failure)
		pv_gambit_allocated(gambit,
				    pv_map_remember(&gambit->places, label, &place, sizeof(place)));
	return place;
}

bool pv_gambit_label_is(struct pv_gambit *gambit, uint64_t label, const char *start,
			const char *end)
{
	if (!pv_gambit_is_pointer(label) ||
	    !pv_gambit_in(gambit->code.library,
			  pv_gambit_word(gambit, pv_gambit_untag(label) + GAMBIT_LABEL_HOST)))
		return false;
	const char *name = pv_gambit_label_place(gambit, label).function;
	return name && !strncmp(name, start, strlen(start)) && ends_with(name, end);
}

static void free_labels(void *labels)
{
	pv_vec_deinit((label_vec *)labels);
	free(labels);
}

void pv_gambit_free_places(struct pv_gambit *gambit)
{
	pv_map_deinit(&gambit->places, free);
	pv_map_deinit(&gambit->hosts, free_labels);
}
