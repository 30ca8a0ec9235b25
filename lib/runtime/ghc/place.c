#include "runtime/ghc/place.h"

#include <ctype.h>
#include <string.h>

#include "runtime/ghc/build.h"
#include "runtime/ghc/closure.h"
#include "runtime/ghc/mangling.h"

static bool covers(const struct pv_symbol *symbol, pv_addr pc)
{
	return pc - symbol->address < symbol->size;
}

static bool is_cmm(const char *symbol)
{
	return pv_ghc_has_prefix(symbol, "stg_") || pv_ghc_has_prefix(symbol, "__stg_");
}

static bool is_haskell(const char *symbol)
{
	struct pv_ghc_name name;
	return pv_ghc_demangle(symbol, &name);
}

bool pv_ghc_is_stg_code(struct pv_ghc *ghc, pv_addr pc)
{
	const struct pv_image *image;
	struct pv_symbol symbol;
	if (pv_symbols_segment(ghc->runtime.symbols, pc, &image) != PV_SEGMENT_CODE ||
	    !(image->is_program || pv_ghc_is_library(image)))
		return false;
	if (pv_symbols_before(ghc->runtime.symbols, pc, &symbol) && covers(&symbol, pc))
		return is_cmm(symbol.name) || is_haskell(symbol.name) ||
		       pv_ghc_has_suffix(symbol.name, "_info");
	/* Local Haskell code has no symbol. Nor has hidden C, but that has an entry in .eh_frame.
	 */
	return !pv_symbols_function(ghc->runtime.symbols, pc, &symbol);
}

/* Linked statically, it is known by the names that are reserved for it. */
bool pv_ghc_in_c_library(struct pv_ghc *ghc, pv_addr pc)
{
	const struct pv_image *image;
	struct pv_symbol symbol;
	if (pv_symbols_segment(ghc->runtime.symbols, pc, &image) != PV_SEGMENT_CODE)
		return false;
	if (!image->is_program)
		return strstr(image->name, "libc.so");
	return pv_symbols_before(ghc->runtime.symbols, pc, &symbol) && covers(&symbol, pc) &&
	       !is_cmm(symbol.name) &&
	       (pv_ghc_has_prefix(symbol.name, "__") || pv_ghc_has_prefix(symbol.name, "clone"));
}

/*
 * GHC links the runtime system after the program and all its libraries, and the linker moves the
 * C compiler's hot and cold code to before the entry point.
 */
static bool in_runtime(struct pv_ghc *ghc, pv_addr pc, const struct pv_symbol *before)
{
	const struct pv_image *image;
	if (pv_symbols_segment(ghc->runtime.symbols, pc, &image) != PV_SEGMENT_CODE)
		return false;
	if (!image->is_program)
		return image == ghc->image || pv_ghc_in_c_library(ghc, pc);
	if (!before->name)
		return !pv_ghc_is_stg_code(ghc, pc);
	if (is_cmm(before->name) || (covers(before, pc) && (!strcmp(before->name, "_start") ||
							    !strcmp(before->name, "main"))))
		return true;
	return image == ghc->image && !ghc->is_bare && !is_haskell(before->name) &&
	       (pc > ghc->at.last_library_code || (pc < ghc->at.entry_point && covers(before, pc)));
}

/* GHC names a unit ./Lib.hs, and its lines Lib.hs. */
static bool same_file(const char *a, const char *b)
{
	while (pv_ghc_has_prefix(a, "./"))
		a += 2;
	while (pv_ghc_has_prefix(b, "./"))
		b += 2;
	return strcmp(a, b) == 0;
}

static bool names_unit(struct pv_ghc *ghc, const struct pv_symbol *symbol, const char *unit,
		       struct pv_ghc_name *name)
{
	struct pv_source source;
	return pv_ghc_demangle(symbol->name, name) && name->module[0] != ':' &&
	       pv_symbols_source(ghc->runtime.symbols, symbol->address, &source) && source.unit &&
	       same_file(source.unit, unit);
}

