#include "symbols/debug_info.h"

#include "symbols/sorted.h"
#include "symbols/unit.h"

struct coverage {
	pv_addr start, end;
	pv_addr reach; /* the highest end of this one and all before it, since they may overlap */
	size_t unit;
};

struct pv_debug_info {
	Dwarf_Debug dwarf;
	PV_VEC(struct pv_unit) units; /* in order of offset */
	PV_VEC(struct coverage) coverage;
};

static void add_unit(struct pv_debug_info *info, Dwarf_Die die)
{
	struct pv_unit unit = {.dwarf = info->dwarf,
			       .name = pv_die_text(die, DW_AT_name),
			       .directory = pv_die_text(die, DW_AT_comp_dir)};
	Dwarf_Addr base;
	if (dwarf_lowpc(die, &base, NULL) == DW_DLV_OK)
		unit.base = base;
	if (dwarf_dieoffset(die, &unit.offset, NULL) != DW_DLV_OK ||
	    !pv_vec_push(&info->units, unit))
		return;
	pv_code_range_vec ranges = {0};
	pv_dwarf_die_ranges(info->dwarf, die, unit.base, &ranges);
	pv_vec_each(range, &ranges)
		(void)pv_vec_push(&info->coverage, (struct coverage){range->start, range->end, 0,
								     info->units.count - 1});
	pv_vec_deinit(&ranges);
}

static void read_units(struct pv_debug_info *info)
{
	Dwarf_Unsigned length, type_offset, next;
	Dwarf_Half version, address_size, offset_size, extension_size, type;
	Dwarf_Off abbreviations;
	Dwarf_Sig8 signature;
	while (dwarf_next_cu_header_d(info->dwarf, true, &length, &version, &abbreviations,
				      &address_size, &offset_size, &extension_size, &signature,
				      &type_offset, &next, &type, NULL) == DW_DLV_OK) {
		Dwarf_Die die;
		if (dwarf_siblingof_b(info->dwarf, NULL, true, &die, NULL) != DW_DLV_OK)
			continue;
		add_unit(info, die);
		dwarf_dealloc_die(die);
	}
}

static int compare_offset(const void *offset, const void *unit)
{
	return PV_COMPARE(*(const Dwarf_Off *)offset, ((const struct pv_unit *)unit)->offset);
}

/* With -split-sections a unit's own bounds may be those of discarded code, but these are right. */
static void read_aranges(struct pv_debug_info *info)
{
	Dwarf_Arange *list;
	Dwarf_Signed count;
	if (!info->units.count || dwarf_get_aranges(info->dwarf, &list, &count, NULL) != DW_DLV_OK)
		return;
	for (Dwarf_Signed i = 0; i < count; i++) {
		Dwarf_Unsigned segment, segment_size, length;
		Dwarf_Addr start;
		Dwarf_Off offset;
		const struct pv_unit *unit = NULL;
		if (dwarf_get_arange_info_b(list[i], &segment, &segment_size, &start, &length,
					    &offset, NULL) == DW_DLV_OK &&
		    start && length)
			unit = bsearch(&offset, info->units.items, info->units.count, sizeof(*unit),
				       compare_offset);
		/* GHC may start a range a byte early, and does not lengthen it. */
		if (unit)
			(void)pv_vec_push(&info->coverage,
					  (struct coverage){start,
							    start + length + (start % 8 == 7), 0,
							    (size_t)(unit - info->units.items)});
		dwarf_dealloc(info->dwarf, list[i], DW_DLA_ARANGE);
	}
	dwarf_dealloc(info->dwarf, list, DW_DLA_LIST);
}

static int compare_coverage(const void *left, const void *right)
{
	const struct coverage *a = left, *b = right;
	return PV_COMPARE(a->start, b->start);
}

struct pv_debug_info *pv_debug_info_create(const struct pv_elf *file)
{
	Dwarf_Debug dwarf = pv_elf_has_dwarf(file) ? pv_dwarf_open(file->fd) : NULL;
	struct pv_debug_info *info = dwarf ? calloc(1, sizeof(*info)) : NULL;
	if (!info) {
		pv_dwarf_close(dwarf);
		return NULL;
	}
	info->dwarf = dwarf;
	read_units(info);
	read_aranges(info);
	pv_vec_sort(&info->coverage, compare_coverage);
	pv_addr reach = 0;
	pv_vec_each(range, &info->coverage)
		range->reach = reach = PV_MAX(reach, range->end);
	return info;
}

