#include "query/sampling.h"

#include <math.h>

#include "query/heap.h"
#include "render/sites.h"
#include "runtime/turnover.h"
#include "session/profile.h"

#define DEFAULT_SAMPLES 4000
#define MOST_SAMPLES 1000000000
#define NOTABLE_SHARE 0.005

static struct pv_error *parse(const struct pv_request *request, struct pv_sampling *sampling)
{
	struct pv_profile_options *options = &sampling->options;
	bool exact = pv_request_option(request, "exact");
	options->type = pv_request_option(request, "type");
	options->samples = exact || options->object ? 0 : DEFAULT_SAMPLES;
	options->seed = 1;
	options->rules = &sampling->rules;
	if (exact && pv_request_option(request, "samples"))
		return pv_error(PV_ERR_USAGE,
				"--exact takes every object. Leave out either that or --samples.");
	PV_TRY(pv_request_number(request, "samples", &options->samples));
	PV_TRY(pv_request_number(request, "seed", &options->seed));
	if (pv_request_option(request, "samples") &&
	    (!options->samples || options->samples > MOST_SAMPLES))
		return pv_error(
			PV_ERR_USAGE,
			"--samples needs a number from 1 to %d. --exact takes every object.",
			MOST_SAMPLES);
	if (options->seed > INT64_MAX)
		return pv_error(PV_ERR_USAGE, "--seed needs a number below 2^63.");
	return pv_request_blame_rules(request, &sampling->rules);
}

static void check(struct pv_session *session, struct pv_sampling *sampling)
{
	const struct pv_profile *profile = &sampling->profile;
	const struct pv_sites *sites = &sampling->sites;
	double lost = 0, inferred = 0, untraced = 0, total = (double)profile->total.bytes;
	pv_vec_each(site, &sites->all) {
		lost += site->place ? 0 : site->bytes;
		inferred += site->inferred_bytes;
		untraced += site->untraced_bytes;
	}
	bool took_all = !isfinite(profile->threshold);
	bool falls_short = took_all ? sites->samples < profile->total.objects : sites->is_skewed;
	sampling->is_exact =
		took_all && !falls_short && lost <= 0 && inferred <= 0 && untraced <= 0;
	struct pv_runtime *runtime;
	if (falls_short && pv_succeeded(pv_session_runtime(session, &runtime)))
		pv_session_partial(session, "The sites account for %s%.0f of the %.0f bytes. %s",
				   took_all ? "" : "about ", sites->bytes, total,
				   runtime->ops->turnover->unborn);
	if (sampling->options.allocated && pv_succeeded(pv_session_runtime(session, &runtime)) &&
	    runtime->ops->turnover->sizes_vary)
		pv_session_warn(
			session,
			"Each object counts for the most that it owned at a collection, or now. "
			"Memory that it took and gave back in between is not seen.");
	bool is_any_blamed = false;
	pv_vec_each(sample, &profile->samples)
		is_any_blamed |= sample->blame != NULL;
	if (sampling->rules.mine && profile->samples.count && !is_any_blamed)
		pv_session_warn(
			session,
			"No sampled stack has code that fits --mine. A folder is matched from the "
			"start of a path, so try '*/NAME/'.");
	if (lost > 0)
		pv_session_partial(session,
				   "The allocations of %.2g%% of the bytes were not found. They "
				   "are listed with no place.",
				   100 * lost / sites->bytes);
	if (inferred > (took_all ? 0 : sites->bytes * NOTABLE_SHARE))
		pv_session_warn(
			session,
			"%.3g%% of the bytes were built while a thunk was evaluated, and take the "
			"blame that was traced for other objects with the same stack. "
			"Check an `example` with `provenance trace`.",
			100 * inferred / sites->bytes);
	if (untraced > (took_all ? 0 : sites->bytes * NOTABLE_SHARE))
		pv_session_warn(session,
				"%.3g%% of the bytes were built by thunks that were not traced to "
				"your code, "
				"and are listed under a library's. Try an `example` with "
				"`provenance trace`.",
				100 * untraced / sites->bytes);
}

struct pv_error *pv_sampling_take(struct pv_session *session, const struct pv_request *request,
				  enum pv_grouping grouping, struct pv_sampling *sampling)
{
	struct pv_graph *graph;
	PV_TRY(parse(request, sampling));
	PV_TRY(pv_session_require_direct(session));
	PV_TRY(pv_query_graph(session, &graph));
	sampling->options.no_blame = grouping == PV_BY_PC;
	PV_TRY(pv_session_profile(session, sampling->options, &sampling->profile));
	PV_TRY(pv_sites_take(&sampling->profile, grouping, &sampling->sites));
	check(session, sampling);
	return NULL;
}

void pv_sampling_deinit(struct pv_sampling *sampling)
{
	pv_profile_deinit(&sampling->profile);
	pv_vec_deinit(&sampling->sites.all);
}

struct pv_error *pv_sampling_to_the_end(struct pv_session *session, struct pv_sampling *sampling)
{
	const pv_collection_vec *history;
	PV_TRY(pv_session_require_direct(session));
	PV_TRY(pv_session_history(session, &history));
	sampling->options.last_gc = history->count ? history->items[history->count - 1].number : 1;
	return NULL;
}

struct pv_error *pv_sampling_describe(const struct pv_sampling *sampling, json_t *document)
{
	const struct pv_profile *profile = &sampling->profile;
	const struct pv_sites *sites = &sampling->sites;
	return pv_json_add(
		document,
		json_pack("{sb so so so so so}", "exact", sampling->is_exact, "samples",
			  pv_json_count(sites->samples), "seed",
			  pv_json_count(sampling->options.seed), "type",
			  pv_json_string(profile->type ? profile->type : sampling->options.type),
			  "objects",
			  profile->total.objects ? pv_json_count(profile->total.objects)
						 : pv_json_estimate(sites->objects),
			  "bytes",
			  profile->total.bytes ? pv_json_count(profile->total.bytes)
					       : pv_json_estimate(sites->bytes)));
}

struct pv_error *pv_sampling_add_sites(const struct pv_sampling *sampling, json_t *document)
{
	const struct pv_profile *profile = &sampling->profile;
	bool allocated = sampling->options.allocated;
	struct pv_sites types = {0};
	PV_TRY(pv_sampling_describe(sampling, document));
	PV_TRY(pv_json_add(document,
			   json_pack("{sb so so sn}", "allocated", allocated, "sites",
				     pv_json_sites(&sampling->sites, allocated), "suspects",
				     pv_json_suspects(profile, &sampling->sites), "over_time")));
	if (!profile->point_count)
		return NULL;
	struct pv_error *error = pv_sites_take(profile, PV_BY_TYPE, &types);
	if (!error)
		error = pv_json_add(
			document, json_pack("{so}", "over_time",
					    pv_json_over_time(profile, &sampling->sites, &types)));
	pv_vec_deinit(&types.all);
	return error;
}
