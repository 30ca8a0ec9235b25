#include "analysis/sites.h"

#include <math.h>
#include <string.h>

#define Z_95 1.96
#define CERTAIN 0.999
#define SKEW_DEVIATIONS 6
/* A suspect has at least this share of the heap, and gains this share of itself in each stage. */
#define SUSPECT_SHARE 0.02
#define SUSPECT_GAIN 0.05
#define SUSPECT_STAGES 4
#define SUSPECT_BYTES 32768

struct member {
	const struct pv_sample *sample;
	const struct pv_place *place;
	const char *name; /* when grouping by type */
	bool by_pc;
	double weight;
};

/* Of the samples that were left to chance. */
struct sums {
	double bytes, variance, certain_bytes;
};

const struct pv_place *pv_sample_place(const struct pv_sample *sample, enum pv_grouping grouping)
{
	const struct pv_birthplace *birthplace = sample->birthplace;
	if (grouping == PV_BY_BLAME && sample->blame)
		return &sample->blame->place;
	return birthplace && birthplace->stack.count
		       ? &birthplace->stack.items[birthplace->allocation]
		       : NULL;
}

static int compare_names(const char *a, const char *b)
{
	return a == b ? 0 : a && b ? strcmp(a, b) : a ? 1 : -1;
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_sites(const struct member *a, const struct member *b)
{
	const struct pv_place *x = a->place, *y = b->place;
	if (a->name || b->name)
		return compare_names(a->name, b->name);
	if (!x || !y)
		return COMPARE(x != NULL, y != NULL);
	if (x == y)
		return 0;
	int order = a->by_pc ? COMPARE(x->pc, y->pc)
			     : COMPARE(a->sample->blame != NULL, b->sample->blame != NULL);
	order = order ? order : COMPARE(x->line, y->line);
	order = order ? order : compare_names(x->file, y->file);
	order = order ? order : compare_names(x->function, y->function);
	return order || x->function || x->line ? order : COMPARE(x->pc, y->pc);
}

bool pv_site_has(const struct pv_site *site, const struct pv_sample *sample,
		 enum pv_grouping grouping)
{
	struct member own = {.sample = site->typical, .place = site->place};
	struct member other = {.sample = sample, .place = pv_sample_place(sample, grouping)};
	own.by_pc = grouping == PV_BY_PC;
	return !compare_sites(&own, &other);
}

static const char *type_of(const struct member *member)
{
	return member->sample->birthplace ? member->sample->birthplace->type : NULL;
}

static int by_site(const void *left, const void *right)
{
	const struct member *a = left, *b = right;
	int order = compare_sites(a, b);
	order = order ? order : compare_names(type_of(a), type_of(b));
	order = order ? order : COMPARE(a->sample->birthplace, b->sample->birthplace);
	return order ? order : COMPARE(a->sample->serial, b->sample->serial);
}

static int64_t life_of(const struct pv_sample *sample)
{
	return sample->freed_by ? PV_MAX((int64_t)sample->freed_by - sample->born_after - 1, 0)
				: INT64_MAX;
}

static int by_life(const void *left, const void *right)
{
	return COMPARE(life_of(((const struct member *)left)->sample),
		       life_of(((const struct member *)right)->sample));
}

static int largest_first(const void *left, const void *right)
{
	const struct pv_site *a = left, *b = right;
	return a->bytes != b->bytes ? COMPARE(b->bytes, a->bytes)
				    : COMPARE(a->typical->serial, b->typical->serial);
}

static void add_to_sums(struct sums *sums, const struct pv_sample *sample, double threshold)
{
	double chance = pv_sample_chance(sample, threshold), weight = (double)sample->size / chance;
	if (chance > CERTAIN) {
		sums->certain_bytes += (double)sample->size;
		return;
	}
	sums->bytes += weight;
	sums->variance += (1 - chance) * weight * weight;
}

double pv_sites_weight(const struct pv_sites *sites, const struct pv_profile *profile,
		       const struct pv_sample *sample)
{
	double chance = pv_sample_chance(sample, profile->threshold);
	return chance > CERTAIN ? (double)sample->size
				: (double)sample->size / chance * sites->scale;
}

/* Wilson's interval for the site's share of what was left to chance, at its effective sample size.
 */
static void bound(struct pv_site *site, const struct sums *own, const struct sums *all,
		  double scale, bool total_is_known)
{
	site->low = site->high = site->bytes;
	if (all->variance <= 0)
		return;
	double share = own->bytes / all->bytes, squared = all->bytes * all->bytes;
	double variance = (own->variance * (1 - share) * (1 - share) +
			   (all->variance - own->variance) * share * share) /
			  squared;
	double size = variance > 0 && share > 0 && share < 1 ? share * (1 - share) / variance
							     : squared / all->variance;
	double pull = Z_95 * Z_95 / size, centre = (share + pull / 2) / (1 + pull);
	double spread = sqrt(pull * share * (1 - share) + pull * pull / 4) / (1 + pull);
	double doubt = total_is_known ? 0 : Z_95 * sqrt(all->variance) * share;
	site->low -= hypot((share - centre + spread) * all->bytes * scale, doubt);
	site->high += hypot((centre + spread - share) * all->bytes * scale, doubt);
	site->low = PV_MAX(site->low, own->certain_bytes);
}

static void note_type(struct pv_site *site, const char *name, double bytes)
{
	for (size_t i = 0; name && bytes > 0 && i < PV_SITE_TYPES; i++) {
		if (bytes <= site->types[i].bytes)
			continue;
		memmove(&site->types[i + 1], &site->types[i],
			(PV_SITE_TYPES - 1 - i) * sizeof(site->types[0]));
		site->types[i].name = name;
		site->types[i].bytes = bytes;
		return;
	}
}

/* The members are in order of type, and then of stack. */
static void describe(struct pv_site *site, const struct member *members, size_t count)
{
	double type_bytes = 0, stack_bytes = 0, most = -1;
	const struct pv_sample *live = NULL;
	for (size_t i = 0; i < count; i++) {
		const struct pv_sample *sample = members[i].sample;
		bool is_last = i + 1 == count;
		type_bytes += members[i].weight;
		stack_bytes += members[i].weight;
		live = live || !sample->address || !sample->counts ? live : sample;
		if (is_last || sample->birthplace != members[i + 1].sample->birthplace) {
			bool is_typical =
				!site->typical || stack_bytes > most ||
				(stack_bytes == most && sample->serial < site->typical->serial);
			site->typical = is_typical ? (live ? live : sample) : site->typical;
			site->example = live && (is_typical || !site->example) ? live->address
									       : site->example;
			most = PV_MAX(most, stack_bytes);
			stack_bytes = 0;
			live = NULL;
		}
		if (is_last || compare_names(type_of(&members[i]), type_of(&members[i + 1]))) {
			note_type(site, type_of(&members[i]), type_bytes);
			type_bytes = 0;
		}
	}
}

static void measure_lives(struct pv_site *site, struct member *members, size_t count)
{
	double freed = 0, so_far = 0;
	site->median_life = site->long_life = -1;
	for (size_t i = 0; i < count; i++)
		freed += members[i].sample->freed_by ? members[i].weight : 0;
	if (freed <= 0)
		return;
	qsort(members, count, sizeof(*members), by_life);
	for (size_t i = 0; i < count && members[i].sample->freed_by; i++) {
		int64_t life = life_of(members[i].sample);
		site->young_bytes += life ? 0 : members[i].weight;
		site->median_life = so_far < freed / 2 ? life : site->median_life;
		site->long_life = so_far < freed * 0.9 ? life : site->long_life;
		so_far += members[i].weight;
	}
}

static void add_up(struct pv_site *site, const struct pv_profile *profile,
		   const struct member *member, struct sums *sums)
{
	const struct pv_sample *sample = member->sample;
	for (size_t i = 0; sample->points && i < profile->point_count; i++)
		if (sample->points >> i & 1)
			site->over_time[i] += (double)pv_sample_size_at(profile, sample, i) /
					      pv_sample_chance(sample, profile->points_threshold);
	if (!sample->counts)
		return;
	add_to_sums(sums, sample, profile->threshold);
	site->samples++;
	site->bytes += member->weight;
	site->objects += member->weight / (double)sample->size;
	site->inferred_bytes += sample->is_inferred ? member->weight : 0;
	site->untraced_bytes += sample->is_untraced ? member->weight : 0;
	site->live_bytes += sample->address ? member->weight : 0;
}

/* Between two points it takes a straight line, and before the first it starts from nothing. */
static double level_at(const struct pv_profile *profile, const struct pv_site *site,
		       double allocated)
{
	double x = 0, y = 0;
	for (size_t i = 0; i <= profile->moment_point; i++) {
		double next = (double)profile->points[i].allocated_bytes;
		if (next >= allocated && next > x)
			return y + (site->over_time[i] - y) * (allocated - x) / (next - x);
		x = next;
		y = site->over_time[i];
	}
	return y;
}

/* A line drawn from nothing to a late point would make anything seem to grow. */
bool pv_sites_can_show_growth(const struct pv_profile *profile)
{
	return profile->moment_point + 1 >= SUSPECT_STAGES &&
	       profile->points[0].allocated_bytes <=
		       profile->points[profile->moment_point].allocated_bytes / 2;
}

static bool keeps_growing(const struct pv_profile *profile, const struct pv_site *site,
			  double total)
{
	if (!pv_sites_can_show_growth(profile) || site->bytes < total * SUSPECT_SHARE ||
	    site->bytes < SUSPECT_BYTES)
		return false;
	double stage =
		(double)profile->points[profile->moment_point].allocated_bytes / SUSPECT_STAGES;
	/* So would one across a long gap between points, for what was made all at once. */
	unsigned rises = 0;
	for (size_t i = 1; i <= profile->moment_point; i++)
		rises += site->over_time[i] > site->over_time[i - 1];
	if (rises < SUSPECT_STAGES - 1)
		return false;
	double least = site->over_time[profile->moment_point] * SUSPECT_GAIN;
	for (unsigned i = 1; i < SUSPECT_STAGES; i++)
		if (level_at(profile, site, (i + 1) * stage) - level_at(profile, site, i * stage) <=
		    least)
			return false;
	return true;
}

static void calibrate(const struct pv_profile *profile, struct sums *all, struct pv_sites *sites)
{
	pv_vec_each(sample, &profile->samples)
		if (sample->counts)
			add_to_sums(all, sample, profile->threshold);
	double rest = (double)profile->total.bytes - all->certain_bytes;
	sites->scale = 1;
	if (!profile->total.bytes || !isfinite(profile->threshold))
		return;
	sites->is_skewed = fabs(rest - all->bytes) > SKEW_DEVIATIONS * sqrt(all->variance) +
							     SKEW_DEVIATIONS / profile->threshold;
	if (all->bytes > 0 && rest > 0 && !sites->is_skewed)
		sites->scale = rest / all->bytes;
}

static bool gather(const struct pv_profile *profile, struct member *members, const struct sums *all,
		   enum pv_grouping grouping, struct pv_sites *sites)
{
	size_t count = profile->samples.count;
	for (size_t first = 0, end; first < count; first = end) {
		struct pv_site site = {0};
		struct sums own = {0};
		for (end = first; end < count && !compare_sites(&members[first], &members[end]);
		     end++)
			add_up(&site, profile, &members[end], &own);
		describe(&site, members + first, end - first);
		site.place = site.typical ? pv_sample_place(site.typical, grouping) : NULL;
		site.is_blamed = grouping == PV_BY_BLAME && site.typical->blame;
		bound(&site, &own, all, sites->scale, profile->total.bytes && !sites->is_skewed);
		measure_lives(&site, members + first, end - first);
		sites->samples += site.samples;
		sites->bytes += site.bytes;
		sites->objects += site.objects;
		if (!pv_vec_push(&sites->all, site))
			return false;
	}
	return true;
}

struct pv_error *pv_sites_take(const struct pv_profile *profile, enum pv_grouping grouping,
			       struct pv_sites *sites)
{
	struct sums all = {0};
	struct member *members = calloc(profile->samples.count + 1, sizeof(*members)),
		      *member = members;
	if (!members)
		return pv_error_no_memory();
	calibrate(profile, &all, sites);
	pv_vec_each(sample, &profile->samples) {
		*member = (struct member){
			.sample = sample,
			.by_pc = grouping == PV_BY_PC,
			.weight = sample->counts ? pv_sites_weight(sites, profile, sample) : 0};
		member->place = pv_sample_place(sample, grouping);
		member->name = grouping == PV_BY_TYPE ? type_of(member) : NULL;
		member++;
	}
	qsort(members, profile->samples.count, sizeof(*members), by_site);
	bool ok = gather(profile, members, &all, grouping, sites);
	free(members);
	if (sites->all.count)
		qsort(sites->all.items, sites->all.count, sizeof(*sites->all.items), largest_first);
	pv_vec_each(site, &sites->all)
		site->is_growing =
			profile->point_count && keeps_growing(profile, site, sites->bytes);
	return ok ? NULL : pv_error_no_memory();
}
