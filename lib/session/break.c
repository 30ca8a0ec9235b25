/* The moments break:SYMBOL[:N], break:FUNCTION[:N] and break:FILE:LINE[:N]. */
#include <ctype.h>
#include <limits.h>
#include <string.h>

#include "runtime/script.h"
#include "session/internal.h"

struct search {
	char *name;			   /* the symbol, the function, or the file */
	unsigned line;			   /* 0 for a symbol */
	struct pv_function_entry function; /* its address is 0 unless `name` is known to be one */
	uint64_t wanted, hits;
	bool ever_found;
	PV_VEC(struct pv_probe) probes; /* the place's, and then the loader's if it is needed */
	size_t place_count;
	pv_addr loader;
};

/* Takes ":NUMBER" off the end. */
static bool cut_number(char *text, uint64_t *number)
{
	char *colon = strrchr(text, ':');
	if (!colon || !colon[1] || colon[1 + strspn(colon + 1, "0123456789")])
		return false;
	*number = pv_parse_ordinal(colon + 1);
	*colon = '\0';
	return true;
}

/* NAME:7 is a line if NAME ends as a file's does, and a count after Main.handle or f.part.0. */
static bool looks_like_file(const char *name)
{
	static const char *const extensions[] = {"hs", "lhs", "hsc", "chs", "cmm", "x",	  "y",	"c",
						 "h",  "cc",  "cpp", "cxx", "hh",  "hpp", "s",	"S",
						 "rs", "go",  "ml",  "mll", "mly", "rb",  "scm"};
	const char *dot = strrchr(name, '.');
	for (size_t i = 0; dot && i < PV_COUNT(extensions); i++)
		if (!strcmp(dot + 1, extensions[i]))
			return true;
	return strchr(name, '/');
}

static struct pv_error *find_function(struct pv_session *session, const char *name, bool own_only,
				      struct pv_function_entry *entry)
{
	struct pv_runtime *runtime;
	struct pv_error *error = pv_session_runtime(session, &runtime);
	/* None of the program's own code runs before the loader has brought in its runtime. */
	if (error && error->code == PV_ERR_HEAP_UNAVAILABLE) {
		pv_error_free(error);
		error = pv_seek_runtime(session, &runtime);
	}
	PV_TRY(error);
	return runtime->ops->find_function(runtime, name, own_only, entry);
}

/* Main.go and </> look like files. */
static bool is_file(struct pv_session *session, const char *name)
{
	struct pv_function_entry entry;
	return looks_like_file(name) &&
	       (islower((unsigned char)*name) || strstr(name, ".hs") ||
		!pv_succeeded(find_function(session, name, false, &entry)));
}

static struct pv_error *parse(struct pv_session *session, struct search *search, const char *place)
{
	uint64_t last = 1, line = 0;
	bool numbered = cut_number(search->name, &last);
	bool is_line = numbered && cut_number(search->name, &line);
	search->wanted = last;
	if (!is_line && is_file(session, search->name)) {
		is_line = true;
		line = numbered ? last : 0;
		search->wanted = 1;
	}
	search->line = (unsigned)line;
	if (*search->name && search->wanted && (!is_line || (line && line <= UINT_MAX)))
		return NULL;
	return pv_error(PV_ERR_USAGE,
			"break:%s is no moment. Write break:SYMBOL[:N], break:FUNCTION[:N] or "
			"break:FILE:LINE[:N], counting "
			"from 1.",
			place);
}

static const struct pv_image *image_at(struct pv_symbols *symbols, pv_addr address)
{
	const struct pv_image *image;
	pv_symbols_segment(symbols, address, &image);
	return image;
}

/* `settled` says that no library could change the answer. */
static struct pv_error *find_symbol(struct search *search, struct pv_symbols *symbols,
				    pv_addr_vec *addresses, bool *settled)
{
	struct pv_symbol symbol;
	if (search->function.address) {
		*settled = true;
		return pv_vec_push(addresses, search->function.address) ? NULL
									: pv_error_no_memory();
	}
	if (!pv_symbols_find(symbols, search->name, &symbol))
		return NULL;
	const struct pv_image *image = image_at(symbols, symbol.address);
	*settled = image && image->is_program;
	/* The loader has its own read, mmap and so on, which show only if it has a debug file. */
	if (!*settled && !symbol.is_global && image == image_at(symbols, search->loader))
		return NULL;
	if (!symbol.in_code && !*settled)
		return NULL;
	if (!symbol.in_code)
		return pv_error(
			PV_ERR_NO_MOMENT,
			"%s is data, so it is never reached. Name a function, or FILE:LINE.",
			search->name);
	if (symbol.is_resolver)
		return pv_error(
			PV_ERR_UNSUPPORTED,
			"%s is an indirect function, whose code is chosen for the CPU. Name that "
			"code, or a caller.",
			search->name);
	return pv_vec_push(addresses, symbol.address) ? NULL : pv_error_no_memory();
}