/* DWARF does not name the module, but any symbol in the same compilation unit does. */
static bool find_module(struct pv_ghc *ghc, pv_addr pc, const char *unit, struct pv_ghc_name *name)
{
	struct pv_symbol symbol;
	pv_addr tried = 0;
	for (uint64_t reach = 0; reach <= PV_GHC_MAX_PROCEDURE_SIZE; reach = reach * 2 + 64) {
		pv_addr limit = pc + reach, newest = 0;
		while (pv_symbols_before(ghc->runtime.symbols, limit, &symbol) &&
		       symbol.address > tried) {
			if (names_unit(ghc, &symbol, unit, name))
				return true;
			newest = PV_MAX(newest, symbol.address);
			if (symbol.address <= pc)
				break;
			limit = symbol.address - 1;
		}
		tried = PV_MAX(tried, newest);
	}
	return false;
}

/* Inlined code keeps the name and the file that it was written with. */
static bool defining_module(struct pv_ghc *ghc, pv_addr pc, const struct pv_source *source,
			    struct pv_ghc_name *name)
{
	if (same_file(source->file, source->unit))
		return find_module(ghc, pc, source->unit, name);
	pv_addr_vec addresses = {0};
	bool found = false;
	pv_error_free(
		pv_symbols_line(ghc->runtime.symbols, source->file, source->line, &addresses));
	pv_vec_each(address, &addresses)
		found = found || find_module(ghc, *address, source->file, name);
	pv_vec_deinit(&addresses);
	return found;
}

/* An operator may have dots of its own, but none that a letter follows. */
static size_t top_level_length(const char *binding)
{
	size_t length = 1;
	while (binding[length] &&
	       !(binding[length] == '.' && (isalpha((unsigned char)binding[0]) ||
					    isalpha((unsigned char)binding[length + 1]))))
		length++;
	return length;
}

/*
 * The name of the binding that the procedure came from, such as "Main.main.go", or with `top_level`
 * only "Main.main". A procedure with no line of its own has only a label for a name.
 */
static const char *name_from_dwarf(struct pv_ghc *ghc, const struct pv_source *source,
				   bool top_level)
{
	struct pv_source entry;
	if (!source->function || !source->unit ||
	    !pv_symbols_source(ghc->runtime.symbols, source->function_start, &entry) || !entry.line)
		return NULL;
	const char *binding = pv_ghc_source_name(source->function);
	if (!binding)
		return NULL;
	int length = (int)(top_level ? top_level_length(binding) : strlen(binding));
	struct pv_ghc_name name;
	if (!defining_module(ghc, source->function_start, &entry, &name))
		return pv_ghc_string(ghc, "%.*s", length, binding);
	return pv_ghc_string(ghc, "%s.%.*s", name.module, length, binding);
}

/* The binding whose procedures start on both sides of the line. Finding them is slow. */
static const char *name_from_line(struct pv_ghc *ghc, pv_addr pc)
{
	const char *known = pv_map_get(&ghc->line_names, pc);
	if (!known) {
		const char *names[2] = {0};
		pv_addr entries[2];
		pv_symbols_neighbours(ghc->runtime.symbols, pc, entries);
		for (size_t i = 0; i < PV_COUNT(entries); i++) {
			struct pv_source source;
			if (pv_symbols_source(ghc->runtime.symbols, entries[i], &source))
				names[i] = name_from_dwarf(ghc, &source, true);
		}
		known = names[0] && names[1] && !strcmp(names[0], names[1]) ? names[0] : "";
		pv_ghc_allocated(ghc, pv_map_put(&ghc->line_names, pc, (void *)known));
	}
	return *known ? known : NULL;
}

/* Of the symbol, without its kind or any number before that. */
static int stem_length(const char *symbol, const struct pv_ghc_name *name)
{
	size_t length = strlen(symbol) - strlen(name->kind);
	while (isdigit((unsigned char)symbol[length - 1]))
		length--;
	return (int)length;
}

/*
 * GHC exports a hidden function under the name of some binding that uses it, with a number added.
 * We can tell that from a name of the user's own only by the binding's still being there.
 */
static bool is_numbered(struct pv_ghc *ghc, const char *symbol, const struct pv_ghc_name *name)
{
	int end = (int)(strlen(symbol) - strlen(name->kind));
	int stem = stem_length(symbol, name);
	struct pv_symbol found;
	return stem < end &&
	       (!name->is_users || pv_ghc_has_prefix(name->name, "poly_") ||
		pv_symbols_find(ghc->runtime.symbols, pv_ghc_string(ghc, "%.*s_info", stem, symbol),
				&found) ||
		pv_ghc_has_prefix(name->name, "main"));
}

