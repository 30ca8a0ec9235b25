#include "runtime/ocaml/units.h"

#include <ctype.h>
#include <string.h>

#include "symbols/sorted.h"

#define FIRST_SYMBOL "code_begin"
#define DUNE_PREFIX "Dune__exe__"
#define HAS_DEBUG 1
#define HAS_ALLOCATIONS 2
#define NAME_OFFSET_MASK 0x3fffffcU
#define HAS_LONG_POSITION 0x80000000U

static bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

const char *pv_ocaml_source_name(struct pv_ocaml *ocaml, const char *compiled)
{
	struct pv_text text = {0};
	const char *rest =
		compiled + (starts_with(compiled, DUNE_PREFIX) ? strlen(DUNE_PREFIX) : 0);
	for (; *rest && *rest != '.'; rest++) {
		bool is_joint = starts_with(rest, "__") && isupper((unsigned char)rest[2]);
		pv_text_append(&text, is_joint ? "." : rest, 1);
		rest += is_joint;
	}
	pv_ocaml_allocated(ocaml, !text.failed);
	const char *name = pv_ocaml_string(ocaml, "%s%s", text.data ? text.data : "", rest);
	pv_text_deinit(&text);
	return name;
}

const char *pv_ocaml_scope_name(struct pv_ocaml *ocaml, const struct pv_ocaml_unit *unit,
				const char *compiled)
{
	const char *name = pv_ocaml_source_name(ocaml, compiled);
	const char *dot = unit->name ? strrchr(unit->name, '.') : NULL;
	if (!dot || starts_with(name, unit->name) || !starts_with(name, dot + 1) ||
	    !strchr(".", name[strlen(dot + 1)]))
		return name;
	return pv_ocaml_string(ocaml, "%.*s.%s", (int)(dot - unit->name), unit->name, name);
}

/* Nothing in a program says which of its other units came from a library. */
static bool comes_with_compiler(const char *name)
{
	static const char *const families[] = {"Stdlib.", "Camlinternal", "Dynlink"};
	static const char *const modules[] = {
		"Stdlib",     "Std_exit", "Unix",  "UnixLabels", "Str",	      "Thread",
		"ThreadUnix", "Mutex",	  "Event", "Condition",	 "Semaphore", "Runtime_events"};
	for (size_t i = 0; i < PV_COUNT(families); i++)
		if (starts_with(name, families[i]))
			return true;
	for (size_t i = 0; i < PV_COUNT(modules); i++)
		if (!strcmp(name, modules[i]))
			return true;
	return false;
}

static bool note_unit(void *context, const struct pv_symbol *symbol)
{
	struct pv_ocaml *ocaml = context;
	size_t length = strlen(symbol->name), joint = strlen(ocaml->layout->separator);
	if (!starts_with(symbol->name, "caml") || length <= strlen("caml" FIRST_SYMBOL) + joint)
		return true;
	length -= strlen(FIRST_SYMBOL);
	if (strcmp(symbol->name + length, FIRST_SYMBOL) != 0 ||
	    !starts_with(symbol->name + length - joint, ocaml->layout->separator) ||
	    starts_with(symbol->name, "caml_system") || starts_with(symbol->name, "caml_hot"))
		return true;
	struct pv_ocaml_unit unit = {
		.code.start = symbol->address,
		.prefix = pv_ocaml_string(ocaml, "%.*s", (int)length, symbol->name)};
	const char *module = symbol->name + strlen("caml");
	if (*module != '_') {
		int size = (int)(length - joint - strlen("caml"));
		unit.name =
			pv_ocaml_source_name(ocaml, pv_ocaml_string(ocaml, "%.*s", size, module));
		unit.is_users = !comes_with_compiler(unit.name);
	}
	return pv_ocaml_allocated(ocaml, pv_vec_push(&ocaml->units, unit));
}

