#include "runtime/ghc/birthmark.h"

#include <ctype.h>
#include <string.h>

#include "runtime/ghc/build.h"
#include "runtime/ghc/closure.h"
#include "runtime/ghc/mangling.h"
#include "runtime/ghc/place.h"
#include "symbols/mentions.h"

#define MOST_CENTRES 256
#define MOST_CANDIDATES 200
#define MOST_ENTRIES (1 << 24)
#define TEXT_MAX 512

/* Offsets in a module's list of -finfo-table-map entries, and in one entry. */
enum {
	IPE_COUNT = 16,
	IPE_9_6_STRINGS = 8,
	IPE_9_6_ENTRIES = 24,
	IPE_9_6_SIZE = 40,
	IPE_9_6_LABEL = 20,
	IPE_9_6_MODULE = 24,
	IPE_9_6_FILE = 28,
	IPE_COMPRESSED = 8,
	IPE_TABLES = 24,
	IPE_ENTRIES = 32,
	IPE_STRINGS = 48,
	IPE_MODULE = 68,
	IPE_SIZE = 24,
	IPE_LABEL = 12,
	IPE_FILE = 16 /* the span follows it, in both */
};

static const char *text_at(struct pv_ghc *ghc, pv_addr address)
{
	char text[TEXT_MAX] = {0};
	pv_memory_read(&ghc->memory, address, text, sizeof(text) - 1);
	return pv_ghc_string(ghc, "%s", text);
}

/* A span is "12:5-20" or "(12,5)-(14,3)". */
static void read_span(const char *span, struct pv_place *place)
{
	const char *second = strstr(span, "-(");
	place->line = strtoul(span + (*span == '('), NULL, 10);
	place->last_line = second ? strtoul(second + 2, NULL, 10) : 0;
	if (place->last_line <= place->line)
		place->last_line = 0;
}

static bool is_users_centre(struct pv_ghc *ghc, pv_addr centre)
{
	struct pv_symbol symbol;
	return pv_symbols_before(ghc->runtime.symbols, centre, &symbol) &&
	       symbol.address == centre && pv_ghc_is_users_symbol(symbol.name);
}

static struct pv_place centre_place(struct pv_ghc *ghc, pv_addr centre)
{
	const char *source = text_at(ghc, pv_ghc_word(ghc, centre + GHC_CC_SOURCE));
	struct pv_place place = {
		.function = pv_ghc_string(ghc, "%s.%s",
					  text_at(ghc, pv_ghc_word(ghc, centre + GHC_CC_MODULE)),
					  text_at(ghc, pv_ghc_word(ghc, centre + GHC_CC_LABEL))),
		.is_users = is_users_centre(ghc, centre)};
	const char *colon = strchr(source, ':');
	while (colon && colon[1] != '(' && !isdigit((unsigned char)colon[1]))
		colon = strchr(colon + 1, ':');
	if (colon)
		read_span(colon + 1, &place);
	place.file = place.line ? pv_ghc_string(ghc, "%.*s", (int)(colon - source), source) : NULL;
	return place;
}

/* A stack of only the built-in centres, as without -fprof-auto, says nothing. */
static bool from_cost_centres(struct pv_ghc *ghc, pv_addr object, pv_place_vec *places)
{
	bool has_line = false;
	pv_addr stack =
		ghc->layout->profiling ? pv_ghc_word(ghc, object + GHC_COST_CENTRE_STACK) : 0;
	for (; stack && places->count < MOST_CENTRES;
	     stack = pv_ghc_word(ghc, stack + GHC_CCS_CALLER)) {
		pv_addr centre = pv_ghc_word(ghc, stack + GHC_CCS_CENTRE);
		if (pv_symbols_segment(ghc->runtime.symbols, centre, NULL) != PV_SEGMENT_DATA)
			break;
		struct pv_place place = centre_place(ghc, centre);
		has_line |= place.line != 0;
		if (!pv_ghc_allocated(ghc, pv_vec_push(places, place)))
			break;
	}
	places->count = has_line ? places->count : 0;
	return has_line;
}

struct entry_search {
	struct pv_ghc *ghc;
	pv_addr table;
	struct pv_place place;
};

/* Each of the three is the address of an offset into the strings. */
static void read_entry(struct entry_search *search, pv_addr strings, pv_addr module, pv_addr label,
		       pv_addr file)
{
	struct pv_ghc *ghc = search->ghc;
	const char *name = text_at(ghc, strings + pv_ghc_field(ghc, label, 4));
	const char *home = text_at(ghc, strings + pv_ghc_field(ghc, module, 4));
	search->place.file = text_at(ghc, strings + pv_ghc_field(ghc, file, 4));
	if (*name)
		search->place.function = pv_ghc_string(ghc, "%s.%s", home, name);
	else
		search->place.module = home;
	read_span(text_at(ghc, strings + pv_ghc_field(ghc, file + 4, 4)), &search->place);
}

