#include "replay/format/codec.h"

#include <string.h>

#define MORE_BIT 0x80U

void pv_put_number(struct pv_text *out, uint64_t value)
{
	uint8_t bytes[10];
	size_t count = 0;
	for (; value >= MORE_BIT; value >>= 7)
		bytes[count++] = value | MORE_BIT;
	bytes[count++] = value;
	pv_text_append(out, bytes, count);
}

void pv_put_fixed(struct pv_text *out, uint64_t value, unsigned width)
{
	uint8_t bytes[8];
	for (unsigned i = 0; i < sizeof(bytes); i++)
		bytes[i] = value >> (8 * i);
	pv_text_append(out, bytes, width);
}

void pv_put_bytes(struct pv_text *out, const void *bytes, size_t size)
{
	pv_put_number(out, size);
	pv_text_append(out, bytes, size);
}

void pv_put_string(struct pv_text *out, const char *string)
{
	pv_put_bytes(out, string, strlen(string) + 1);
}

void pv_put_record(struct pv_text *out, unsigned tag, struct pv_text *body)
{
	pv_put_number(out, tag);
	pv_put_bytes(out, body->data, body->length);
	out->failed |= body->failed;
	body->length = 0;
}

void pv_cursor_require(struct pv_cursor *in, bool condition)
{
	if (!condition) {
		in->failed = true;
		in->left = 0;
	}
}

static uint8_t get_byte(struct pv_cursor *in)
{
	pv_cursor_require(in, in->left > 0);
	if (in->failed)
		return 0;
	in->left--;
	return *in->next++;
}

uint64_t pv_get_number(struct pv_cursor *in)
{
	uint64_t value = 0;
	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint8_t byte = get_byte(in);
		value |= (uint64_t)(byte & ~MORE_BIT) << shift;
		pv_cursor_require(in, shift < 63 || byte <= 1);
		if (!(byte & MORE_BIT))
			break;
	}
	return in->failed ? 0 : value;
}

uint64_t pv_get_at_most(struct pv_cursor *in, uint64_t limit)
{
	uint64_t value = pv_get_number(in);
	pv_cursor_require(in, value <= limit);
	return in->failed ? 0 : value;
}

uint64_t pv_get_fixed(struct pv_cursor *in, unsigned width)
{
	uint64_t value = 0;
	for (unsigned i = 0; i < width; i++)
		value |= (uint64_t)get_byte(in) << (8 * i);
	return in->failed ? 0 : value;
}

struct pv_cursor pv_get_bytes(struct pv_cursor *in)
{
	uint64_t size = pv_get_number(in);
	pv_cursor_require(in, size <= in->left);
	if (in->failed)
		return (struct pv_cursor){in->next, 0, true};
	struct pv_cursor bytes = {in->next, size, false};
	in->next += size;
	in->left -= size;
	return bytes;
}

const char *pv_get_string(struct pv_cursor *in)
{
	struct pv_cursor bytes = pv_get_bytes(in);
	pv_cursor_require(in, bytes.left && !bytes.next[bytes.left - 1]);
	return in->failed ? "" : (const char *)bytes.next;
}

bool pv_get_record(struct pv_cursor *in, uint64_t *tag, struct pv_cursor *body)
{
	if (!in->left)
		return false;
	*tag = pv_get_number(in);
	*body = pv_get_bytes(in);
	return !in->failed;
}

struct pv_error *pv_error_damaged(const char *what)
{
	return pv_error(PV_ERR_BAD_FILE,
			"The recording is damaged: %s. Use another copy of it, or record again.",
			what);
}

struct pv_error *pv_unknown_tag(const char *what, uint64_t tag)
{
	if (tag >= PV_FIRST_OPTIONAL_TAG)
		return NULL;
	return pv_error(PV_ERR_UNSUPPORTED,
			"The recording has %s of type %" PRIu64
			", which this release does not know. Open it with a newer release.",
			what, tag);
}
