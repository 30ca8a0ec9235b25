#include "runtime/gambit/globals.h"

#define MOST_SYMBOLS ((uint64_t)1 << 24)

struct listing {
	struct pv_gambit *gambit;
	bool of_keywords;
	uint64_t table, bucket, symbol, count;
};

/* The table's first field only counts the symbols. False after the last. */
static bool next_symbol(struct listing *listing)
{
	struct pv_gambit *gambit = listing->gambit;
	if (listing->symbol)
		listing->symbol = pv_gambit_field(gambit, listing->symbol, GAMBIT_SYMBOL_NEXT);
	else
		listing->table = pv_gambit_state(
			gambit, listing->of_keywords ? GAMBIT_KEYWORD_TABLE : GAMBIT_SYMBOL_TABLE);
	while (listing->count++ < MOST_SYMBOLS) {
		if (listing->of_keywords ? pv_gambit_is(gambit, listing->symbol, GAMBIT_KEYWORD,
							GAMBIT_SYMBOL_NEXT + 1)
					 : pv_gambit_is(gambit, listing->symbol, GAMBIT_SYMBOL,
							GAMBIT_SYMBOL_GLOBAL + 1))
			return true;
		if (!pv_gambit_is(gambit, listing->table, GAMBIT_VECTOR, ++listing->bucket + 1))
			break;
		listing->symbol = pv_gambit_field(gambit, listing->table, listing->bucket);
	}
	return false;
}

/* Symbols and compiled procedures are permanent, so what is learnt is kept. */
static void note_symbol(struct pv_gambit *gambit, uint64_t symbol)
{
	pv_addr variable = pv_gambit_field(gambit, symbol, GAMBIT_SYMBOL_GLOBAL);
	if (!variable)
		return;
	uint64_t value = pv_gambit_word(gambit, variable);
	uint64_t other = (uint64_t)pv_map_get(&gambit->symbols, value);
	pv_gambit_allocated(gambit, pv_map_put(&gambit->symbols, variable, (void *)symbol));
	if (!pv_gambit_is(gambit, value, GAMBIT_PROCEDURE, 0) ||
	    pv_gambit_kind(pv_gambit_header(gambit, value)) != GAMBIT_PERMANENT)
		return;
	symbol = other && other != symbol ? GAMBIT_FALSE : symbol;
	pv_gambit_allocated(gambit, pv_map_put(&gambit->symbols, value, (void *)symbol));
}

const char *pv_gambit_global_name(struct pv_gambit *gambit, uint64_t key)
{
	if (!pv_map_get(&gambit->symbols, key) && !gambit->now.knows_globals) {
		for (struct listing listing = {.gambit = gambit}; next_symbol(&listing);)
			note_symbol(gambit, listing.symbol);
		gambit->now.knows_globals = true;
	}
	return pv_gambit_text(gambit, (uint64_t)pv_map_get(&gambit->symbols, key));
}

bool pv_gambit_is_interned(struct pv_gambit *gambit, const char *name)
{
	const char *kept = pv_gambit_string(gambit, "%s", name);
	for (struct listing listing = {.gambit = gambit}; next_symbol(&listing);)
		if (pv_gambit_text(gambit, listing.symbol) == kept)
			return true;
	return false;
}

static uint64_t size_of(struct pv_gambit *gambit, uint64_t object)
{
	return GAMBIT_AT(1 + pv_gambit_words(pv_gambit_header(gambit, object)));
}

struct pv_error *pv_gambit_permanent_bytes(struct pv_runtime *runtime, uint64_t *bytes)
{
	struct pv_gambit *gambit = pv_gambit_enter(runtime);
	*bytes = 0;
	for (int of_keywords = 0; of_keywords < 2; of_keywords++)
		for (struct listing listing = {.gambit = gambit, of_keywords};
		     next_symbol(&listing);)
			*bytes += size_of(gambit, listing.symbol) +
				  size_of(gambit, pv_gambit_field(gambit, listing.symbol, 0));
	return pv_gambit_leave(gambit, NULL);
}

uint64_t pv_gambit_global_value(struct pv_gambit *gambit, uint64_t symbol)
{
	return pv_gambit_is(gambit, symbol, GAMBIT_SYMBOL, GAMBIT_SYMBOL_GLOBAL + 1)
		       ? pv_gambit_word(gambit,
					pv_gambit_field(gambit, symbol, GAMBIT_SYMBOL_GLOBAL))
		       : 0;
}
