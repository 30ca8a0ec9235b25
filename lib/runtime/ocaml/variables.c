/* Where the runtime's variables are. */
#include "runtime/ocaml/instruction.h"
#include "runtime/ocaml/landmarks.h"

enum choice {
	FIRST,
	LAST
};

void pv_ocaml_mentions(struct pv_ocaml *ocaml, struct pv_ocaml_range function,
		       pv_mention_vec *mentions)
{
	struct pv_symbol symbol = {.address = function.start,
				   .size = function.end - function.start};
	struct pv_section text;
	mentions->count = 0;
	if (pv_ocaml_text_at(ocaml, function.start, &text))
		pv_ocaml_allocated(ocaml, pv_mentions_in(&text, &symbol, true, mentions));
}

static bool is_unnamed_data(struct pv_ocaml *ocaml, pv_addr address)
{
	struct pv_symbols *symbols = ocaml->runtime.symbols;
	const struct pv_image *image = NULL;
	struct pv_symbol symbol;
	struct pv_section data;
	return pv_symbols_segment(symbols, address, &image) == PV_SEGMENT_DATA &&
	       pv_symbols_section(symbols, image, ".data", &data) && address >= data.address &&
	       !(pv_symbols_before(symbols, address, &symbol) &&
		 address - symbol.address < symbol.size);
}

/* A file's own variable: by its symbol, or else as one that `function` mentions in this way. */
static pv_addr hidden(struct pv_ocaml *ocaml, const char *name, const char *function,
		      enum pv_mention_kind kind, enum choice choice)
{
	pv_mention_vec mentions = {0};
	pv_addr found = pv_ocaml_symbol(ocaml, name);
	if (found)
		return found;
	pv_ocaml_mentions(ocaml, pv_ocaml_extent(ocaml, function), &mentions);
	pv_vec_each(mention, &mentions)
		if (mention->kind == kind && (!found || choice == LAST) &&
		    is_unnamed_data(ocaml, mention->address))
			found = mention->address;
	pv_vec_deinit(&mentions);
	return found;
}

struct need {
	const char *name;
	pv_addr *address;
};

/* Those that have no address yet are looked for by name. */
static const char *missing(struct pv_ocaml *ocaml, const struct need *needs, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (!*needs[i].address)
			*needs[i].address = pv_ocaml_symbol(ocaml, needs[i].name);
		if (!*needs[i].address)
			return needs[i].name;
	}
	return NULL;
}

static const char *find_in_4(struct pv_ocaml *ocaml)
{
	struct pv_ocaml_addresses *at = &ocaml->at;
	at->finalisers[0] =
		hidden(ocaml, "finalisable_first", "caml_final_register", PV_MENTION_VALUE, FIRST);
	at->finalisers[1] =
		hidden(ocaml, "finalisable_last", "caml_final_register_called_without_value",
		       PV_MENTION_VALUE, FIRST);
	at->finalising = hidden(ocaml, "to_do_hd", "caml_final_do_roots", PV_MENTION_READ, LAST);
	at->tracked =
		hidden(ocaml, "entries_global", "caml_memprof_do_roots", PV_MENTION_VALUE, FIRST);
	at->threads = hidden(ocaml, "curr_thread", "caml_thread_self", PV_MENTION_READ, FIRST);
	const struct need needs[] = {{"Caml_state", &at->state},
				     {"caml_heap_start", &at->chunks},
				     {"caml_gc_phase", &at->phase},
				     {"caml_gc_sweep_hp", &at->sweep},
				     {"caml_fl_cur_wsz", &at->free_words},
				     {"caml_allocated_words", &at->allocated_words},
				     {"caml_atom_table", &at->atoms},
				     {"caml_ephe_list_head", &at->ephemerons},
				     {"finalisable_first", &at->finalisers[0]},
				     {"finalisable_last", &at->finalisers[1]},
				     {"to_do_hd", &at->finalising}};
	return missing(ocaml, needs, PV_COUNT(needs));
}

