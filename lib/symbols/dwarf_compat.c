#include "symbols/dwarf_compat.h"

/* With no handler, libdwarf prints or aborts. It frees these errors when it is closed. */
static void ignore_error(Dwarf_Error error, Dwarf_Ptr context)
{
}

Dwarf_Debug pv_dwarf_open(int fd)
{
	Dwarf_Debug dwarf = NULL;
	Dwarf_Error error = NULL;
#ifdef HAVE_DWARF_INIT_ACCESS
	int result = dwarf_init_b(fd, DW_DLC_READ, DW_GROUPNUMBER_ANY, ignore_error, NULL, &dwarf,
				  &error);
#else
	int result = dwarf_init_b(fd, DW_GROUPNUMBER_ANY, ignore_error, NULL, &dwarf, &error);
#endif
	if (result == DW_DLV_ERROR)
		dwarf_dealloc_error(dwarf, error);
	return result == DW_DLV_OK ? dwarf : NULL;
}

void pv_dwarf_close(Dwarf_Debug dwarf)
{
	if (!dwarf)
		return;
#ifdef HAVE_DWARF_FINISH_ERROR
	dwarf_finish(dwarf, NULL);
#else
	dwarf_finish(dwarf);
#endif
}

/* The linker leaves the address 0 for code that it has discarded. */
static void add_range(pv_code_range_vec *ranges, pv_addr start, pv_addr end)
{
	if (start && start < end)
		(void)pv_vec_push(ranges, (struct pv_code_range){start, end});
}

static void add_dwarf4_ranges(Dwarf_Debug dwarf, Dwarf_Die die, Dwarf_Off offset, pv_addr base,
			      pv_code_range_vec *ranges)
{
	Dwarf_Ranges *list;
	Dwarf_Signed count;
	Dwarf_Unsigned size;
	if (dwarf_get_ranges_b(dwarf, offset, die, &offset, &list, &count, &size, NULL) !=
	    DW_DLV_OK)
		return;
	for (Dwarf_Signed i = 0; i < count; i++) {
		if (list[i].dwr_type == DW_RANGES_ADDRESS_SELECTION)
			base = list[i].dwr_addr2;
		else if (list[i].dwr_type == DW_RANGES_ENTRY)
			add_range(ranges, base + list[i].dwr_addr1, base + list[i].dwr_addr2);
	}
#ifdef HAVE_DWARF_DEALLOC_RANGES
	dwarf_dealloc_ranges(dwarf, list, count);
#else
	dwarf_ranges_dealloc(dwarf, list, count);
#endif
}

static void add_dwarf5_ranges(Dwarf_Attribute attribute, Dwarf_Half form, Dwarf_Unsigned value,
			      pv_code_range_vec *ranges)
{
	Dwarf_Rnglists_Head head;
	Dwarf_Unsigned count, offset;
	if (dwarf_rnglists_get_rle_head(attribute, form, value, &head, &count, &offset, NULL) !=
	    DW_DLV_OK)
		return;
	for (Dwarf_Unsigned i = 0; i < count; i++) {
		unsigned length, kind;
		Dwarf_Unsigned raw_start, raw_end, start, end;
		Dwarf_Bool unavailable = false;
		if (dwarf_get_rnglists_entry_fields_a(head, i, &length, &kind, &raw_start, &raw_end,
						      &unavailable, &start, &end,
						      NULL) == DW_DLV_OK &&
		    !unavailable && kind != DW_RLE_end_of_list && kind != DW_RLE_base_address &&
		    kind != DW_RLE_base_addressx)
			add_range(ranges, start, end);
	}
	dwarf_dealloc_rnglists_head(head);
}

static void add_range_list(Dwarf_Debug dwarf, Dwarf_Die die, Dwarf_Attribute attribute,
			   pv_addr base, pv_code_range_vec *ranges)
{
	Dwarf_Half version, offset_size, form;
	Dwarf_Unsigned value;
	if (dwarf_get_version_of_die(die, &version, &offset_size) != DW_DLV_OK ||
	    dwarf_whatform(attribute, &form, NULL) != DW_DLV_OK)
		return;
	if ((form == DW_FORM_sec_offset ? dwarf_global_formref(attribute, &value, NULL)
					: dwarf_formudata(attribute, &value, NULL)) != DW_DLV_OK)
		return;
	if (version < 5)
		add_dwarf4_ranges(dwarf, die, value, base, ranges);
	else
		add_dwarf5_ranges(attribute, form, value, ranges);
}

void pv_dwarf_die_ranges(Dwarf_Debug dwarf, Dwarf_Die die, pv_addr base, pv_code_range_vec *ranges)
{
	Dwarf_Addr low, high;
	Dwarf_Half form;
	enum Dwarf_Form_Class class;
	Dwarf_Attribute list;
	if (dwarf_lowpc(die, &low, NULL) == DW_DLV_OK &&
	    dwarf_highpc_b(die, &high, &form, &class, NULL) == DW_DLV_OK) {
		add_range(ranges, low, class == DW_FORM_CLASS_CONSTANT ? low + high : high);
	} else if (dwarf_attr(die, DW_AT_ranges, &list, NULL) == DW_DLV_OK) {
		add_range_list(dwarf, die, list, base, ranges);
		dwarf_dealloc_attribute(list);
	}
}

void pv_dwarf_free_frames(Dwarf_Debug dwarf, Dwarf_Cie *cies, Dwarf_Signed cie_count,
			  Dwarf_Fde *fdes, Dwarf_Signed fde_count)
{
#ifdef HAVE_DWARF_DEALLOC_FDE_CIE_LIST
	dwarf_dealloc_fde_cie_list(dwarf, cies, cie_count, fdes, fde_count);
#else
	dwarf_fde_cie_list_dealloc(dwarf, cies, cie_count, fdes, fde_count);
#endif
}

uint64_t pv_dwarf_rule_offset(const Dwarf_Regtable_Entry3 *rule)
{
#ifdef HAVE_DWARF_REGTABLE_ENTRY3_DW_OFFSET
	return rule->dw_offset;
#else
	return rule->dw_offset_or_block_len;
#endif
}
