#include "runtime/ocaml/place.h"

#include <ctype.h>
#include <string.h>

#include "symbols/sorted.h"

#define ANONYMOUS "(fun)"

/* The symbol of the function that has `pc`. One that a stripped file has lost has no name. */
static bool covering(struct pv_ocaml *ocaml, pv_addr pc, struct pv_symbol *symbol)
{
	struct pv_symbols *symbols = ocaml->runtime.symbols;
	struct pv_symbol described;
	bool found = pv_symbols_before(symbols, pc, symbol);
	if (found && pc - symbol->address < symbol->size)
		return true;
	if (!pv_symbols_function(symbols, pc, &described))
		return false;
	*symbol = described;
	return true;
}

/* camlMain__go_123 is go, and $2b stands for a plus sign. */
static const char *stem_of(struct pv_ocaml *ocaml, const char *symbol)
{
	struct pv_text text = {0};
	const char *end = symbol + strlen(symbol);
	while (end > symbol && isdigit((unsigned char)end[-1]))
		end--;
	end = *end && end > symbol && end[-1] == '_' ? end - 1 : symbol + strlen(symbol);
	for (const char *at = symbol; at < end; at++) {
		char letter = *at;
		if (letter == '$' && isxdigit((unsigned char)at[1]) &&
		    isxdigit((unsigned char)at[2])) {
			letter = (char)strtol((char[]){at[1], at[2], 0}, NULL, 16);
			at += 2;
		}
		pv_text_append(&text, &letter, 1);
	}
	const char *stem = pv_ocaml_string(ocaml, "%s", text.data ? text.data : "");
	pv_text_deinit(&text);
	if (*stem && !isalpha((unsigned char)*stem) && *stem != '_')
		return pv_ocaml_string(ocaml, "(%s)", stem);
	return strcmp(stem, "fun") ? stem : ANONYMOUS;
}

static bool ends_with(const char *text, const char *end)
{
	return strlen(text) >= strlen(end) && !strcmp(text + strlen(text) - strlen(end), end);
}

/* The scope of the unit's own text that a call or an allocation is in. */
static bool outermost_scope(struct pv_ocaml *ocaml, const struct pv_ocaml_unit *unit,
			    const struct pv_ocaml_frame *frame, struct pv_ocaml_scope *scope)
{
	bool found = false;
	*scope = (struct pv_ocaml_scope){.outer = pv_ocaml_debug_of(frame, 0)};
	while (scope->outer && (found = pv_ocaml_scope(ocaml, unit, scope->outer, scope)))
		continue;
	return found;
}

/* The shortest scope in the function's code that agrees with its symbol. */
static const char *scope_of(struct pv_ocaml *ocaml, struct pv_ocaml_function *function,
			    const char *stem)
{
	const struct pv_ocaml_unit *unit = function->unit;
	const char *best = NULL;
	for (size_t i = pv_vec_count_up_to(&unit->frames, function->code.start);
	     i < unit->frames.count && unit->frames.items[i].return_address <= function->code.end;
	     i++) {
		struct pv_ocaml_scope scope;
		if (!outermost_scope(ocaml, unit, &unit->frames.items[i], &scope))
			continue;
		function->line = function->line ? PV_MIN(function->line, scope.line) : scope.line;
		if ((!stem || ends_with(scope.name, stem) || !strcmp(stem, ANONYMOUS)) &&
		    (!best || strlen(scope.name) < strlen(best)))
			best = scope.name;
	}
	return best ? pv_ocaml_scope_name(ocaml, unit, best) : NULL;
}

/* Whether another of the unit's symbols differs from the function's only by its number. */
static bool has_namesake(struct pv_ocaml *ocaml, const struct pv_ocaml_function *function)
{
	const char *stamp = strrchr(function->symbol, '_');
	size_t length = stamp ? (size_t)(stamp - function->symbol) + 1 : 0;
	struct pv_symbol other;
	for (pv_addr pc = function->unit->code.end;
	     length && pv_symbols_before(ocaml->runtime.symbols, pc - 1, &other) &&
	     other.address >= function->unit->code.start;
	     pc = other.address)
		if (other.address != function->code.start &&
		    !strncmp(other.name, function->symbol, length) &&
		    isdigit((unsigned char)other.name[length]))
			return true;
	return false;
}

