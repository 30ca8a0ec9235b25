/* The labels in the C functions of a compilation unit. */
#include "symbols/unit.h"

static bool number_of(Dwarf_Die die, Dwarf_Half name, Dwarf_Unsigned *number)
{
	Dwarf_Attribute attribute;
	Dwarf_Signed constant;
	if (dwarf_attr(die, name, &attribute, NULL) != DW_DLV_OK)
		return false;
	bool found = dwarf_formudata(attribute, number, NULL) == DW_DLV_OK;
	if (!found && dwarf_formsdata(attribute, &constant, NULL) == DW_DLV_OK) {
		*number = (Dwarf_Unsigned)constant;
		found = true;
	}
	dwarf_dealloc_attribute(attribute);
	return found;
}

/* False if it has no code. Its file is known if the line table has any code from there. */
static bool read_label(struct pv_unit *unit, Dwarf_Die die, pv_addr bias, struct pv_label *label)
{
	Dwarf_Addr address;
	Dwarf_Unsigned file, line;
	*label = (struct pv_label){.name = pv_die_text(die, DW_AT_name)};
	if (!label->name || dwarf_lowpc(die, &address, NULL) != DW_DLV_OK || !address)
		return false;
	label->address = address + bias;
	if (!number_of(die, DW_AT_decl_file, &file) || !number_of(die, DW_AT_decl_line, &line))
		return true;
	pv_unit_row(unit, address);
	pv_vec_each(known, &unit->files) {
		if (known->number != file)
			continue;
		label->file = known->given;
		label->line = (unsigned)line;
	}
	return true;
}

bool pv_unit_each_label(struct pv_unit *unit, pv_addr bias, pv_label_visitor *visit, void *context)
{
	PV_VEC(Dwarf_Off) parents = {0};
	bool goes_on = pv_vec_push(&parents, unit->offset);
	while (goes_on && parents.count) {
		Dwarf_Die die, next;
		if (dwarf_offdie_b(unit->dwarf, parents.items[--parents.count], true, &die, NULL) !=
		    DW_DLV_OK)
			continue;
		int result = dwarf_child(die, &next, NULL);
		for (dwarf_dealloc_die(die); result == DW_DLV_OK; dwarf_dealloc_die(die)) {
			struct pv_label label;
			Dwarf_Half tag = 0;
			Dwarf_Off offset;
			die = next;
			dwarf_tag(die, &tag, NULL);
			if (tag == DW_TAG_label && read_label(unit, die, bias, &label))
				goes_on = visit(context, &label);
			else if ((tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block) &&
				 dwarf_dieoffset(die, &offset, NULL) == DW_DLV_OK)
				goes_on = pv_vec_push(&parents, offset);
			result = goes_on ? dwarf_siblingof_b(unit->dwarf, die, true, &next, NULL)
					 : DW_DLV_NO_ENTRY;
		}
	}
	pv_vec_deinit(&parents);
	return goes_on;
}
