/* Colour for a terminal, added to finished text. That text has no escapes of its own. */
#ifndef PV_CLI_COLOUR_H
#define PV_CLI_COLOUR_H

#include "base/text.h"

/* On a terminal that can show it, unless NO_COLOR is set. */
bool pv_wants_colour(int fd);
/* Brings out source places and the numbers of results, and dims the moment. */
void pv_colour_answer(struct pv_text *text);
/* Brings out the word "Warning:". */
void pv_colour_complaints(struct pv_text *text);

#endif