static void name_function(struct pv_ocaml *ocaml, struct pv_ocaml_function *function)
{
	const struct pv_ocaml_unit *unit = function->unit;
	const char *symbol = function->symbol;
	size_t skipped = strlen(unit->prefix);
	if (!unit->name || (symbol && strncmp(symbol, unit->prefix, skipped) != 0)) {
		function->name = symbol;
		return;
	}
	const char *stem = symbol ? stem_of(ocaml, symbol + skipped) : NULL;
	if (symbol && !strcmp(symbol + skipped, "entry")) {
		function->name = unit->name;
		return;
	}
	function->name = scope_of(ocaml, function, stem);
	function->is_anonymous = stem && !strcmp(stem, ANONYMOUS);
	if (!function->name && stem) {
		function->bare_name = function->is_anonymous ? NULL : stem;
		function->name = pv_ocaml_string(ocaml, "%s.%s", unit->name, stem);
	}
	if (function->bare_name && has_namesake(ocaml, function))
		function->name = pv_ocaml_string(ocaml, "%s.%s", unit->name, symbol + skipped);
	/* A lazy value or a partial application may have the scope of the code around it. */
	if (function->is_anonymous && !ends_with(function->name, ")"))
		function->name = pv_ocaml_string(ocaml, "%s." ANONYMOUS, function->name);
}

struct pv_ocaml_function *pv_ocaml_function_at(struct pv_ocaml *ocaml, pv_addr pc)
{
	struct pv_ocaml_unit *unit = pv_ocaml_unit_at(ocaml, pc);
	struct pv_symbol symbol;
	if (!unit || !covering(ocaml, pc, &symbol))
		return NULL;
	struct pv_ocaml_function *function = pv_map_get(&ocaml->functions, symbol.address);
	if (function)
		return function;
	function = calloc(1, sizeof(*function));
	if (!pv_ocaml_allocated(
		    ocaml, function && pv_map_put(&ocaml->functions, symbol.address, function))) {
		free(function);
		return NULL;
	}
	*function =
		(struct pv_ocaml_function){.code = {symbol.address, symbol.address + symbol.size},
					   .unit = unit,
					   .symbol = symbol.name};
	name_function(ocaml, function);
	return function;
}

void pv_ocaml_function_free(void *function)
{
	pv_vec_deinit(&((struct pv_ocaml_function *)function)->makings);
	free(function);
}

const uint8_t *pv_ocaml_debug_at(struct pv_ocaml *ocaml, pv_addr pc, bool is_return)
{
	if (is_return) {
		const struct pv_ocaml_frame *frame = pv_ocaml_frame_at(ocaml, pc);
		return frame ? pv_ocaml_debug_of(frame, PV_MAX(frame->allocation_count, 1) - 1)
			     : NULL;
	}
	const struct pv_ocaml_making *making = pv_ocaml_making_at(ocaml, pc);
	return making && making->pc == pc ? pv_ocaml_debug_of(making->frame, making->index) : NULL;
}

bool pv_ocaml_in_plt(struct pv_ocaml *ocaml, pv_addr pc)
{
	static const char *const names[] = {".plt", ".plt.got", ".plt.sec"};
	const struct pv_image *image = NULL;
	struct pv_section section;
	pv_symbols_segment(ocaml->runtime.symbols, pc, &image);
	for (size_t i = 0; image && i < PV_COUNT(names); i++)
		if (pv_symbols_section(ocaml->runtime.symbols, image, names[i], &section) &&
		    pc - section.address < section.size)
			return true;
	return false;
}

static void place_in_c(struct pv_ocaml *ocaml, pv_addr pc, struct pv_place *place)
{
	struct pv_symbols *symbols = ocaml->runtime.symbols;
	const struct pv_image *image = NULL;
	struct pv_symbol symbol;
	struct pv_source source;
	if (pv_ocaml_in_plt(ocaml, pc)) {
		*place = (struct pv_place){.function = "(PLT)", .in_runtime = true};
		return;
	}
	if (pv_symbols_before(symbols, pc, &symbol)) {
		place->symbol = symbol.name;
		place->function = pc - symbol.address < symbol.size ? symbol.name : NULL;
	}
	if (pv_symbols_source(symbols, pc, &source)) {
		place->function = place->function ? place->function : source.function;
		place->file = source.file;
		place->line = source.line;
	}
	pv_symbols_segment(symbols, pc, &image);
	if (image && !place->function) {
		const char *slash = strrchr(image->name, '/');
		place->module = slash ? slash + 1 : image->name;
	}
	/* The stubs of the compiler's own libraries count as the runtime. */
	const char *name = place->function ? place->function : "";
	place->in_runtime = !image || !image->is_program || !pv_ocaml_in(ocaml->code.stubs, pc) ||
			    !strncmp(name, "unix_", 5) || !strncmp(name, "caml_unix_", 10) ||
			    !strncmp(name, "caml_thread_", 12) || !strncmp(name, "re_", 3);
}

/*
 * Where the compiler made up a call or an allocation, DWARF has the line of the code before it. The
 * line that it stands for may be any up to that of the next one.
 */
