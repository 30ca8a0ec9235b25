#include "runtime/gambit/mangling.h"

const char *pv_gambit_mangle(struct pv_gambit *gambit, const char *name)
{
	struct pv_text text = {0};
	for (const uint8_t *at = (const uint8_t *)name; *at;) {
		uint32_t code = *at++;
		if (code >= 0xc0)
			code &= 0x7fU >> __builtin_clz(~(code << 24));
		while (*at >> 6 == 2)
			code = code << 6 | (*at++ & 0x3f);
		if (code == '_')
			pv_text_printf(&text, "__");
		else if (code - '0' < 10 || (code | 0x20) - 'a' < 26)
			pv_text_printf(&text, "%c", (char)code);
		else
			pv_text_printf(&text, "_%" PRIx32 "_", code);
	}
	return pv_gambit_keep(gambit, &text);
}

const char *pv_gambit_demangle(struct pv_gambit *gambit, const char *mangled)
{
	struct pv_text text = {0};
	while (*mangled) {
		uint32_t code = (uint8_t)*mangled++;
		if (code == '_') {
			char *end;
			code = (uint32_t)strtoul(mangled, &end, 16);
			code = end == mangled ? '_' : code;
			mangled = end + (*end == '_');
		}
		pv_gambit_write_character(&text, code);
	}
	return pv_gambit_keep(gambit, &text);
}