/* Each plugin has a unit of the linker's, all with the same names, so the image has to agree. */
static pv_addr part_of(struct pv_ocaml *ocaml, const struct pv_ocaml_unit *unit, const char *part)
{
	const struct pv_image *own = NULL, *other = NULL;
	pv_addr address =
		pv_ocaml_symbol(ocaml, pv_ocaml_string(ocaml, "%s%s", unit->prefix, part));
	pv_symbols_segment(ocaml->runtime.symbols, unit->code.start, &own);
	pv_symbols_segment(ocaml->runtime.symbols, address, &other);
	return own == other ? address : 0;
}

static int by_address(const void *left, const void *right)
{
	const pv_addr *a = left, *b = right;
	return PV_COMPARE(*a, *b);
}

void pv_ocaml_find_units(struct pv_ocaml *ocaml)
{
	size_t kept = 0;
	pv_symbols_each(ocaml->runtime.symbols, note_unit, ocaml);
	pv_vec_sort(&ocaml->units, by_address);
	pv_vec_each(unit, &ocaml->units) {
		unit->code.end = part_of(ocaml, unit, "code_end");
		unit->data.start = part_of(ocaml, unit, "data_begin");
		unit->data.end = part_of(ocaml, unit, "data_end");
		unit->frametable = part_of(ocaml, unit, "frametable");
		unit->roots = unit->name ? part_of(ocaml, unit, "gc_roots") : 0;
		if (unit->code.end < unit->code.start ||
		    (kept && ocaml->units.items[kept - 1].prefix == unit->prefix))
			continue;
		pv_ocaml_allocated(ocaml, pv_vec_push(&ocaml->data, unit->data));
		ocaml->units.items[kept++] = *unit;
	}
	ocaml->units.count = kept;
	pv_ocaml_sort_ranges(&ocaml->data);
}

void pv_ocaml_free_units(struct pv_ocaml *ocaml)
{
	pv_vec_each(unit, &ocaml->units)
		pv_vec_deinit(&unit->frames);
	pv_vec_deinit(&ocaml->units);
	pv_vec_deinit(&ocaml->data);
}

/* A number of that many bytes, or 0 past the end. */
static uint64_t number_at(const struct pv_section *table, uint64_t offset, size_t size)
{
	uint64_t number = 0;
	if (offset < table->size && size <= table->size - offset)
		memcpy(&number, table->bytes + offset, size);
	return number;
}

static uint64_t rounded_up(uint64_t offset, uint64_t unit)
{
	return (offset + unit - 1) / unit * unit;
}

/* Gives the offset of the next. */
static uint64_t read_frame(const struct pv_section *table, uint64_t at,
			   struct pv_ocaml_frame *frame)
{
	uint32_t flags = (uint32_t)number_at(table, at + 8, 2);
	*frame = (struct pv_ocaml_frame){.return_address = number_at(table, at, 8),
					 .size = flags & ~3U,
					 .live_count = (uint32_t)number_at(table, at + 10, 2),
					 .live = table->bytes + at + 12};
	at += 12 + 2 * (uint64_t)frame->live_count;
	if (flags & HAS_ALLOCATIONS && at < table->size) {
		frame->allocation_count = table->bytes[at];
		frame->allocations = table->bytes + at + 1;
		at += 1 + frame->allocation_count;
	}
	if (flags & HAS_DEBUG && at < table->size) {
		at = rounded_up(at, 4);
		frame->debug = table->bytes + at;
		at += 4 * (uint64_t)(frame->allocations ? frame->allocation_count : 1);
	}
	return rounded_up(at, 8);
}

