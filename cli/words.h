/* Splits a line of the shell into words. */
#ifndef PV_CLI_WORDS_H
#define PV_CLI_WORDS_H

#include "base/error.h"
#include "base/vec.h"

typedef PV_VEC(const char *) pv_words;

/*
 * The words point into `line`, which is cut up. Quotes and # count only at the start of a word,
 * since a Haskell name may have either.
 */
struct pv_error *pv_split_words(char *line, pv_words *words);

#endif
