/* The moment and the warnings of an answer, as the public API gives them. */
#ifndef PV_API_NOTES_H
#define PV_API_NOTES_H

#include "api/provenance.h"
#include "session/session.h"

/* Starts with `pv_api_notes_clear` of a {0}. */
struct pv_api_notes {
	struct provenance_notes shown;
	PV_VEC(char *) warnings;
};

/* Frees all that they hold, and leaves them about no moment. */
void pv_api_notes_clear(struct pv_api_notes *notes);
/* Takes the moment of `more`, and copies those of its warnings that are new. */
struct pv_error *pv_api_notes_add(struct pv_api_notes *notes, const struct pv_answer_notes *more);

#endif