/* Some linkers leave an address out of the file. Then only the loaded program has it. */
static void read_frames(struct pv_ocaml *ocaml, struct pv_ocaml_unit *unit)
{
	struct pv_symbols *symbols = ocaml->runtime.symbols;
	const struct pv_section *table = &unit->table;
	const struct pv_image *image = NULL;
	unit->is_read = true;
	pv_symbols_segment(symbols, unit->code.start, &image);
	if (!image || !pv_symbols_section(symbols, image, ".text", &unit->text) ||
	    !pv_symbols_section(symbols, image, ".data", &unit->table) || !table->bytes)
		return;
	uint64_t at = unit->frametable - table->address + 8, count = number_at(table, at - 8, 8);
	uint64_t bias =
		pv_symbols_initial_word(symbols, table->address + at) - number_at(table, at, 8);
	for (; count && at + 12 <= table->size; count--) {
		struct pv_ocaml_frame frame;
		uint64_t next = read_frame(table, at, &frame);
		frame.return_address = frame.return_address
					       ? frame.return_address + bias
					       : pv_ocaml_word(ocaml, table->address + at);
		unit->is_read &= frame.return_address != 0;
		if (next > table->size ||
		    !pv_ocaml_allocated(ocaml, pv_vec_push(&unit->frames, frame)))
			break;
		at = next;
	}
	unit->frames.count *= unit->is_read;
	pv_vec_sort(&unit->frames, by_address);
}

struct pv_ocaml_unit *pv_ocaml_unit_at(struct pv_ocaml *ocaml, pv_addr pc)
{
	size_t count = pv_vec_count_up_to(&ocaml->units, pc);
	struct pv_ocaml_unit *unit = count ? &ocaml->units.items[count - 1] : NULL;
	if (!unit || pc >= unit->code.end)
		return NULL;
	if (!unit->is_read)
		read_frames(ocaml, unit);
	return unit;
}

const struct pv_ocaml_frame *pv_ocaml_frame_at(struct pv_ocaml *ocaml, pv_addr return_address)
{
	const struct pv_ocaml_unit *unit = pv_ocaml_unit_at(ocaml, return_address - 1);
	size_t count = unit ? pv_vec_count_up_to(&unit->frames, return_address) : 0;
	const struct pv_ocaml_frame *frame = count ? &unit->frames.items[count - 1] : NULL;
	return frame && frame->return_address == return_address ? frame : NULL;
}

uint16_t pv_ocaml_live(const struct pv_ocaml_frame *frame, size_t index)
{
	uint16_t entry;
	memcpy(&entry, frame->live + index * sizeof(entry), sizeof(entry));
	return entry;
}

const uint8_t *pv_ocaml_debug_of(const struct pv_ocaml_frame *frame, size_t index)
{
	int32_t distance;
	if (!frame->debug || (frame->allocations && index >= frame->allocation_count))
		return NULL;
	const uint8_t *entry = frame->debug + index * sizeof(distance);
	memcpy(&distance, entry, sizeof(distance));
	return distance ? entry + distance : NULL;
}

static const char *text_at(const struct pv_section *table, uint64_t at)
{
	return at < table->size && memchr(table->bytes + at, 0, table->size - at)
		       ? (const char *)table->bytes + at
		       : NULL;
}

bool pv_ocaml_scope(const struct pv_ocaml *ocaml, const struct pv_ocaml_unit *unit,
		    const uint8_t *debug, struct pv_ocaml_scope *scope)
{
	const struct pv_section *table = &unit->table;
	uint64_t at = (uintptr_t)debug - (uintptr_t)table->bytes;
	if (!debug || at >= table->size)
		return false;
	uint32_t first = (uint32_t)number_at(table, at, 4);
	uint32_t second = (uint32_t)number_at(table, at + 4, 4);
	uint64_t names = at + (first & NAME_OFFSET_MASK);
	bool is_long = ocaml->layout->is_multicore && second & HAS_LONG_POSITION;
	*scope = (struct pv_ocaml_scope){
		.name = text_at(table, names + (is_long ? 12 : 4)),
		.file = text_at(table, names + (uint64_t)(int32_t)number_at(table, names, 4)),
		.line = second >> 12,
		.outer = first & 1 ? debug + 8 : NULL};
	if (ocaml->layout->is_multicore)
		scope->line = is_long ? (second & ~HAS_LONG_POSITION) >> 12 : second >> 19;
	return scope->name && scope->file;
}
