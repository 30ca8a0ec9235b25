#include "replay/remote/packet.h"

#include <string.h>

#define CTRL_C '\003'

static int digit_value(char digit)
{
	if (digit >= '0' && digit <= '9')
		return digit - '0';
	if (digit >= 'a' && digit <= 'f')
		return digit - 'a' + 10;
	if (digit >= 'A' && digit <= 'F')
		return digit - 'A' + 10;
	return -1;
}

static void start_packet(struct pv_deframer *deframer)
{
	pv_text_deinit(&deframer->payload);
	*deframer = (struct pv_deframer){.state = PV_IN_PAYLOAD};
	pv_text_append(&deframer->payload, "", 0);
}

static enum pv_frame finish_packet(struct pv_deframer *deframer)
{
	const char *cursor = deframer->checksum;
	uint8_t stated;
	deframer->state = PV_BETWEEN_PACKETS;
	if (deframer->too_long || deframer->payload.failed || !pv_scan_bytes(&cursor, &stated, 1))
		return PV_FRAME_DAMAGED;
	return stated == deframer->sum ? PV_FRAME_PACKET : PV_FRAME_DAMAGED;
}

enum pv_frame pv_deframer_feed(struct pv_deframer *deframer, char byte)
{
	if (byte == '$') {
		start_packet(deframer);
		return PV_FRAME_INCOMPLETE;
	}
	switch (deframer->state) {
	case PV_BETWEEN_PACKETS:
		return byte == CTRL_C ? PV_FRAME_INTERRUPT : PV_FRAME_INCOMPLETE;
	case PV_IN_PAYLOAD:
		if (byte == '#') {
			deframer->state = PV_AT_CHECKSUM;
		} else if (deframer->payload.length == PV_PACKET_LIMIT) {
			deframer->too_long = true;
		} else {
			deframer->sum += (uint8_t)byte;
			pv_text_append(&deframer->payload, &byte, 1);
		}
		break;
	case PV_AT_CHECKSUM:
		deframer->checksum[0] = byte;
		deframer->state = PV_IN_CHECKSUM;
		break;
	case PV_IN_CHECKSUM:
		deframer->checksum[1] = byte;
		return finish_packet(deframer);
	}
	return PV_FRAME_INCOMPLETE;
}

void pv_deframer_deinit(struct pv_deframer *deframer)
{
	pv_text_deinit(&deframer->payload);
}

void pv_packet_frame(struct pv_text *out, const char *payload, size_t length)
{
	uint8_t sum = 0;
	for (size_t i = 0; i < length; i++)
		sum += (uint8_t)payload[i];
	pv_text_append(out, "$", 1);
	pv_text_append(out, payload, length);
	pv_text_printf(out, "#%02x", sum);
}

void pv_packet_hex(struct pv_text *out, const void *bytes, size_t length)
{
	static const char digits[] = "0123456789abcdef";
	const uint8_t *next = bytes;
	char chunk[512];
	while (length) {
		size_t used = 0;
		for (; length && used < sizeof(chunk); length--, next++) {
			chunk[used++] = digits[*next >> 4];
			chunk[used++] = digits[*next & 15];
		}
		pv_text_append(out, chunk, used);
	}
}

void pv_packet_binary(struct pv_text *out, const void *bytes, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		char byte = ((const char *)bytes)[i];
		if (byte == '$' || byte == '#' || byte == '}' || byte == '*') {
			pv_text_append(out, "}", 1);
			byte ^= 0x20;
		}
		pv_text_append(out, &byte, 1);
	}
}

bool pv_scan_literal(const char **cursor, const char *literal)
{
	size_t length = strlen(literal);
	if (strncmp(*cursor, literal, length) != 0)
		return false;
	*cursor += length;
	return true;
}

bool pv_scan_number(const char **cursor, uint64_t *value)
{
	const char *at = *cursor;
	for (*value = 0; digit_value(*at) >= 0; at++) {
		if (*value >> 60)
			return false;
		*value = *value << 4 | (uint64_t)digit_value(*at);
	}
	if (at == *cursor)
		return false;
	*cursor = at;
	return true;
}

bool pv_scan_bytes(const char **cursor, void *bytes, size_t length)
{
	const char *at = *cursor;
	for (size_t i = 0; i < length; i++, at += 2) {
		int high = digit_value(at[0]);
		int low = high < 0 ? -1 : digit_value(at[1]);
		if (low < 0)
			return false;
		((uint8_t *)bytes)[i] = (uint8_t)(high << 4 | low);
	}
	*cursor = at;
	return true;
}

bool pv_scan_range(const char **cursor, uint64_t *address, uint64_t *length)
{
	const char *at = *cursor;
	if (!pv_scan_number(&at, address) || !pv_scan_literal(&at, ",") ||
	    !pv_scan_number(&at, length))
		return false;
	*cursor = at;
	return true;
}

static bool scan_id(const char **cursor, uint64_t *id)
{
	*id = 0;
	return pv_scan_literal(cursor, "-1") || (pv_scan_number(cursor, id) && *id <= INT32_MAX);
}

bool pv_scan_thread(const char **cursor, int64_t *thread)
{
	const char *at = *cursor;
	uint64_t process, id = 0;
	bool has_process = pv_scan_literal(&at, "p");
	if (has_process && !scan_id(&at, &process))
		return false;
	if ((!has_process || pv_scan_literal(&at, ".")) && !scan_id(&at, &id))
		return false;
	*thread = (int64_t)id;
	*cursor = at;
	return true;
}

bool pv_fields_parse(const char *text, pv_fields *fields)
{
	do {
		size_t length = strcspn(text, ":") / 2;
		char *field = calloc(length + 1, 1);
		if (!field || !pv_scan_bytes(&text, field, length) || !pv_vec_push(fields, field)) {
			free(field);
			return false;
		}
	} while (pv_scan_literal(&text, ":"));
	return !*text;
}

void pv_fields_deinit(pv_fields *fields)
{
	pv_vec_each(field, fields)
		free(*field);
	pv_vec_deinit(fields);
}

const char *pv_field(const pv_fields *fields, size_t index)
{
	return index < fields->count ? fields->items[index] : "";
}

void pv_field_add(struct pv_text *out, const char *format, ...)
{
	struct pv_text field = {0};
	va_list args;
	va_start(args, format);
	pv_text_vprintf(&field, format, args);
	va_end(args);
	if (out->length)
		pv_text_append(out, ":", 1);
	pv_packet_hex(out, field.data, field.length);
	out->failed |= field.failed;
	pv_text_deinit(&field);
}
