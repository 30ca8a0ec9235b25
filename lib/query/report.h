/*
 * The parts of `report`. Each fills in one object of the page's data, which the scripts in page/
 * draw. Every list and every string is bounded, so the page's size does not depend on the heap's.
 */
#ifndef PV_QUERY_REPORT_H
#define PV_QUERY_REPORT_H

#include "analysis/shapes.h"
#include "query/sampling.h"
#include "render/sink.h"

struct pv_report {
	struct pv_session *session;
	const struct pv_request *request;
	bool has_values;
	json_t *data;	  /* the page's: an object for each part so far */
	const char *part; /* the key of the one under way */

	/* What earlier parts leave for later ones. */
	json_t *census, *stats; /* those queries' keys, or NULL */
	struct pv_sampling live;
	bool has_sites; /* `live` is whole */
};

typedef struct pv_error *pv_report_part(struct pv_report *report, json_t *part);
pv_report_part pv_report_census, pv_report_sites, pv_report_findings, pv_report_dominators,
	pv_report_flame, pv_report_memory, pv_report_collections;

/* report_parts.c: fills in all of the data. It fails only if there is no heap to report on. */
struct pv_error *pv_report_gather(struct pv_report *report);
/* Another query's own keys, as a new reference even after a failure. `words` ends with NULL. */
struct pv_error *pv_report_ask(struct pv_report *report, const char *const *words, json_t **keys);
/* The graph of live objects, once it is seen to be the one that the census counted. */
struct pv_error *pv_report_graph(struct pv_report *report, struct pv_graph **graph);
/* Says that the part leaves out so many of something, unless that is none. */
struct pv_error *pv_report_omit(struct pv_report *report, uint64_t count, const char *noun,
				const char *why);

/* report_text.c: makers of the target's text, with control characters spelt out. NULL is null. */
json_t *pv_report_string(const char *text);
json_t *pv_report_sentence(const char *text);
/* For the name of a root, an object or a field, which may quote a value from the heap. */
json_t *pv_report_name(const struct pv_report *report, const char *text);
/* A place in the words of the text answers. */
json_t *pv_report_place(const struct pv_place *place);
json_t *pv_report_json_place(const json_t *place);
/* {kind, name, place}, from a root's JSON. */
json_t *pv_report_root(const struct pv_report *report, const json_t *root);

/* report_sites.c: a site's place and its estimates. */
json_t *pv_report_site(const struct pv_profile *profile, const struct pv_site *site);

/* report_paths.c: adds `paths` to a finding. */
struct pv_error *pv_report_site_paths(struct pv_report *report, const struct pv_site *site,
				      json_t *finding);
struct pv_error *pv_report_type_paths(struct pv_report *report, const char *type, json_t *finding,
				      json_t **root_place);

/* report_source.c: the lines around a place, or {missing: why there are none}. */
json_t *pv_report_source(struct pv_report *report, const struct pv_place *place);

/* report_page.c */
struct pv_error *pv_report_write_page(const json_t *data, struct pv_sink *sink);
bool pv_report_has_charts(void);

#endif