static const char *name_from_symbol(struct pv_ghc *ghc, const char *symbol)
{
	struct pv_ghc_name name;
	if (!pv_ghc_demangle(symbol, &name))
		return is_cmm(symbol) || !pv_ghc_has_suffix(symbol, "_info") ? symbol : NULL;
	const char *written =
		is_numbered(ghc, symbol, &name) ? NULL : pv_ghc_source_name(name.name);
	return written ? pv_ghc_string(ghc, "%s.%s", name.module, written) : NULL;
}

/* A program such as ghc itself is a small shell around the shared library of the same name. */
static bool is_namesakes(struct pv_ghc *ghc, const struct pv_place *place)
{
	const struct pv_image *program = pv_symbols_image(ghc->runtime.symbols, 0);
	if (ghc->image == program || !place->symbol || !(place->function || place->module))
		return false;
	const char *name = pv_ghc_file_name(program);
	size_t length = 0;
	while (name[length] && !(name[length] == '-' && isdigit((unsigned char)name[length + 1])))
		length++;
	return pv_ghc_is_of_package(place->symbol, pv_ghc_string(ghc, "%.*s", (int)length, name));
}

/* Code with no line, in a unit that has lines, is a library's that GHC has specialised there. */
static bool is_users(struct pv_ghc *ghc, const struct pv_place *place,
		     const struct pv_source *source)
{
	struct pv_ghc_name name;
	if (place->in_runtime || (source->unit && !source->line))
		return false;
	if (!source->unit)
		return (place->function && pv_ghc_demangle(place->symbol, &name) &&
			name.is_users) ||
		       is_namesakes(ghc, place);
	if (!pv_ghc_is_stg_code(ghc, place->pc))
		return true;
	return defining_module(ghc, place->pc, source, &name)
		       ? name.is_users
		       : same_file(source->file, source->unit);
}

/* GHC gives a function's wrapper no line. It does part of the work of the worker, which has. */
static pv_addr worker_of(struct pv_ghc *ghc, const struct pv_symbol *wrapper)
{
	struct pv_ghc_name name;
	struct pv_symbol worker;
	struct pv_source source;
	if (!pv_ghc_demangle(wrapper->name, &name))
		return 0;
	const char *end = wrapper->name + strlen(wrapper->name) - strlen(name.kind);
	const char *own = (const char *)memrchr(wrapper->name, '_', end - wrapper->name) + 1;
	bool found = pv_symbols_find(ghc->runtime.symbols,
				     pv_ghc_string(ghc, "%.*szdw%s", (int)(own - wrapper->name),
						   wrapper->name, own),
				     &worker) &&
		     pv_symbols_source(ghc->runtime.symbols, worker.address, &source) &&
		     source.line;
	return found ? worker.address : 0;
}

/* A module's code is all in one piece. */
static const char *module_around(struct pv_ghc *ghc, pv_addr pc, const struct pv_symbol *before)
{
	struct pv_ghc_name first, second;
	struct pv_symbol after;
	if (!before->name || !pv_ghc_demangle(before->name, &first))
		return NULL;
	bool is_sure = covers(before, pc) || (pv_symbols_after(ghc->runtime.symbols, pc, &after) &&
					      pv_ghc_demangle(after.name, &second) &&
					      !strcmp(first.module, second.module));
	return is_sure ? pv_ghc_string(ghc, "%s", first.module) : NULL;
}

