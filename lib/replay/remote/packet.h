/*
 * The syntax of GDB's remote protocol: frames, hexadecimal and fields. It does no I/O, and trusts
 * nothing that it is given.
 */
#ifndef PV_REPLAY_REMOTE_PACKET_H
#define PV_REPLAY_REMOTE_PACKET_H

#include "base/text.h"
#include "base/vec.h"

/* The longest packet that we take. */
#define PV_PACKET_LIMIT 0x40000

enum pv_frame {
	PV_FRAME_INCOMPLETE,
	PV_FRAME_PACKET,   /* `payload` holds it, until the next byte */
	PV_FRAME_DAMAGED,  /* a wrong checksum, or too long */
	PV_FRAME_INTERRUPT /* Ctrl-C */
};

/* Starts as {0}. */
struct pv_deframer {
	enum {
		PV_BETWEEN_PACKETS,
		PV_IN_PAYLOAD,
		PV_AT_CHECKSUM,
		PV_IN_CHECKSUM
	} state;
	struct pv_text payload;
	uint8_t sum;
	char checksum[3];
	bool too_long;
};

enum pv_frame pv_deframer_feed(struct pv_deframer *deframer, char byte);
void pv_deframer_deinit(struct pv_deframer *deframer);

/* These three append to `out`. */
void pv_packet_frame(struct pv_text *out, const char *payload, size_t length);
void pv_packet_hex(struct pv_text *out, const void *bytes, size_t length);
void pv_packet_binary(struct pv_text *out, const void *bytes, size_t length);

/* Each of these moves `*cursor` past what it read, or is false and leaves it alone. */
bool pv_scan_literal(const char **cursor, const char *literal);
bool pv_scan_number(const char **cursor, uint64_t *value);
bool pv_scan_bytes(const char **cursor, void *bytes, size_t length);
/* "ADDRESS,LENGTH" */
bool pv_scan_range(const char **cursor, uint64_t *address, uint64_t *length);
/* "pPID.TID" or "TID". Both "any thread" and "all threads" give 0. */
bool pv_scan_thread(const char **cursor, int64_t *thread);

/* Strings in hexadecimal, with a colon between them, as rr's commands and our own travel. */
typedef PV_VEC(char *) pv_fields;

/* `fields` starts as {0}, and needs `pv_fields_deinit` whatever the result. */
bool pv_fields_parse(const char *text, pv_fields *fields);
void pv_fields_deinit(pv_fields *fields);
/* "" if there is no such field. */
const char *pv_field(const pv_fields *fields, size_t index);
/* Appends a field, after a colon unless `out` is empty. */
PV_PRINTF(2, 3) void pv_field_add(struct pv_text *out, const char *format, ...);

#endif
