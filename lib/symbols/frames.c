#include "symbols/frames.h"

#include "symbols/dwarf_compat.h"

/* DWARF's columns are the general registers and then the return address, just as ours are. */
#define COLUMNS (PV_RIP + 1)

struct frame_list {
	bool tried;
	Dwarf_Cie *cies;
	Dwarf_Fde *fdes;
	Dwarf_Signed cie_count, fde_count;
};

struct pv_frames {
	Dwarf_Debug dwarf;
	struct frame_list lists[2]; /* .eh_frame, then .debug_frame */
};

struct pv_frames *pv_frames_create(const struct pv_elf *file)
{
	Dwarf_Debug dwarf = file->elf ? pv_dwarf_open(file->fd) : NULL;
	struct pv_frames *frames = dwarf ? calloc(1, sizeof(*frames)) : NULL;
	if (!frames) {
		pv_dwarf_close(dwarf);
		return NULL;
	}
	/* So that a register with no rule differs from one that is said to keep its value. */
	dwarf_set_frame_rule_initial_value(dwarf, DW_FRAME_UNDEFINED_VAL);
	frames->dwarf = dwarf;
	return frames;
}

void pv_frames_destroy(struct pv_frames *frames)
{
	if (!frames)
		return;
	for (size_t i = 0; i < PV_COUNT(frames->lists); i++) {
		struct frame_list *list = &frames->lists[i];
		if (list->fdes)
			pv_dwarf_free_frames(frames->dwarf, list->cies, list->cie_count, list->fdes,
					     list->fde_count);
	}
	pv_dwarf_close(frames->dwarf);
	free(frames);
}

static Dwarf_Fde find_entry(struct pv_frames *frames, size_t which, pv_addr pc, Dwarf_Addr *low,
			    Dwarf_Addr *high)
{
	struct frame_list *list = &frames->lists[which];
	Dwarf_Fde fde;
	if (!list->tried && (which ? dwarf_get_fde_list : dwarf_get_fde_list_eh)(
				    frames->dwarf, &list->cies, &list->cie_count, &list->fdes,
				    &list->fde_count, NULL) != DW_DLV_OK)
		list->fdes = NULL;
	list->tried = true;
	return list->fdes && dwarf_get_fde_at_pc(list->fdes, pc, &fde, low, high, NULL) == DW_DLV_OK
		       ? fde
		       : NULL;
}

bool pv_frames_function(struct pv_frames *frames, pv_addr pc, pv_addr *start, uint64_t *size)
{
	Dwarf_Addr first, last;
	if (!frames || !find_entry(frames, 0, pc, &first, &last))
		return false;
	*start = first;
	*size = last + 1 - first;
	return true;
}

static bool find_rules(struct pv_frames *frames, pv_addr pc, Dwarf_Regtable3 *rules)
{
	for (size_t i = 0; i < PV_COUNT(frames->lists); i++) {
		Dwarf_Addr low, high, row;
		Dwarf_Fde fde = find_entry(frames, i, pc, &low, &high);
		if (fde)
			return dwarf_get_fde_info_for_all_regs3(fde, pc, rules, &row, NULL) ==
			       DW_DLV_OK;
	}
	return false;
}

struct frame {
	const struct pv_regs *regs;
	pv_addr cfa;
	bool (*read_word)(void *context, pv_addr address, uint64_t *word);
	void *context;
};

/* Rules that are DWARF expressions, as in a signal's frame, are not evaluated. */
static bool recover(const struct frame *frame, const Dwarf_Regtable_Entry3 *rule, enum pv_reg reg,
		    uint64_t *value)
{
	pv_addr slot = frame->cfa + pv_dwarf_rule_offset(rule);
	if (rule->dw_value_type == DW_EXPR_VAL_OFFSET) {
		*value = slot;
		return true;
	}
	if (rule->dw_value_type != DW_EXPR_OFFSET)
		return false;
	if (rule->dw_offset_relevant)
		return frame->read_word(frame->context, slot, value);
	if (rule->dw_regnum < COLUMNS) {
		*value = frame->regs->r[rule->dw_regnum];
		return true;
	}
	if (reg == PV_RSP && rule->dw_regnum == DW_FRAME_UNDEFINED_VAL)
		*value = frame->cfa;
	return reg != PV_RIP;
}

bool pv_frames_unwind(struct pv_frames *frames, pv_addr pc, struct pv_regs *regs,
		      bool (*read_word)(void *context, pv_addr address, uint64_t *word),
		      void *context)
{
	static const enum pv_reg kept[] = {PV_RIP, PV_RSP, PV_RBX, PV_RBP,
					   PV_R12, PV_R13, PV_R14, PV_R15};
	Dwarf_Regtable_Entry3 columns[COLUMNS] = {0};
	Dwarf_Regtable3 rules = {.rt3_reg_table_size = COLUMNS, .rt3_rules = columns};
	const Dwarf_Regtable_Entry3 *cfa = &rules.rt3_cfa_rule;
	if (!frames || !find_rules(frames, pc, &rules) || cfa->dw_value_type != DW_EXPR_OFFSET ||
	    cfa->dw_regnum >= COLUMNS)
		return false;
	struct frame frame = {regs, regs->r[cfa->dw_regnum] + pv_dwarf_rule_offset(cfa), read_word,
			      context};
	struct pv_regs caller = *regs;
	for (size_t i = 0; i < PV_COUNT(kept); i++)
		if (!recover(&frame, &columns[kept[i]], kept[i], &caller.r[kept[i]]))
			return false;
	*regs = caller;
	return true;
}
