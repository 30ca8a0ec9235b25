/*
 * GHC gives a run of straight-line statements the line of the first. Its notes on the block list
 * them all, in order, mixed with those of whatever was inlined there.
 */
#include "symbols/sorted.h"
#include "symbols/unit.h"

#define TAG_SOURCE_NOTE 0x5b00
#define AT_FILE 0x2b00
#define AT_START_LINE 0x2b01
#define AT_START_COLUMN 0x2b02
#define AT_END_LINE 0x2b03

static uint32_t number(Dwarf_Die die, Dwarf_Half name)
{
	Dwarf_Attribute attribute;
	Dwarf_Unsigned value = 0;
	if (dwarf_attr(die, name, &attribute, NULL) != DW_DLV_OK)
		return 0;
	if (dwarf_formudata(attribute, &value, NULL) != DW_DLV_OK)
		value = 0;
	dwarf_dealloc_attribute(attribute);
	return (uint32_t)value;
}

struct reading {
	const char *file;
	uint32_t first_end;    /* where the first note ends, while that is all that we know */
	uint32_t next_binding; /* the first line of another that was inlined, further down */
};

static void read_note(Dwarf_Die note, struct reading *reading, struct pv_stretch *stretch)
{
	const char *file = pv_die_text(note, AT_FILE);
	uint32_t line = number(note, AT_START_LINE);
	if (!reading->file && file) {
		reading->file = file;
		stretch->first_line = stretch->last_line = line;
		reading->first_end = number(note, AT_END_LINE);
	} else if (file && !strcmp(file, reading->file) && line >= stretch->first_line &&
		   line <= reading->first_end) {
		reading->first_end = 0;
	}
	if (!file || strcmp(file, reading->file) != 0 || line <= stretch->last_line)
		return;
	if (number(note, AT_START_COLUMN) == 1)
		reading->next_binding = PV_MIN(reading->next_binding, line);
	if (line < reading->next_binding)
		stretch->last_line = line;
}

void pv_block_lines(const struct pv_unit *unit, Dwarf_Die block, struct pv_stretch *stretch)
{
	struct reading reading = {.next_binding = UINT32_MAX};
	Dwarf_Die note, next;
	for (int result = dwarf_child(block, &next, NULL); result == DW_DLV_OK;) {
		Dwarf_Half tag;
		note = next;
		bool is_note = dwarf_tag(note, &tag, NULL) == DW_DLV_OK && tag == TAG_SOURCE_NOTE;
		if (is_note)
			read_note(note, &reading, stretch);
		result = is_note ? dwarf_siblingof_b(unit->dwarf, note, true, &next, NULL)
				 : DW_DLV_NO_ENTRY;
		dwarf_dealloc_die(note);
	}
	stretch->last_line = PV_MAX(stretch->last_line, reading.first_end);
}

const struct pv_stretch *pv_unit_stretch(struct pv_unit *unit, pv_addr pc)
{
	size_t count = pv_vec_count_up_to(&unit->stretches, pc);
	const struct pv_stretch *stretch = count ? &unit->stretches.items[count - 1] : NULL;
	return stretch && pc < stretch->end ? stretch : NULL;
}
