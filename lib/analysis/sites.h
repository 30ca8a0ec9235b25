/* A profile's samples, added up by where they were allocated or by type, with their errors. */
#ifndef PV_ANALYSIS_SITES_H
#define PV_ANALYSIS_SITES_H

#include "analysis/profile.h"

enum pv_grouping {
	PV_BY_BLAME,
	PV_BY_PC,
	PV_BY_TYPE
};

#define PV_SITE_TYPES 3

struct pv_site {
	const struct pv_sample *typical; /* one with the stack that has the most bytes */
	const struct pv_place *place;	 /* NULL if its allocations were not found */
	bool is_blamed;			 /* otherwise the place only allocated */
	pv_addr example;
	uint64_t samples;
	double objects, bytes, low, high;
	double inferred_bytes, untraced_bytes, live_bytes;
	double young_bytes; /* freed at their first chance */
	struct {
		const char *name;
		double bytes;
	} types[PV_SITE_TYPES];
	/* The collections survived by half, and by nine tenths, of the freed bytes. -1 if none
	 * were. */
	int64_t median_life, long_life;
	double over_time[PV_MOST_POINTS];
	bool is_growing;
};

/* Starts as {0}. */
struct pv_sites {
	PV_VEC(struct pv_site)
	all; /* largest first; those that were live only at other times last */
	uint64_t samples;
	double objects, bytes;
	double scale;	/* what a drawn sample's weight was multiplied by, to fit the known total */
	bool is_skewed; /* that is further from 1 than chance explains */
};

struct pv_error *pv_sites_take(const struct pv_profile *profile, enum pv_grouping grouping,
			       struct pv_sites *sites);
/* Whether there are enough points, and early enough, for `is_growing` to be true of any site. */
bool pv_sites_can_show_growth(const struct pv_profile *profile);
/* The bytes that a sample that counts stands for. */
double pv_sites_weight(const struct pv_sites *sites, const struct pv_profile *profile,
		       const struct pv_sample *sample);
/* Whether a sample is one of a site's, by blame or by pc. */
bool pv_site_has(const struct pv_site *site, const struct pv_sample *sample,
		 enum pv_grouping grouping);
/* The place under which it is listed, or NULL. */
const struct pv_place *pv_sample_place(const struct pv_sample *sample, enum pv_grouping grouping);

#endif
