/*
 * The log's smallest parts: numbers, strings, and tagged records that carry their own length.
 * docs/recording.md describes the bytes. Failure is remembered, so callers check once, at the end.
 */
#ifndef PV_REPLAY_FORMAT_CODEC_H
#define PV_REPLAY_FORMAT_CODEC_H

#include "base/error.h"
#include "base/text.h"

/* A reader may skip an unknown chunk or record from this tag up, and no other. */
#define PV_FIRST_OPTIONAL_TAG 64

void pv_put_number(struct pv_text *out, uint64_t value);
/* Little-endian, in `width` bytes. */
void pv_put_fixed(struct pv_text *out, uint64_t value, unsigned width);
void pv_put_bytes(struct pv_text *out, const void *bytes, size_t size);
void pv_put_string(struct pv_text *out, const char *string);
/* Appends `body` as a record, and empties it. */
void pv_put_record(struct pv_text *out, unsigned tag, struct pv_text *body);

struct pv_cursor {
	const uint8_t *next;
	size_t left;
	bool failed; /* after which every number is 0 and every string empty */
};

void pv_cursor_require(struct pv_cursor *in, bool condition);
uint64_t pv_get_number(struct pv_cursor *in);
uint64_t pv_get_at_most(struct pv_cursor *in, uint64_t limit);
uint64_t pv_get_fixed(struct pv_cursor *in, unsigned width);
struct pv_cursor pv_get_bytes(struct pv_cursor *in);
/* Points into the input. */
const char *pv_get_string(struct pv_cursor *in);
/* False at the end of the input, or on failure. */
bool pv_get_record(struct pv_cursor *in, uint64_t *tag, struct pv_cursor *body);

PV_MAKES_ERROR struct pv_error *pv_error_damaged(const char *what);
/* NULL if the tag may be skipped. */
struct pv_error *pv_unknown_tag(const char *what, uint64_t tag);

#endif
