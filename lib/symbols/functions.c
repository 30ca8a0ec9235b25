/* The functions of a compilation unit. */
#include "symbols/sorted.h"
#include "symbols/unit.h"

#define MAX_ORIGINS 4
#define LANGUAGE_HASKELL 0x18 /* which releases of libdwarf spell differently */

const char *pv_die_text(Dwarf_Die die, Dwarf_Half attribute)
{
	char *text;
	return dwarf_die_text(die, attribute, &text, NULL) == DW_DLV_OK ? text : NULL;
}

static Dwarf_Die die_at(const struct pv_unit *unit, Dwarf_Off offset)
{
	Dwarf_Die die;
	return dwarf_offdie_b(unit->dwarf, offset, true, &die, NULL) == DW_DLV_OK ? die : NULL;
}

/* The declaration, or the inline function, of which this is an instance. */
static Dwarf_Die origin_of(const struct pv_unit *unit, Dwarf_Die die)
{
	Dwarf_Attribute link;
	Dwarf_Off offset;
	if (dwarf_attr(die, DW_AT_abstract_origin, &link, NULL) != DW_DLV_OK &&
	    dwarf_attr(die, DW_AT_specification, &link, NULL) != DW_DLV_OK)
		return NULL;
	bool found = dwarf_global_formref(link, &offset, NULL) == DW_DLV_OK;
	dwarf_dealloc_attribute(link);
	return found ? die_at(unit, offset) : NULL;
}

static void read_names(const struct pv_unit *unit, Dwarf_Die die, struct pv_function *function)
{
	Dwarf_Die at = die;
	for (int hops = 0; at; hops++) {
		function->name = pv_die_text(at, DW_AT_name);
		if (!function->linkage_name)
			function->linkage_name = pv_die_text(at, DW_AT_linkage_name);
		if (!function->linkage_name)
			function->linkage_name = pv_die_text(at, DW_AT_MIPS_linkage_name);
		Dwarf_Die next = function->name || hops == MAX_ORIGINS ? NULL : origin_of(unit, at);
		if (at != die)
			dwarf_dealloc_die(at);
		at = next;
	}
}

/* A DIE whose children have yet to be seen. */
struct pending {
	Dwarf_Off offset;
	size_t function;	 /* the index, plus one, of the function that it lies in */
	struct pv_stretch lines; /* which a block with no notes of its own inherits */
};

struct walk {
	struct pv_unit *unit;
	PV_VEC(struct pending) pending;
	pv_code_range_vec ranges;
	bool is_haskell;
};

static size_t add_function(struct walk *walk, Dwarf_Die die)
{
	struct pv_unit *unit = walk->unit;
	Dwarf_Addr start;
	/* GHC's first block may be empty, and then only the lexical blocks have any code. */
	if (!walk->ranges.count &&
	    (dwarf_lowpc(die, &start, NULL) != DW_DLV_OK || !start ||
	     !pv_vec_push(&walk->ranges, (struct pv_code_range){start, start})))
		return 0;
	/* From 9.2 GHC starts a procedure a byte early, for debuggers that step back from a return.
	 */
	if (walk->is_haskell && walk->ranges.items[0].start % 8 == 7)
		walk->ranges.items[0].start++;
	struct pv_function function = {.entry = walk->ranges.items[0].start};
	read_names(unit, die, &function);
	pv_vec_each(range, &walk->ranges) {
		function.start = range->start;
		function.end = range->end;
		if (!pv_vec_push(&unit->functions, function))
			return 0;
	}
	return walk->ranges.count == 1 ? unit->functions.count : 0;
}

/* GHC 9.0 ends a subprogram with its first block. The rest are lexical blocks beyond that end. */
static void add_block(struct walk *walk, struct pv_function *function)
{
	pv_vec_each(range, &walk->ranges)
		function->end = PV_MAX(function->end, range->end);
}

static void add_stretch(struct walk *walk, Dwarf_Die block, struct pv_stretch *stretch)
{
	pv_block_lines(walk->unit, block, stretch);
	walk->unit->has_notes |= stretch->first_line != 0;
	if (!walk->ranges.count || stretch->last_line == stretch->first_line)
		return;
	stretch->start = walk->ranges.items[0].start;
	stretch->end = walk->ranges.items[0].end;
	(void)pv_vec_push(&walk->unit->stretches, *stretch);
}

static void visit(struct walk *walk, Dwarf_Die die, struct pending parent)
{
	size_t function = parent.function;
	struct pv_unit *unit = walk->unit;
	Dwarf_Half tag;
	Dwarf_Off offset;
	if (dwarf_tag(die, &tag, NULL) != DW_DLV_OK ||
	    dwarf_dieoffset(die, &offset, NULL) != DW_DLV_OK ||
	    (tag != DW_TAG_subprogram && tag != DW_TAG_lexical_block && tag != DW_TAG_namespace))
		return;
	walk->ranges.count = 0;
	pv_dwarf_die_ranges(unit->dwarf, die, unit->base, &walk->ranges);
	if (tag == DW_TAG_subprogram)
		function = add_function(walk, die);
	else if (function)
		add_block(walk, &unit->functions.items[function - 1]);
	if (tag == DW_TAG_lexical_block)
		add_stretch(walk, die, &parent.lines);
	(void)pv_vec_push(&walk->pending, (struct pending){offset, function, parent.lines});
}

static void visit_children(struct walk *walk, struct pending parent)
{
	Dwarf_Die die = die_at(walk->unit, parent.offset), next;
	if (!die)
		return;
	int result = dwarf_child(die, &next, NULL);
	dwarf_dealloc_die(die);
	while (result == DW_DLV_OK) {
		die = next;
		visit(walk, die, parent);
		result = dwarf_siblingof_b(walk->unit->dwarf, die, true, &next, NULL);
		dwarf_dealloc_die(die);
	}
}

/* Functions and stretches both begin with their start. */
static int compare_starts(const void *left, const void *right)
{
	const pv_addr *a = left, *b = right;
	return PV_COMPARE(*a, *b);
}

static void drop_empty(struct pv_unit *unit)
{
	size_t kept = 0;
	pv_vec_each(function, &unit->functions)
		if (function->end > function->start)
			unit->functions.items[kept++] = *function;
	unit->functions.count = kept;
}

static bool is_haskell(const struct pv_unit *unit)
{
	Dwarf_Die die = die_at(unit, unit->offset);
	Dwarf_Unsigned language;
	if (!die)
		return false;
	bool is = dwarf_srclang(die, &language, NULL) == DW_DLV_OK && language == LANGUAGE_HASKELL;
	dwarf_dealloc_die(die);
	return is;
}

void pv_unit_read_functions(struct pv_unit *unit)
{
	if (unit->functions_read)
		return;
	struct walk walk = {.unit = unit, .is_haskell = is_haskell(unit)};
	visit_children(&walk, (struct pending){.offset = unit->offset});
	while (walk.pending.count)
		visit_children(&walk, walk.pending.items[--walk.pending.count]);
	pv_vec_deinit(&walk.pending);
	pv_vec_deinit(&walk.ranges);
	drop_empty(unit);
	pv_vec_sort(&unit->functions, compare_starts);
	pv_vec_sort(&unit->stretches, compare_starts);
	unit->functions_read = true;
}

const struct pv_function *pv_unit_function(struct pv_unit *unit, pv_addr pc)
{
	pv_unit_read_functions(unit);
	size_t count = pv_vec_count_up_to(&unit->functions, pc);
	const struct pv_function *function = count ? &unit->functions.items[count - 1] : NULL;
	return function && pc < function->end ? function : NULL;
}