static void find_place(struct pv_ghc *ghc, pv_addr pc, struct pv_place *place)
{
	struct pv_symbol symbol;
	struct pv_source source;
	if (!pv_symbols_before(ghc->runtime.symbols, pc, &symbol))
		symbol = (struct pv_symbol){0};
	*place = (struct pv_place){.pc = pc, .symbol = symbol.name};
	place->in_runtime = in_runtime(ghc, pc, &symbol);
	bool has_dwarf = pv_symbols_source(ghc->runtime.symbols, pc, &source);
	pv_addr worker =
		has_dwarf && !source.line && covers(&symbol, pc) ? worker_of(ghc, &symbol) : 0;
	if (worker)
		pv_symbols_source(ghc->runtime.symbols, worker, &source);
	if (has_dwarf) {
		bool is_c = !pv_ghc_is_stg_code(ghc, pc);
		/* A procedure may have no name, or that of a function that this one was inlined
		 * into. */
		place->function = is_c ? source.function : name_from_line(ghc, pc);
		place->file = source.line ? source.file : NULL;
		place->line = source.line;
		place->last_line = source.last_line;
		if (!place->function && !is_c)
			place->function = name_from_dwarf(ghc, &source, true);
	}
	if (!place->function && covers(&symbol, pc))
		place->function = name_from_symbol(ghc, symbol.name);
	/* The user's own functions have lines here, so this number is one of GHC's. */
	if (has_dwarf && !source.line && place->function &&
	    isdigit((unsigned char)place->function[strlen(place->function) - 1]))
		place->function = NULL;
	if (!place->function && !has_dwarf)
		place->module = module_around(ghc, pc, &symbol);
	place->is_users = is_users(ghc, place, &source);
}

void pv_ghc_place(struct pv_ghc *ghc, pv_addr pc, struct pv_place *place)
{
	if (pv_map_recall(&ghc->places, pc, place, sizeof(*place)))
		return;
	find_place(ghc, pc, place);
	pv_ghc_remember(ghc, &ghc->places, pc, place, sizeof(*place));
}

static pv_addr find_procedure(struct pv_ghc *ghc, pv_addr pc)
{
	struct pv_source source;
	struct pv_symbol symbol;
	if (pv_symbols_source(ghc->runtime.symbols, pc, &source) && source.function_start)
		return source.function_start;
	if (pv_symbols_before(ghc->runtime.symbols, pc, &symbol) && covers(&symbol, pc))
		return symbol.address;
	return 0;
}

static pv_addr procedure_start(struct pv_ghc *ghc, pv_addr pc)
{
	pv_addr start;
	if (pv_map_recall(&ghc->procedures, pc, &start, sizeof(start)))
		return start;
	start = find_procedure(ghc, pc);
	pv_ghc_remember(ghc, &ghc->procedures, pc, &start, sizeof(start));
	return start;
}

bool pv_ghc_same_procedure(struct pv_ghc *ghc, pv_addr a, pv_addr b)
{
	pv_addr start = procedure_start(ghc, a);
	return start && start == procedure_start(ghc, b);
}

/*
 * A CAF with a numbered name is named after a binding that uses it. If DWARF, which knows every
 * binding of the source, has no name for it, then it was floated out of that one.
 */
static const char *name_by_user(struct pv_ghc *ghc, const char *symbol, bool has_dwarf,
				struct pv_place *place)
{
	struct pv_ghc_name name;
	struct pv_symbol user;
	if (!symbol || !pv_ghc_demangle(symbol, &name))
		return symbol;
	const char *code = pv_ghc_string(ghc, "%.*s_info", stem_length(symbol, &name), symbol);
	const char *function = name_from_symbol(ghc, code);
	if (!function)
		return symbol;
	if (!place->line && pv_symbols_find(ghc->runtime.symbols, code, &user))
		pv_ghc_place(ghc, user.address, place);
	return has_dwarf ? function : pv_ghc_string(ghc, "a CAF that %s uses", function);
}

const char *pv_ghc_caf_name(struct pv_ghc *ghc, pv_addr caf, struct pv_place *place)
{
	struct pv_symbols *symbols = ghc->runtime.symbols;
	const struct pv_ghc_info *code = pv_ghc_caf_info(ghc, caf);
	struct pv_source source;
	struct pv_symbol symbol;
	*place = (struct pv_place){0};
	if (code)
		pv_ghc_place(ghc, code->address, place);
	bool has_dwarf = code && pv_symbols_source(symbols, code->address, &source);
	const char *name = has_dwarf ? name_from_dwarf(ghc, &source, false) : NULL;
	if (!name && pv_symbols_before(symbols, caf, &symbol) && symbol.address == caf) {
		name = name_from_symbol(ghc, symbol.name);
		name = name ? name : name_by_user(ghc, symbol.name, has_dwarf, place);
	}
	/* Many CAFs share the runtime's code for unpacking a string. */
	if (!name && place->function && !pv_ghc_has_prefix(place->function, "stg_"))
		name = place->function;
	return name ? name : pv_ghc_string(ghc, "unnamed CAF at 0x%" PRIx64, caf);
}
