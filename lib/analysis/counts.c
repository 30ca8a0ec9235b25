#include "analysis/counts.h"

#include <string.h>

#include "symbols/sorted.h"
#include "timeline/measure.h"

static struct pv_error *add_symbol(struct pv_symbols *symbols, const char *name,
				   pv_function_entry_vec *entries)
{
	struct pv_symbol symbol, frame;
	if (!pv_symbols_find(symbols, name, &symbol) || !symbol.in_code)
		return pv_error(
			PV_ERR_UNKNOWN_FUNCTION,
			"The program has no function, module or symbol %s. If the source "
			"has it, the compiler left it no code of its own, or its symbol was "
			"stripped. `calls --by time` shows names that --count takes.",
			name);
	if (symbol.is_resolver)
		return pv_error(
			PV_ERR_UNSUPPORTED,
			"%s is an indirect function, whose code is chosen for the CPU. Name "
			"that code, or a caller.",
			name);
	struct pv_function_entry entry = {.address = symbol.address, .name = symbol.name};
	entry.hides_caller = !pv_symbols_function(symbols, symbol.address, &frame) ||
			     frame.address != symbol.address;
	if (entry.hides_caller)
		entry.caveat =
			"A symbol that starts no ordinary function is counted each time "
			"that its first instruction runs, which may be more than once a call.";
	return pv_vec_push(entries, entry) ? NULL : pv_error_no_memory();
}

struct pv_error *pv_counts_add(struct pv_counts *counts, const char *name)
{
	struct pv_runtime *runtime = counts->runtime;
	pv_function_entry_vec entries = {0};
	struct pv_error *error = runtime->ops->list_functions(runtime, name, &entries);
	if (!error && !entries.count)
		error = add_symbol(runtime->symbols, name, &entries);
	pv_vec_each(entry, &entries)
		if (!error && !pv_vec_push(&counts->functions, (struct pv_count){.entry = *entry}))
			error = pv_error_no_memory();
	pv_vec_deinit(&entries);
	return error;
}

static int by_address(const void *left, const void *right)
{
	const struct pv_count *a = left, *b = right;
	return PV_COMPARE(a->entry.address, b->entry.address);
}

static int by_calls(const void *left, const void *right)
{
	const struct pv_count *a = left, *b = right;
	return a->calls == b->calls ? by_address(a, b) : PV_COMPARE(b->calls, a->calls);
}

static int compare_names(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) : !a - !b;
}

static int by_identity(const void *left, const void *right)
{
	const struct pv_caller *a = left, *b = right;
	int order = b->is_known - a->is_known;
	order = order ? order : compare_names(a->place.function, b->place.function);
	return order ? order : compare_names(a->place.symbol, b->place.symbol);
}

static int callers_by_calls(const void *left, const void *right)
{
	const struct pv_caller *a = left, *b = right;
	return a->calls == b->calls ? by_identity(a, b) : PV_COMPARE(b->calls, a->calls);
}

static void drop_repeats(struct pv_counts *counts)
{
	struct pv_count *all = counts->functions.items;
	size_t kept = 1;
	qsort(all, counts->functions.count, sizeof(*all), by_address);
	for (size_t i = 1; i < counts->functions.count; i++)
		if (all[i].entry.address != all[kept - 1].entry.address)
			all[kept++] = all[i];
	counts->functions.count = kept;
}

static struct pv_error *add_tally(struct pv_counts *counts, const struct pv_arrivals *tally)
{
	struct pv_count *count = &counts->functions.items[tally->function];
	struct pv_caller caller = {.is_known = tally->arrival != PV_ARRIVAL_UNKNOWN,
				   .calls = tally->count};
	if (tally->arrival == PV_ARRIVAL_LOOP) {
		count->loops += tally->count;
		return NULL;
	}
	count->calls += tally->count;
	if (tally->arrival == PV_ARRIVAL_TAIL_CALL)
		caller.tail_calls = tally->count;
	if (tally->from)
		counts->runtime->ops->place(counts->runtime, tally->from, &caller.place);
	return pv_vec_push(&count->callers, caller) ? NULL : pv_error_no_memory();
}

/* From one for each instruction to one for each function. */
static void merge_callers(struct pv_count *count)
{
	struct pv_caller *all = count->callers.items;
	size_t kept = 1;
	if (!count->callers.count)
		return;
	qsort(all, count->callers.count, sizeof(*all), by_identity);
	for (size_t i = 1; i < count->callers.count; i++) {
		if (by_identity(&all[i], &all[kept - 1])) {
			all[kept++] = all[i];
			continue;
		}
		all[kept - 1].calls += all[i].calls;
		all[kept - 1].tail_calls += all[i].tail_calls;
	}
	count->callers.count = kept;
	qsort(all, kept, sizeof(*all), callers_by_calls);
}

static bool is_go_between(void *context, const struct pv_symbol *function)
{
	struct pv_runtime *runtime = ((struct pv_counts *)context)->runtime;
	return runtime->ops->is_go_between && runtime->ops->is_go_between(runtime, function);
}

static void announce(void *context, size_t traps)
{
	struct pv_counts *counts = context;
	counts->announce(counts->context, traps);
}

struct pv_error *pv_counts_take(struct pv_counts *counts, struct pv_timeline *timeline)
{
	struct pv_runtime *runtime = counts->runtime;
	if (!counts->functions.count)
		return NULL;
	drop_repeats(counts);
	struct pv_counted *counted = calloc(counts->functions.count, sizeof(*counted));
	if (!counted)
		return pv_error_no_memory();
	for (size_t i = 0; i < counts->functions.count; i++) {
		const struct pv_function_entry *entry = &counts->functions.items[i].entry;
		counted[i] = (struct pv_counted){entry->address, entry->hides_caller};
	}
	struct pv_call_counter counter = {.symbols = runtime->symbols,
					  .functions = counted,
					  .function_count = counts->functions.count,
					  .is_go_between = is_go_between,
					  .announce = announce,
					  .context = counts};
	struct pv_error *error = timeline->ops->count_calls(timeline, &counter);
	for (size_t i = 0; !error && i < counter.tallies.count; i++)
		error = add_tally(counts, &counter.tallies.items[i]);
	counts->falls_short = counter.falls_short;
	pv_vec_deinit(&counter.tallies);
	free(counted);
	PV_TRY(error);
	pv_vec_each(count, &counts->functions) {
		runtime->ops->place(runtime, count->entry.address, &count->place);
		count->place.function = count->entry.name;
		merge_callers(count);
	}
	qsort(counts->functions.items, counts->functions.count, sizeof(struct pv_count), by_calls);
	return NULL;
}

void pv_counts_deinit(struct pv_counts *counts)
{
	pv_vec_each(count, &counts->functions)
		pv_vec_deinit(&count->callers);
	pv_vec_deinit(&counts->functions);
}