static bool add_probe(struct search *search, pv_addr address)
{
	pv_vec_each(probe, &search->probes)
		if (probe->address == address)
			return true;
	return pv_vec_push(&search->probes,
			   (struct pv_probe){.kind = PV_PROBE_CODE, .address = address});
}

/* NULL unless the program is an interpreter, and that has been loaded. */
static const struct pv_script_ops *script_of(struct pv_session *session)
{
	struct pv_runtime *runtime;
	return pv_succeeded(pv_session_runtime(session, &runtime)) ? runtime->ops->script : NULL;
}

static bool is_in_script(struct pv_session *session, const struct search *search)
{
	const struct pv_script_ops *script = script_of(session);
	return script && script->claims(session->runtime,
					&(struct pv_script_place){search->name, search->line});
}

/* Looks for the place in what is mapped now. */
static struct pv_error *set_probes(struct pv_session *session, struct search *search)
{
	struct pv_symbols *symbols;
	struct pv_probe loader;
	PV_TRY(pv_session_symbols(session, &symbols));
	search->loader = pv_loader_probe(symbols, &loader) ? loader.address : 0;

	pv_addr_vec addresses = {0};
	bool settled = false, ok = true;
	struct pv_error *error =
		search->line ? pv_symbols_line(symbols, search->name, search->line, &addresses)
			     : find_symbol(search, symbols, &addresses, &settled);
	search->probes.count = 0;
	pv_vec_each(address, &addresses)
		ok = ok && add_probe(search, *address);
	pv_vec_deinit(&addresses);
	search->place_count = search->probes.count;
	search->ever_found |= search->place_count > 0;
	if (settled)
		search->loader = 0;
	ok = ok && (!search->loader || add_probe(search, search->loader));
	return error || ok ? error : pv_error_no_memory();
}

static bool count_hit(void *context, const struct pv_stop *hit)
{
	struct search *search = context;
	search->hits += hit->probe < search->place_count;
	return search->hits == search->wanted || hit->thread.regs.r[PV_RIP] == search->loader;
}

static struct pv_error *not_found(struct pv_session *session, const struct search *search)
{
	const char *name = search->name;
	if (search->line && !pv_symbols_program_has_dwarf(session->symbols))
		return pv_error(
			PV_ERR_NO_MOMENT,
			"The program has no line numbers, so %s:%u cannot be found. Compile it "
			"with -g, or name a symbol.",
			name, search->line);
	if (search->line)
		return pv_error(
			PV_ERR_NO_MOMENT,
			"No code is marked as %s:%u. Optimisation leaves many lines with none: "
			"try the function's first line, or a symbol.",
			name, search->line);
	return pv_error(PV_ERR_NO_MOMENT,
			"Neither the program nor its libraries have a symbol %s. Use one that `nm` "
			"prints, or break:FILE:LINE.",
			name);
}

static struct pv_error *too_few_hits(const struct search *search, const char *place)
{
	if (search->function.address)
		return pv_error(
			PV_ERR_NO_MOMENT,
			"There is no break:%s: %s is called %" PRIu64
			" time%s in this recording, apart from any calls that were inlined. "
			"Choose %s.",
			place, search->function.name, search->hits, search->hits == 1 ? "" : "s",
			search->hits ? "a lower count" : "a caller, or break:FILE:LINE");
	if (!search->hits)
		return pv_error(
			PV_ERR_NO_MOMENT,
			"There is no break:%s: that place is never reached in this recording. "
			"Choose another, or `peak`.",
			place);
	return pv_error(PV_ERR_NO_MOMENT,
			"There is no break:%s: that place is reached only %" PRIu64
			" time%s. Choose a lower count.",
			place, search->hits, search->hits == 1 ? "" : "s");
}

static struct pv_error *run_search(struct pv_session *session, struct search *search)
{
	struct pv_timeline *timeline = session->host.timeline;
	struct pv_stop stop = {.reason = PV_STOP_PROBE};
	PV_TRY(set_probes(session, search));
	/* No run stops where it began, which is the entry point of a static program. */
	PV_TRY(pv_target_thread(timeline->target, &stop.thread));
	for (size_t i = 0; i < search->place_count; i++)
		search->hits += search->probes.items[i].address == stop.thread.regs.r[PV_RIP];

