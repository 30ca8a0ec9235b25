#include <math.h>

#include "render/sites.h"
#include "render/trace.h"

#define MOST_SERIES 12

json_t *pv_json_estimate(double value)
{
	return json_integer(llround(value));
}

json_t *pv_json_site_place(const struct pv_place *place)
{
	json_t *known = pv_json_place(place);
	return json_is_null(known) ? json_pack("{sn sn sn sn sn sn}", "function", "file", "line",
					       "last_line", "pc", "symbol")
				   : known;
}

static json_t *types_json(const struct pv_site *site)
{
	json_t *types = json_array();
	for (size_t i = 0; i < PV_SITE_TYPES && site->types[i].name; i++)
		pv_json_extend(&types,
			       json_pack("{so so}", "type", pv_json_string(site->types[i].name),
					 "bytes", pv_json_estimate(site->types[i].bytes)));
	return types;
}

static json_t *lives_json(const struct pv_site *site)
{
	json_t *lifetime = site->median_life < 0
				   ? json_null()
				   : json_pack("{sI sI}", "median", (json_int_t)site->median_life,
					       "p90", (json_int_t)site->long_life);
	return json_pack("{so so sf so}", "live_bytes", pv_json_estimate(site->live_bytes),
			 "died_young_bytes", pv_json_estimate(site->young_bytes), "churn",
			 site->young_bytes / site->bytes, "lifetime", lifetime);
}

static json_t *site_json(const struct pv_site *site, bool allocated)
{
	const struct pv_birthplace *birthplace = site->typical->birthplace;
	json_t *row = pv_json_joined(
		pv_json_site_place(site->place),
		json_pack("{so so so so so so so sb so so so}", "objects",
			  pv_json_estimate(site->objects), "bytes", pv_json_estimate(site->bytes),
			  "bytes_low", pv_json_estimate(site->low), "bytes_high",
			  pv_json_estimate(site->high), "samples", pv_json_count(site->samples),
			  "stack",
			  birthplace ? pv_json_program_frames(&birthplace->stack) : json_array(),
			  "example", pv_json_address(site->example), "blamed", site->is_blamed,
			  "via", pv_json_place(site->is_blamed ? &site->typical->blame->via : NULL),
			  "inferred_bytes", pv_json_estimate(site->inferred_bytes), "types",
			  types_json(site)));
	return allocated ? pv_json_joined(row, lives_json(site)) : row;
}

json_t *pv_json_sites(const struct pv_sites *sites, bool allocated)
{
	json_t *rows = json_array();
	pv_vec_each(site, &sites->all)
		if (site->samples)
			pv_json_extend(&rows, site_json(site, allocated));
	return rows;
}

static json_t *series_json(const struct pv_profile *profile, const double *values)
{
	json_t *series = json_array();
	for (size_t i = 0; i < profile->point_count; i++)
		pv_json_extend(&series, pv_json_estimate(values[i]));
	return series;
}

json_t *pv_json_suspects(const struct pv_profile *profile, const struct pv_sites *sites)
{
	json_t *rows = json_array();
	pv_vec_each(site, &sites->all)
		if (site->is_growing && site->place)
			pv_json_extend(
				&rows,
				pv_json_joined(
					pv_json_site_place(site->place),
					json_pack(
						"{so so so so}", "site",
						pv_json_count((uint64_t)(site - sites->all.items)),
						"bytes", pv_json_estimate(site->bytes), "example",
						pv_json_address(site->example), "over_time",
						series_json(profile, site->over_time))));
	return rows;
}

static double highest(const struct pv_profile *profile, const struct pv_site *site)
{
	double most = 0;
	for (size_t i = 0; i < profile->point_count; i++)
		most = PV_MAX(most, site->over_time[i]);
	return most;
}

/* Those that were ever largest, in that order. */
static json_t *bands_json(const struct pv_profile *profile, const struct pv_sites *sites,
			  bool by_type)
{
	const struct pv_site *chosen[MOST_SERIES] = {0};
	json_t *rows = json_array();
	pv_vec_each(site, &sites->all) {
		const struct pv_site *next = highest(profile, site) > 0 ? site : NULL;
		for (size_t i = 0; next && i < MOST_SERIES; i++) {
			const struct pv_site *held = chosen[i];
			if (held && highest(profile, held) >= highest(profile, next))
				continue;
			chosen[i] = next;
			next = held;
		}
	}
	for (size_t i = 0; i < MOST_SERIES && chosen[i]; i++) {
		const struct pv_birthplace *birthplace = chosen[i]->typical->birthplace;
		json_t *name =
			by_type ? json_pack("{so}", "type",
					    pv_json_string(birthplace ? birthplace->type : NULL))
				: pv_json_site_place(chosen[i]->place);
		pv_json_extend(&rows,
			       pv_json_joined(name, json_pack("{so}", "bytes",
							      series_json(profile,
									  chosen[i]->over_time))));
	}
	return rows;
}

json_t *pv_json_over_time(const struct pv_profile *profile, const struct pv_sites *sites,
			  const struct pv_sites *types)
{
	json_t *points = json_array();
	for (size_t i = 0; i < profile->point_count; i++) {
		const struct pv_point *point = &profile->points[i];
		double bytes = 0;
		pv_vec_each(site, &sites->all)
			bytes += site->over_time[i];
		pv_json_extend(&points,
			       json_pack("{so so so so}", "gc", pv_json_count(point->gc),
					 "allocated_bytes", pv_json_count(point->allocated_bytes),
					 "elapsed_ns", pv_json_count(point->time_ns), "bytes",
					 pv_json_estimate(bytes)));
	}
	return json_pack("{so so so so}", "points", points, "moment",
			 pv_json_count(profile->moment_point), "sites",
			 bands_json(profile, sites, false), "types",
			 bands_json(profile, types, true));
}
