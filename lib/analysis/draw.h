/* Which newborn objects the profiler takes, by their types and by chance. */
#ifndef PV_ANALYSIS_DRAW_H
#define PV_ANALYSIS_DRAW_H

#include "analysis/profile.h"
#include "runtime/turnover.h"

/* Starts as {profiler}. */
struct pv_draw {
	const struct pv_profiler *profiler;
	double threshold; /* only priorities below this are drawn; it may be infinite */
	double gap;	  /* bytes until the next hit */
	uint64_t random, serial;
	bool is_by_type, takes_overwritten;
	PV_VEC(uint64_t) live_types;
	PV_VEC(uint8_t) verdicts; /* by a newborn's type, once it has been seen */
	const char *abbreviated;  /* the one name that a short TYPE has fitted */
	pv_newborn_vec newborns;
};

/* At the moment: learns the population, and sets a threshold to suit. */
struct pv_error *pv_draw_init(struct pv_draw *draw);
void pv_draw_deinit(struct pv_draw *draw);
void pv_draw_lower(struct pv_draw *draw, double threshold);
/* Whether the next object, of this size, is drawn. */
bool pv_draw_is_hit(struct pv_draw *draw, double size, double *priority);
/* Appends those of an extent that are drawn. `window` and `born_after` are the caller's to set. */
struct pv_error *pv_draw_from(struct pv_draw *draw, struct pv_turnover *turnover,
			      const struct pv_extent *extent, pv_sample_vec *drawn,
			      unsigned *generation);

/* Whether a type, as it was made, is one that was asked for. */
struct pv_error *pv_draw_wants(struct pv_draw *draw, uint64_t type, bool *wanted);

#endif