static const char *find_in_5(struct pv_ocaml *ocaml)
{
	struct pv_ocaml_addresses *at = &ocaml->at;
	at->domains = pv_ocaml_symbol(ocaml, "stw_domains");
	at->minor_started = pv_ocaml_symbol(ocaml, "caml_minor_cycles_started");
	at->minor_barrier = hidden(ocaml, "minor_gc_end_barrier", "caml_empty_minor_heap_promote",
				   PV_MENTION_READ, FIRST);
	at->spare_pools = hidden(ocaml, "pool_freelist", "caml_accum_orphan_heap_stats",
				 PV_MENTION_VALUE, FIRST);
	at->orphans =
		hidden(ocaml, "orph_structs", "caml_orphan_ephemerons", PV_MENTION_READ, FIRST);
	at->orphan_counts = hidden(ocaml, "orphaned_alloc_stats", "caml_accum_orphan_alloc_stats",
				   PV_MENTION_VALUE, LAST);
	at->threads = hidden(ocaml, "thread_table", "caml_thread_self", PV_MENTION_READ, FIRST);
	const struct need needs[] = {{"caml_minor_heaps_start", &at->minor_heaps},
				     {"caml_minor_heaps_end", &at->minor_heaps_end},
				     {"caml_global_heap_state", &at->colours},
				     {"caml_minor_collections_count", &at->minor_count},
				     {"caml_major_cycles_completed", &at->major_count},
				     {"caml_compactions_count", &at->compaction_count},
				     {"pool_freelist", &at->spare_pools},
				     {"orph_structs", &at->orphans},
				     {"orphaned_alloc_stats", &at->orphan_counts}};
	return missing(ocaml, needs, PV_COUNT(needs));
}

const char *pv_ocaml_find_variables(struct pv_ocaml *ocaml)
{
	struct pv_ocaml_addresses *at = &ocaml->at;
	const struct need needs[] = {{"caml_global_roots", &at->c_roots[0]},
				     {"caml_global_roots_young", &at->c_roots[1]},
				     {"caml_global_roots_old", &at->c_roots[2]},
				     {"caml_ephe_none", &at->no_key}};
	at->bigarray_ops = pv_ocaml_symbol(ocaml, "caml_ba_ops");
	at->named_values =
		hidden(ocaml, "named_value_table", "caml_named_value", PV_MENTION_VALUE, LAST);
	const char *lack = ocaml->layout->is_multicore ? find_in_5(ocaml) : find_in_4(ocaml);
	if (!at->threads && pv_ocaml_symbol(ocaml, "caml_thread_self"))
		return "for its list of threads";
	return lack ? lack : missing(ocaml, needs, PV_COUNT(needs));
}

/* A count, and an array whose first entry leads to a domain that agrees about its number. */
static bool is_domain_table(struct pv_ocaml *ocaml, pv_addr table)
{
	pv_addr slot = pv_ocaml_word(ocaml, pv_ocaml_field(ocaml, table, 1));
	pv_addr state = pv_ocaml_field(ocaml, slot, 1);
	pv_addr young = pv_ocaml_word(ocaml, state + ocaml->layout->state.young_start);
	return table % OCAML_WORD == 0 && pv_ocaml_word(ocaml, table) - 1 < PV_OCAML_MOST_DOMAINS &&
	       young && young >= pv_ocaml_word(ocaml, ocaml->at.minor_heaps) &&
	       young < pv_ocaml_word(ocaml, ocaml->at.minor_heaps_end) &&
	       pv_ocaml_int(ocaml, state + OCAML5_ID) == pv_ocaml_int(ocaml, slot);
}

pv_addr pv_ocaml_domain_table(struct pv_ocaml *ocaml)
{
	pv_mention_vec mentions = {0};
	if (!ocaml->at.domains)
		pv_ocaml_mentions(
			ocaml, pv_ocaml_extent(ocaml, "caml_try_run_on_all_domains_with_spin_work"),
			&mentions);
	pv_vec_each(mention, &mentions)
		if (mention->kind == PV_MENTION_READ && is_domain_table(ocaml, mention->address))
			ocaml->at.domains = mention->address;
	pv_vec_deinit(&mentions);
	return ocaml->at.domains;
}
