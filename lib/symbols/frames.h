/* The call frame information of one ELF file, from .eh_frame and .debug_frame. */
#ifndef PV_SYMBOLS_FRAMES_H
#define PV_SYMBOLS_FRAMES_H

#include "base/regs.h"
#include "symbols/elf_file.h"

struct pv_frames;

/* NULL if the file has none that can be read. The file must outlast it. */
struct pv_frames *pv_frames_create(const struct pv_elf *file);
void pv_frames_destroy(struct pv_frames *frames);
/* As `pv_symbols_unwind`, by the rules at the link-time address `pc`. `frames` may be NULL. */
bool pv_frames_unwind(struct pv_frames *frames, pv_addr pc, struct pv_regs *regs,
		      bool (*read_word)(void *context, pv_addr address, uint64_t *word),
		      void *context);
/* By .eh_frame alone. */
bool pv_frames_function(struct pv_frames *frames, pv_addr pc, pv_addr *start, uint64_t *size);

#endif
