/*
 * The pieces that text answers share. Each appends to `out`, with no newline. Anything that came
 * from the target goes through `pv_write_safe`, so that it cannot drive the user's terminal.
 */
#ifndef PV_RENDER_WRITE_H
#define PV_RENDER_WRITE_H

#include "base/text.h"
#include "render/json.h"

/* "24 B", "1.5 KiB", "104.6 MiB" */
void pv_write_size(struct pv_text *out, uint64_t bytes);
/* "1,000,000" */
void pv_write_count(struct pv_text *out, uint64_t count);
/* "1 object", "1,024 objects" */
void pv_write_counted(struct pv_text *out, uint64_t count, const char *noun);

/* Control characters and invalid UTF-8 become \n, \x1b and the like. NULL becomes "?". */
void pv_write_safe(struct pv_text *out, const char *text);
/* The same, but for text of several lines, whose newlines stay. */
void pv_write_safe_lines(struct pv_text *out, const char *text);
/* The string at `key`, safely. */
void pv_write_key(struct pv_text *out, const json_t *object, const char *key);

/*
 * "Main.fromParser at Modules.hs:29", "Main.main at 0x4098b0", or
 * "an unknown function at 0x408b90 (nearest symbol: Main_main8_info)".
 */
/* Whether its module says more than the nearest symbol would, as a lone Main does not. */
bool pv_has_telling_module(const json_t *place);
void pv_write_place(struct pv_text *out, const json_t *place);
/* "global Main.table (Modules.hs:12)", "stack thread 4 (Main.main at Modules.hs:37)" */
void pv_write_root(struct pv_text *out, const json_t *root);
/* "Data.Map.Internal.Bin, field 2", a root, or "unknown". */
void pv_write_holder(struct pv_text *out, const json_t *holder);

#endif