/*
 * By each module's symbol, since the runtime system's own list is emptied by the first lookup.
 * Lists that are compressed, which takes a special build of GHC, are passed over.
 */
static bool search_module(void *context, const struct pv_symbol *list)
{
	struct entry_search *search = context;
	struct pv_ghc *ghc = search->ghc;
	bool is_inline = ghc->layout->series == PV_GHC_9_6;
	pv_addr at = list->address;
	if (!pv_ghc_has_suffix(list->name, "_ipe_buf") ||
	    (!is_inline && pv_ghc_word(ghc, at + IPE_COMPRESSED)))
		return true;
	uint64_t count = PV_MIN(pv_ghc_word(ghc, at + IPE_COUNT), MOST_ENTRIES);
	for (uint64_t i = 0; i < count && !search->place.line; i++) {
		pv_addr entry = is_inline ? at + IPE_9_6_ENTRIES + i * IPE_9_6_SIZE
					  : pv_ghc_word(ghc, at + IPE_ENTRIES) + i * IPE_SIZE;
		pv_addr table =
			is_inline ? entry : pv_ghc_word(ghc, at + IPE_TABLES) + i * GHC_WORD;
		if (pv_ghc_word(ghc, table) != search->table)
			continue;
		if (is_inline)
			read_entry(search, pv_ghc_word(ghc, at + IPE_9_6_STRINGS),
				   entry + IPE_9_6_MODULE, entry + IPE_9_6_LABEL,
				   entry + IPE_9_6_FILE);
		else
			read_entry(search, pv_ghc_word(ghc, at + IPE_STRINGS), at + IPE_MODULE,
				   entry + IPE_LABEL, entry + IPE_FILE);
		search->place.is_users = pv_ghc_is_users_symbol(list->name);
	}
	return !search->place.line;
}

static bool from_table_map(struct pv_ghc *ghc, pv_addr table, pv_place_vec *places)
{
	struct entry_search search = {.ghc = ghc, .table = table};
	if (ghc->layout->series != PV_GHC_9_0)
		pv_symbols_each(ghc->runtime.symbols, search_module, &search);
	return search.place.line && pv_ghc_allocated(ghc, pv_vec_push(places, search.place));
}

static void add_candidates(struct pv_ghc *ghc, const struct pv_section *code, pv_addr address,
			   enum pv_mention_kind kind, struct pv_birthmark *mark)
{
	pv_mention_vec mentions = {0};
	pv_ghc_allocated(ghc, pv_mentions_of(code, address, &mentions));
	pv_vec_each(mention, &mentions) {
		struct pv_place place;
		if (mention->kind != kind || mark->candidates++ >= MOST_CANDIDATES)
			continue;
		pv_ghc_place(ghc, mention->pc, &place);
		pv_ghc_allocated(ghc, pv_vec_push(&mark->places, place));
	}
	pv_vec_deinit(&mentions);
}

/* To build an object, code takes the address of its table: directly, or from its imports. */
static bool from_code(struct pv_ghc *ghc, pv_addr table, struct pv_birthmark *mark)
{
	struct pv_symbols *symbols = ghc->runtime.symbols;
	const struct pv_image *image;
	for (size_t i = 0; (image = pv_symbols_image(symbols, i)); i++) {
		struct pv_section code, imports = {0};
		if (!(image->is_program || pv_ghc_is_library(image)) ||
		    !pv_symbols_section(symbols, image, ".text", &code))
			continue;
		add_candidates(ghc, &code, table, PV_MENTION_VALUE, mark);
		pv_symbols_section(symbols, image, ".got", &imports);
		for (pv_addr slot = imports.address; slot < imports.address + imports.size;
		     slot += GHC_WORD)
			if (pv_ghc_word(ghc, slot) == table)
				add_candidates(ghc, &code, slot, PV_MENTION_READ, mark);
	}
	return mark->candidates;
}

struct pv_error *pv_ghc_birthmark(struct pv_runtime *runtime, const struct pv_object *object,
				  struct pv_birthmark *mark)
{
	struct pv_ghc *ghc = pv_ghc_enter(runtime);
	const struct pv_ghc_info *info = ghc->types.items[object->type];
	/* The others are built, or rewritten, by the runtime system for any caller. */
	bool is_compiled = pv_ghc_is_constructor(info->type) || pv_ghc_is_function(info->type) ||
			   pv_ghc_is_thunk(info->type) || info->type == GHC_THUNK_SELECTOR;
	if (from_cost_centres(ghc, object->address, &mark->places))
		mark->source = "cost-centre";
	else if (is_compiled && from_table_map(ghc, info->address, &mark->places))
		mark->source = "ipe";
	else if (is_compiled && from_code(ghc, info->address, mark))
		mark->source = "candidates";
	return pv_ghc_leave(ghc, NULL);
}