static unsigned last_line_at(struct pv_ocaml *ocaml, const struct pv_ocaml_function *function,
			     pv_addr pc, unsigned line)
{
	const struct pv_ocaml_unit *unit = function->unit;
	const struct pv_ocaml_frame *frame = pv_ocaml_frame_at(ocaml, pc + 1);
	struct pv_ocaml_scope scope;
	unsigned next = 0;
	if (!frame || pv_ocaml_debug_of(frame, 0))
		return 0;
	while (++frame < unit->frames.items + unit->frames.count &&
	       frame->return_address <= function->code.end)
		if (outermost_scope(ocaml, unit, frame, &scope) && scope.line > line)
			next = next ? PV_MIN(next, scope.line) : scope.line;
	return next;
}

/* By symbols and DWARF, which know nothing of inlining. */
static void plain_place(struct pv_ocaml *ocaml, pv_addr pc, struct pv_place *place)
{
	struct pv_source source;
	if (pv_map_recall(&ocaml->places, pc, place, sizeof(*place)))
		return;
	const struct pv_ocaml_function *function = pv_ocaml_function_at(ocaml, pc);
	*place = (struct pv_place){0};
	if (function) {
		place->function = function->name;
		place->symbol = function->symbol;
		place->module = function->name ? NULL : function->unit->name;
		place->in_runtime = !function->unit->name;
		place->is_users = function->unit->is_users;
	} else {
		place_in_c(ocaml, pc, place);
	}
	if (function && pv_symbols_source(ocaml->runtime.symbols, pc, &source)) {
		place->file = source.file;
		place->line = source.line;
		place->last_line = last_line_at(ocaml, function, pc, source.line);
	}
	pv_ocaml_allocated(ocaml, pv_map_remember(&ocaml->places, pc, place, sizeof(*place)));
}

struct noted {
	const char *function;
	bool is_users;
};

/* Code that was inlined is its author's, whichever unit it lies in. */
static struct noted read_name(struct pv_ocaml *ocaml, const char *name,
			      const struct pv_ocaml_unit *host)
{
	struct noted noted;
	if (pv_map_recall(&ocaml->scopes, (uintptr_t)name, &noted, sizeof(noted)))
		return noted;
	noted = (struct noted){pv_ocaml_scope_name(ocaml, host, name), host->is_users};
	size_t longest = 0;
	pv_vec_each(unit, &ocaml->units) {
		size_t length = unit->name ? strlen(unit->name) : 0;
		if (length > longest && !strncmp(noted.function, unit->name, length) &&
		    (!noted.function[length] || noted.function[length] == '.')) {
			longest = length;
			noted.is_users = unit->is_users;
		}
	}
	noted.is_users &= strncmp(noted.function, "Stdlib.", strlen("Stdlib.")) != 0;
	pv_ocaml_allocated(ocaml,
			   pv_map_remember(&ocaml->scopes, (uintptr_t)name, &noted, sizeof(noted)));
	return noted;
}

/* The making of a closure is marked with the scope of its code, and not with that of its maker. */
static const char *maker_of(struct pv_ocaml *ocaml, const char *scope, const char *function,
			    bool is_inlined, const struct pv_ocaml_unit *unit)
{
	const char *last = ends_with(scope, ")") ? strrchr(scope, '(') : strrchr(scope, '.');
	last -= last && last > scope && *last == '(';
	if (!last || !function)
		return scope;
	const char *around = pv_ocaml_string(ocaml, "%.*s", (int)(last - scope), scope);
	const char *outer = strrchr(around, '.');
	if (function == unit->name)
		return ends_with(scope, ANONYMOUS) || (outer && !isupper((unsigned char)outer[1]))
			       ? around
			       : scope;
	/* A partial application does have the scope of its maker. */
	return is_inlined || strncmp(function, scope, strlen(scope)) != 0 ? around : function;
}

const uint8_t *pv_ocaml_place_of(struct pv_ocaml *ocaml, pv_addr pc, bool is_return,
				 const uint8_t *debug, struct pv_place *place)
{
	struct pv_ocaml_scope scope;
	plain_place(ocaml, pc - is_return, place);
	place->pc = pc;
	const struct pv_ocaml_unit *unit = debug ? pv_ocaml_unit_at(ocaml, pc - is_return) : NULL;
	if (!unit || !pv_ocaml_scope(ocaml, unit, debug, &scope))
		return NULL;
	place->file = scope.file;
	place->line = scope.line;
	if (isupper((unsigned char)*scope.name)) {
		struct noted noted = read_name(ocaml, scope.name, unit);
		bool is_closure = pv_ocaml_makes_closure(ocaml, pc - is_return, debug);
		place->function = is_closure ? maker_of(ocaml, noted.function, place->function,
							scope.outer, unit)
					     : noted.function;
		place->module = NULL;
		place->is_users = noted.is_users;
	}
	return scope.outer;
}

void pv_ocaml_place(struct pv_runtime *runtime, pv_addr pc, struct pv_place *place)
{
	struct pv_ocaml *ocaml = pv_ocaml_enter(runtime);
	pv_ocaml_place_of(ocaml, pc, false, pv_ocaml_debug_at(ocaml, pc, false), place);
}
