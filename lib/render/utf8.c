#include "render/utf8.h"

size_t pv_utf8_decode(const char *text, size_t size, uint32_t *character)
{
	static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
	const uint8_t *bytes = (const uint8_t *)text;
	if (!size)
		return 0;
	*character = bytes[0];
	if (bytes[0] < 0x80)
		return 1;
	size_t length = 2 + (size_t)(bytes[0] >= 0xe0) + (size_t)(bytes[0] >= 0xf0);
	if (bytes[0] < 0xc0 || bytes[0] > 0xf4 || length > size)
		return 0;
	uint32_t value = bytes[0] & (0x7fU >> length);
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		value = value << 6 | (bytes[i] & 0x3f);
	}
	*character = value;
	bool surrogate = value >= 0xd800 && value <= 0xdfff;
	return value < least[length] || value > 0x10ffff || surrogate ? 0 : length;
}
