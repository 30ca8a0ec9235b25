/* The syntax of GHC's heap profiles, as hp2ps reads them. */
#ifndef PV_QUERY_FORMATS_HP_FILE_H
#define PV_QUERY_FORMATS_HP_FILE_H

#include "query/export.h"

/* What a sample's position is given in. */
enum pv_hp_axis {
	PV_HP_NANOSECONDS,
	PV_HP_BYTES_ALLOCATED,
	PV_HP_SNAPSHOT /* one moment, at both 0 and 1, as a single sample draws nothing */
};

/* Starts as {.export, .axis}. */
struct pv_hp_file {
	struct pv_export *export;
	enum pv_hp_axis axis;
	uint64_t position;
};

/* The heading, from the export's content, and for a run the empty heap with which it begins. */
struct pv_error *pv_hp_begin(struct pv_hp_file *file);
void pv_hp_begin_sample(struct pv_hp_file *file, uint64_t position);
struct pv_error *pv_hp_band(struct pv_hp_file *file, const char *name, uint64_t bytes);
struct pv_error *pv_hp_end_sample(struct pv_hp_file *file);

#endif