void pv_debug_info_destroy(struct pv_debug_info *info)
{
	if (!info)
		return;
	pv_vec_each(unit, &info->units) {
		pv_vec_each(file, &unit->files)
			free(file->path);
		pv_vec_deinit(&unit->files);
		pv_vec_deinit(&unit->rows);
		pv_vec_deinit(&unit->stretches);
		pv_vec_deinit(&unit->functions);
	}
	pv_vec_deinit(&info->units);
	pv_vec_deinit(&info->coverage);
	pv_dwarf_close(info->dwarf);
	free(info);
}

/* Of the units that claim `pc`, one that has a function there is the most believable. */
static struct pv_unit *unit_at(struct pv_debug_info *info, pv_addr pc)
{
	struct pv_unit *found = NULL;
	size_t i = pv_vec_count_up_to(&info->coverage, pc);
	while (i-- && pc < info->coverage.items[i].reach) {
		if (pc >= info->coverage.items[i].end)
			continue;
		struct pv_unit *unit = &info->units.items[info->coverage.items[i].unit];
		if (pv_unit_function(unit, pc))
			return unit;
		if (!found)
			found = unit;
	}
	return found;
}

bool pv_debug_info_source(struct pv_debug_info *info, pv_addr pc, struct pv_source *source)
{
	struct pv_unit *unit = unit_at(info, pc);
	if (!unit)
		return false;
	source->unit = unit->name;
	source->directory = unit->directory;
	const struct pv_function *function = pv_unit_function(unit, pc);
	source->has_ranges = unit->has_notes;
	if (function) {
		source->function = function->name;
		source->linkage_name = function->linkage_name;
		source->function_start = function->entry;
		source->function_end = function->end;
	}
	const struct pv_line_row *row = pv_unit_row(unit, pc);
	/* A unit in assembly language has lines and no functions. */
	if (row && (function ? row->address >= function->start : !unit->functions.count)) {
		source->file = unit->files.items[row->file].given;
		source->line = row->line;
		const struct pv_stretch *stretch = pv_unit_stretch(unit, pc);
		if (stretch && stretch->first_line == row->line)
			source->last_line = stretch->last_line;
	}
	return true;
}

void pv_debug_info_neighbours(struct pv_debug_info *info, pv_addr pc, pv_addr bias,
			      pv_addr entries[2])
{
	struct pv_source here = {0};
	unsigned below = 0, above = UINT32_MAX;
	if (!pv_debug_info_source(info, pc, &here) || !here.line)
		return;
	pv_vec_each(function, &unit_at(info, pc)->functions) {
		struct pv_source there = {0};
		if (!pv_debug_info_source(info, function->entry, &there) || there.file != here.file)
			continue;
		if (there.line <= here.line && there.line > below) {
			below = there.line;
			entries[0] = function->entry + bias;
		}
		if (there.line >= here.line && there.line < above) {
			above = there.line;
			entries[1] = function->entry + bias;
		}
	}
}

void pv_debug_info_each_function(struct pv_debug_info *info, pv_addr bias,
				 pv_function_visitor *visit, void *context)
{
	pv_vec_each(unit, &info->units) {
		pv_unit_read_functions(unit);
		pv_vec_each(function, &unit->functions) {
			struct pv_source source = {.function = function->name,
						   .linkage_name = function->linkage_name,
						   .function_start = function->entry + bias,
						   .unit = unit->name};
			if (function->start && function->start == function->entry &&
			    !visit(context, &source))
				return;
		}
	}
}

void pv_debug_info_each_label(struct pv_debug_info *info, pv_addr pc, pv_addr bias,
			      pv_label_visitor *visit, void *context)
{
	const struct pv_unit *only = pc ? unit_at(info, pc) : NULL;
	pv_vec_each(unit, &info->units)
		if ((!pc || unit == only) && !pv_unit_each_label(unit, bias, visit, context))
			return;
}

struct pv_error *pv_debug_info_line(struct pv_debug_info *info, const char *file, unsigned line,
				    pv_addr bias, pv_addr_vec *addresses)
{
	pv_vec_each(unit, &info->units)
		PV_TRY(pv_unit_line(unit, file, line, bias, addresses));
	return NULL;
}
