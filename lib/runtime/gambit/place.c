#include "runtime/gambit/place.h"

#include <string.h>

#include "runtime/gambit/globals.h"
#include "runtime/gambit/mangling.h"

#define MOST_LABELS 1000000 /* of one procedure */
#define HOST_PREFIX "___H_"
#define ENTRY_PREFIX "___L0_"

typedef PV_VEC(struct pv_label) label_vec;

static bool ends_with(const char *text, const char *end)
{
	return strlen(text) >= strlen(end) && !strcmp(text + strlen(text) - strlen(end), end);
}

/* Without -track-scheme, lines are those of the C that gsc wrote and then removed. */
static bool is_scheme(const char *file)
{
	static const char *const others[] = {".c", ".h", ".S", ".cc", ".cpp"};
	for (size_t i = 0; file && i < PV_COUNT(others); i++)
		if (ends_with(file, others[i]))
			return false;
	return file;
}

static bool is_in_program(struct pv_symbols *symbols, pv_addr pc)
{
	const struct pv_image *image;
	return pv_symbols_segment(symbols, pc, &image) && image->is_program;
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
	place->is_users = is_host || is_scheme(source.file);
	place->in_runtime = !place->is_users && !is_in_program(runtime->symbols, pc);
	if (!is_host || is_scheme(source.file)) {
		place->file = source.file;
		place->line = source.line;
	}
}

static bool gather_label(void *labels, const struct pv_label *label)
{
	return pv_vec_push((label_vec *)labels, *label);
}

/* The C label of a procedure's Nth is ___LN_NAME. Labels may share an address. */
static const struct pv_label *find_c_label(struct pv_gambit *gambit, uint64_t label,
					   const char *start)
{
	pv_addr host = pv_gambit_word(gambit, pv_gambit_untag(label) + GAMBIT_LABEL_HOST);
	pv_addr code = pv_gambit_word(gambit, pv_gambit_untag(label) + GAMBIT_LABEL_CODE);
	label_vec *labels = pv_map_get(&gambit->hosts, host);
	if (!labels) {
		labels = calloc(1, sizeof(*labels));
		if (!labels || !pv_map_put(&gambit->hosts, host, labels)) {
			pv_gambit_allocated(gambit, false);
			free(labels);
			return NULL;
		}
		if (host)
			pv_symbols_each_label(gambit->runtime.symbols, host, gather_label, labels);
	}
	const struct pv_label *found = NULL;
	pv_vec_each(each, labels) {
		if (each->address != code || strncmp(each->name, start, strlen(start)) != 0)
			continue;
		if (found)
			return NULL;
		found = each;
	}
	return found;
}

/*
 * Gives the procedure's name. The code at a return point is already the next expression's, but the
 * C label there is declared on the line of the call.
 */
static const char *read_dwarf(struct pv_gambit *gambit, uint64_t first, uint64_t label,
			      struct pv_place *place)
{
	const struct pv_label *entry = find_c_label(gambit, first, ENTRY_PREFIX);
	if (!entry)
		return NULL;
	const char *mangled = entry->name + strlen(ENTRY_PREFIX);
	const struct pv_label *own =
		find_c_label(gambit, label,
			     pv_gambit_string(gambit, "___L%" PRIu64 "_%s",
					      (label - first) / GAMBIT_LABEL_SIZE, mangled));
	if (own && is_scheme(own->file)) {
		place->file = own->file;
		place->line = own->line;
	}
	return pv_gambit_demangle(gambit, mangled);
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
		if (!place->file)
			place->module =
				pv_gambit_string(gambit, "%.*s", (int)strlen(name) - 1, name);
		place->in_runtime |= *name == '_';
	}
	place->is_builtin = place->in_runtime && place->function == name && name && *name != '#';
	/* The compiler names the stub of a `c-lambda` MODULE#N, and its caller says more. */
	const char *mark = name ? strrchr(name, '#') : NULL;
	bool is_stub = mark && mark[1] && !mark[1 + strspn(mark + 1, "0123456789")];
	place->is_users = !place->in_runtime && !is_stub;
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
	place.pc = pv_gambit_word(gambit, pv_gambit_untag(label) + GAMBIT_LABEL_CODE);
	/* The table has no name for a procedure whose variable may be given another value. */
	pv_addr introduction = pv_gambit_untag(first) - GAMBIT_LABEL_SIZE;
	const char *name =
		pv_gambit_text(gambit, pv_gambit_word(gambit, introduction + GAMBIT_LABEL_CODE));
	const char *in_dwarf = pv_gambit_in(gambit->code.library, place.pc)
				       ? NULL
				       : read_dwarf(gambit, first, label, &place);
	name = name ? name : in_dwarf;
	name_place(gambit, name ? name : pv_gambit_global_name(gambit, first), &place);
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
