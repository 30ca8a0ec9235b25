#include "words.h"

#include <string.h>

#define BLANKS " \t\r\n"

/* The quote that ends the word, or NULL. */
static char *closing_quote(char *opening)
{
	char *quote = opening;
	while ((quote = strchr(quote + 1, *opening)) && quote[1] && !strchr(BLANKS, quote[1]))
		continue;
	return quote;
}

struct pv_error *pv_split_words(char *line, pv_words *words)
{
	for (char *word = line; *(word += strspn(word, BLANKS)) && *word != '#';) {
		char *end = word + strcspn(word, BLANKS);
		if (*word == '\'' || *word == '"') {
			end = closing_quote(word);
			if (!end)
				return pv_error(PV_ERR_USAGE, "The quote %c is never closed.",
						*word);
			word++;
		}
		if (!pv_vec_push(words, word))
			return pv_error_no_memory();
		word = end + (*end != '\0');
		*end = '\0';
	}
	return NULL;
}
