/*
 * What the report opens with: the sites that keep growing, and then other large ones. A target with
 * no sites has its largest types instead.
 */
#include "query/report.h"

#define MOST_SUSPECTS 5
/* What is only large makes the findings up to this many, if it has this fraction of the heap. */
#define FINDINGS 3
#define LEAST_SHARE 10

static struct pv_error *add_site(struct pv_report *report, const struct pv_site *site, json_t *list)
{
	json_t *finding =
		pv_json_joined(pv_report_site(&report->live.profile, site),
			       json_pack("{ss so}", "kind", site->is_growing ? "suspect" : "site",
					 "source", pv_report_source(report, site->place)));
	PV_TRY(pv_json_append(list, finding));
	return pv_report_site_paths(report, site, finding);
}

static struct pv_error *add_sites(struct pv_report *report, json_t *list)
{
	const struct pv_sites *sites = &report->live.sites;
	uint64_t suspects = 0;
	pv_vec_each(site, &sites->all)
		if (site->place && site->is_growing && suspects++ < MOST_SUSPECTS)
			PV_TRY(add_site(report, site, list));
	pv_vec_each(site, &sites->all) {
		size_t count = json_array_size(list);
		if (count >= FINDINGS || (count && site->bytes < sites->bytes / LEAST_SHARE))
			break;
		if (site->place && site->samples && !site->is_growing)
			PV_TRY(add_site(report, site, list));
	}
	return pv_report_omit(report, suspects - PV_MIN(suspects, MOST_SUSPECTS), "smaller suspect",
			      "the table of sites marks them");
}

static json_t *source_of(struct pv_report *report, const json_t *place)
{
	const char *pc = pv_json_get_string(place, "pc");
	return pv_report_source(
		report, &(struct pv_place){.file = pv_json_get_string(place, "file"),
					   .line = pv_json_get_count(place, "line"),
					   .last_line = pv_json_get_count(place, "last_line"),
					   .pc = pc ? strtoull(pc, NULL, 16) : 0});
}

/* Nothing says who allocated a type. The source shown is its own code, or else its root's. */
static struct pv_error *add_type(struct pv_report *report, const json_t *row, json_t *list)
{
	const char *type = pv_json_get_string(row, "type");
	const json_t *code = json_object_get(row, "place");
	bool has_code = pv_json_get_count(code, "line");
	json_t *root_place = NULL;
	json_t *finding =
		json_pack("{ss so sO sO ss}", "kind", "type", "name", pv_report_string(type),
			  "bytes", json_object_get(row, "bytes"), "objects",
			  json_object_get(row, "objects"), "source_of", has_code ? "code" : "root");
	PV_TRY(pv_json_append(list, finding));
	struct pv_error *error = pv_report_type_paths(report, type, finding, &root_place);
	if (!error && (has_code || pv_json_get_count(root_place, "line")))
		error = pv_json_add(finding,
				    json_pack("{so}", "source",
					      source_of(report, has_code ? code : root_place)));
	json_decref(root_place);
	return error;
}

static struct pv_error *add_types(struct pv_report *report, json_t *list)
{
	const json_t *types = json_object_get(report->census, "types");
	uint64_t least = pv_json_get_count(report->census, "bytes") / LEAST_SHARE;
	for (size_t i = 0; i < PV_MIN(json_array_size(types), FINDINGS); i++)
		if (!i || pv_json_get_count(json_array_get(types, i), "bytes") >= least)
			PV_TRY(add_type(report, json_array_get(types, i), list));
	return NULL;
}

struct pv_error *pv_report_findings(struct pv_report *report, json_t *part)
{
	uint64_t suspects = 0;
	pv_vec_each(site, &report->live.sites.all)
		suspects += report->has_sites && site->place && site->is_growing;
	bool can_tell = report->has_sites && pv_sites_can_show_growth(&report->live.profile);
	PV_TRY(pv_json_add(part, json_pack("{s[] so}", "list", "suspects",
					   can_tell ? pv_json_count(suspects) : json_null())));
	json_t *list = json_object_get(part, "list");
	if (report->has_sites)
		PV_TRY(add_sites(report, list));
	return json_array_size(list) ? NULL : add_types(report, list);
}
