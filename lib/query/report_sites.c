/* The report's live heap by site, now and over time, and by type over time. */
#include "query/report.h"
#include "render/sites.h"

#define MOST_SITES 100

static json_t *types_of(const struct pv_site *site)
{
	json_t *types = json_array();
	for (size_t i = 0; i < PV_SITE_TYPES && site->types[i].name; i++)
		pv_json_extend(&types, pv_report_string(site->types[i].name));
	return types;
}

json_t *pv_report_site(const struct pv_profile *profile, const struct pv_site *site)
{
	json_t *series = json_array();
	for (size_t i = 0; i < profile->point_count; i++)
		pv_json_extend(&series, pv_json_estimate(site->over_time[i]));
	const struct pv_place *via = site->is_blamed ? &site->typical->blame->via : NULL;
	return json_pack("{so sb sb so so so so so so so so so so}", "name",
			 pv_report_place(site->place), "blamed", site->is_blamed, "growing",
			 site->is_growing, "via", pv_report_string(via ? via->function : NULL),
			 "bytes", pv_json_estimate(site->bytes), "low", pv_json_estimate(site->low),
			 "high", pv_json_estimate(site->high), "objects",
			 pv_json_estimate(site->objects), "samples", pv_json_count(site->samples),
			 "inferred_bytes", pv_json_estimate(site->inferred_bytes), "example",
			 pv_json_address(site->example), "types", types_of(site), "over_time",
			 series);
}

/* Turns the bands that `sites` gives into {name, bytes}. */
static json_t *named_bands(const json_t *bands)
{
	json_t *named = json_array();
	for (size_t i = 0; i < json_array_size(bands); i++) {
		const json_t *band = json_array_get(bands, i);
		bool is_place = pv_json_get_string(band, "pc") ||
				pv_json_get_string(band, "file") ||
				pv_json_get_string(band, "function");
		pv_json_extend(
			&named,
			json_pack("{so sO}", "name",
				  is_place ? pv_report_json_place(band)
					   : pv_report_string(pv_json_get_string(band, "type")),
				  "bytes", json_object_get(band, "bytes")));
	}
	return named;
}

static struct pv_error *add_over_time(const struct pv_sampling *live, json_t *part)
{
	struct pv_sites types = {0};
	struct pv_error *error = pv_sites_take(&live->profile, PV_BY_TYPE, &types);
	json_t *series = error ? NULL : pv_json_over_time(&live->profile, &live->sites, &types);
	if (!error)
		error = pv_json_add(
			part, json_pack("{sO so so}", "points", json_object_get(series, "points"),
					"by_site", named_bands(json_object_get(series, "sites")),
					"by_type", named_bands(json_object_get(series, "types"))));
	json_decref(series);
	pv_vec_deinit(&types.all);
	return error;
}

struct pv_error *pv_report_sites(struct pv_report *report, json_t *part)
{
	struct pv_sampling *live = &report->live;
	uint64_t count = 0;
	live->options = (struct pv_profile_options){.over_time = true, .needs_stacks = true};
	PV_TRY(pv_sampling_take(report->session, report->request, PV_BY_BLAME, live));
	PV_TRY(pv_sampling_describe(live, part));
	PV_TRY(add_over_time(live, part));
	PV_TRY(pv_json_add(part, json_pack("{s[]}", "list")));
	pv_vec_each(site, &live->sites.all)
		if (site->samples && count++ < MOST_SITES)
			PV_TRY(pv_json_append(json_object_get(part, "list"),
					      pv_report_site(&live->profile, site)));
	report->has_sites = true;
	return pv_report_omit(report, count - PV_MIN(count, MOST_SITES), "site",
			      "the table has only the largest");
}