	while (search->hits < search->wanted && search->probes.count) {
		struct pv_run run = {.probes = search->probes.items,
				     .probe_count = search->probes.count,
				     .is_sweep = pv_session_may_sweep(session),
				     .accept = count_hit,
				     .context = search};
		PV_TRY(timeline->ops->run(timeline, &run, &stop));
		if (stop.reason != PV_STOP_PROBE)
			break;
		if (search->hits < search->wanted && !search->ever_found &&
		    is_in_script(session, search))
			break;
		if (search->hits < search->wanted)
			PV_TRY(set_probes(session, search));
	}
	return NULL;
}

/* Passes on only a failure that looking for a symbol instead would not mend. */
static struct pv_error *unless_absent(struct pv_error *error)
{
	if (error && error->code != PV_ERR_NO_MOMENT && error->code != PV_ERR_NO_RUNTIME &&
	    error->code != PV_ERR_UNSUPPORTED)
		return error;
	pv_error_free(error);
	return NULL;
}

/* The user's `main` or `schedule` is hidden by the runtime's. */
static void warn_if_hiding(struct pv_session *session, const struct pv_symbol *symbol)
{
	struct pv_function_entry hidden;
	if (pv_succeeded(find_function(session, symbol->name, true, &hidden)) &&
	    hidden.address - symbol->address >= symbol->size)
		pv_session_warn(session,
				"%s is taken as a symbol. For the function of that name, write %s.",
				symbol->name, hidden.name);
}

/* The program's symbols come first, then its own functions, and then what its libraries have. */
static struct pv_error *look_in_program(struct pv_session *session, struct search *search)
{
	const char *name = search->name;
	struct pv_symbols *symbols;
	struct pv_symbol symbol;
	PV_TRY(pv_session_symbols(session, &symbols));
	if (pv_symbols_find(symbols, name, &symbol) && symbol.in_code) {
		symbol.name = name; /* the symbols may be read again on the way */
		warn_if_hiding(session, &symbol);
		return NULL;
	}
	bool is_qualified = isupper((unsigned char)*name) && strchr(name, '.');
	struct pv_error *error = find_function(session, name, !is_qualified, &search->function);
	return is_qualified && error && error->code == PV_ERR_NO_MOMENT ? error
									: unless_absent(error);
}

/* For a name that no library turned out to have as a symbol. */
static struct pv_error *look_in_packages(struct pv_session *session, struct search *search)
{
	struct pv_timeline *timeline = session->host.timeline;
	struct pv_runtime *runtime;
	if (!pv_succeeded(pv_session_runtime(session, &runtime)))
		return NULL;
	PV_TRY(timeline->ops->seek(timeline, session->start));
	PV_TRY(find_function(session, search->name, false, &search->function));
	pv_session_warn(session, "The program has no %s of its own, so this is %s.", search->name,
			search->function.name);
	return run_search(session, search);
}

static struct pv_error *look_in_script(struct pv_session *session, struct search *search,
				       const char *place)
{
	PV_TRY(pv_seek_in_script(session, &(struct pv_script_place){search->name, search->line},
				 search->wanted, &search->hits, &search->ever_found));
	if (search->hits == search->wanted)
		return NULL;
	if (search->ever_found)
		return too_few_hits(search, place);
	if (search->line)
		return pv_error(
			PV_ERR_NO_MOMENT,
			"No statement starts at %s:%u in the files that the program loaded. "
			"Check the name, or try the line where the statement begins.",
			search->name, search->line);
	return pv_error(
		PV_ERR_NO_MOMENT,
		"No `def` in the files that the program loaded is known as %s, and the "
		"interpreter has no such symbol. Write a method as its `def` does, alone or "
		"after the class or module around that, or use FILE:LINE.",
		search->name);
}

static struct pv_error *seek_place(struct pv_session *session, struct search *search,
				   const char *place)
{
	PV_TRY(parse(session, search, place));
	if (is_in_script(session, search))
		return look_in_script(session, search, place);
	if (!search->line)
		PV_TRY(look_in_program(session, search));
	PV_TRY(run_search(session, search));
	if (!search->ever_found && script_of(session))
		return look_in_script(session, search, place);
	if (!search->line && !search->ever_found)
		PV_TRY(look_in_packages(session, search));
	if (search->function.caveat)
		pv_session_warn(session, "%s", search->function.caveat);
	if (search->hits == search->wanted)
		return NULL;
	return search->ever_found ? too_few_hits(search, place) : not_found(session, search);
}

struct pv_error *pv_seek_break(struct pv_session *session, const char *place)
{
	struct search search = {.name = strdup(place)};
	struct pv_error *error =
		search.name ? seek_place(session, &search, place) : pv_error_no_memory();
	pv_vec_deinit(&search.probes);
	free(search.name);
	return error;
}
