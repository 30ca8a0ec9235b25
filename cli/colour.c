#include "colour.h"

#include <regex.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DIM "2"
#define YELLOW "33"
#define CYAN "36"
#define BOLD_GREEN "1;32"

bool pv_wants_colour(int fd)
{
	const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");
	return isatty(fd) && !(refusal && *refusal) && terminal && strcmp(terminal, "dumb") != 0;
}

/* Leaves the text as it is if memory runs out. */
static void paint(struct pv_text *text, const char *pattern, const char *style)
{
	regex_t regex;
	if (!text->length || regcomp(&regex, pattern, REG_EXTENDED | REG_NEWLINE))
		return;
	struct pv_text painted = {0};
	size_t done = 0;
	regmatch_t match = {.rm_eo = (regoff_t)text->length};
	while (!regexec(&regex, text->data, 1, &match, REG_STARTEND)) {
		pv_text_append(&painted, text->data + done, (size_t)match.rm_so - done);
		pv_text_printf(&painted, "\033[%sm%.*s\033[0m", style, match.rm_eo - match.rm_so,
			       text->data + match.rm_so);
		done = (size_t)match.rm_eo;
		match = (regmatch_t){match.rm_eo, (regoff_t)text->length};
	}
	regfree(&regex);
	pv_text_append(&painted, text->data + done, text->length - done);
	pv_text_deinit(painted.failed ? &painted : text);
	if (painted.data)
		*text = painted;
}

void pv_colour_answer(struct pv_text *text)
{
	paint(text, "[^ \n(:\"]+\\.[a-z]+:[0-9]+(-[0-9]+)?", BOLD_GREEN);
	paint(text, "^%[0-9]+", CYAN);
	paint(text, "^ *Moment:", DIM);
}

void pv_colour_complaints(struct pv_text *text)
{
	paint(text, "^Warning:", YELLOW);
}
