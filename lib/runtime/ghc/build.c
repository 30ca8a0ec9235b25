#include "runtime/ghc/build.h"

#include <ctype.h>
#include <string.h>

#include "runtime/ghc/mangling.h"
#include "symbols/mentions.h"

#define RUNTIME_LIBRARY "libHSrts"
/* The compiler puts the strings of one call next to each other. */
#define REACH 64
/* And it loads the arguments of one call within this many bytes of code. */
#define ARGUMENTS 32
#define PANIC_FORMAT "    (GHC version %s for %s)"

static bool is_version(const char *text)
{
	return isdigit((unsigned char)*text) && !text[strspn(text, "0123456789.")] &&
	       strchr(text, '.') != strrchr(text, '.');
}

static bool is_way(const char *text)
{
	return pv_ghc_has_prefix(text, "rts_");
}

/* Copies out the first whole string near the marker that `fits`. */
static bool string_near(const struct pv_section *strings, const char *marker,
			bool (*fits)(const char *), char found[PV_GHC_WORD_MAX])
{
	const char *first = (const char *)strings->bytes;
	const char *hit = memmem(first, strings->size, marker, strlen(marker));
	if (!hit)
		return false;
	size_t offset = hit - first;
	const char *end = first + PV_MIN(strings->size, offset + REACH);
	for (const char *at = hit - PV_MIN(offset, REACH) + 1; at < end; at++) {
		size_t length = strnlen(at, end - at);
		if (at[-1] || at + length == end || length >= PV_GHC_WORD_MAX || !fits(at))
			continue;
		memcpy(found, at, length + 1);
		return true;
	}
	return false;
}

static bool version_at(const struct pv_section *strings, pv_addr address,
		       char found[PV_GHC_WORD_MAX])
{
	uint64_t offset = address - strings->address;
	if (offset >= strings->size)
		return false;
	const char *text = (const char *)strings->bytes + offset;
	const char *end = memchr(text, 0, PV_MIN(strings->size - offset, PV_GHC_WORD_MAX));
	if (!end || !is_version(text))
		return false;
	memcpy(found, text, end + 1 - text);
	return true;
}

/*
 * The linker drops a string that another ends with, such as a package's name. Then only the code
 * that prints the version says where it is.
 */
static bool printed_version(const struct pv_section *strings, const struct pv_section *code,
			    char found[PV_GHC_WORD_MAX])
{
	const uint8_t *format =
		memmem(strings->bytes, strings->size, PANIC_FORMAT, strlen(PANIC_FORMAT));
	pv_mention_vec uses = {0};
	bool done = false;
	if (format)
		pv_mentions_of(code, strings->address + (format - strings->bytes), &uses);
	pv_vec_each(use, &uses) {
		uint64_t offset = use->pc - code->address;
		uint64_t end = PV_MIN(code->size, offset + ARGUMENTS);
		int32_t field;
		for (uint64_t at = offset - PV_MIN(offset, ARGUMENTS);
		     !done && at + sizeof(field) <= end; at++) {
			memcpy(&field, code->bytes + at, sizeof(field));
			done = version_at(strings, field, found) ||
			       version_at(strings, code->address + at + sizeof(field) + field,
					  found);
		}
	}
	pv_vec_deinit(&uses);
	return done;
}

const char *pv_ghc_file_name(const struct pv_image *image)
{
	const char *slash = strrchr(image->name, '/');
	return slash ? slash + 1 : image->name;
}

bool pv_ghc_is_library(const struct pv_image *image)
{
	return pv_ghc_has_prefix(pv_ghc_file_name(image), "libHS");
}

static bool wants_library(struct pv_symbols *symbols, const struct pv_image *program)
{
	struct pv_section names;
	return pv_symbols_section(symbols, program, ".dynstr", &names) && names.bytes &&
	       memmem(names.bytes, names.size, RUNTIME_LIBRARY, strlen(RUNTIME_LIBRARY));
}

static bool read_build(struct pv_symbols *symbols, const struct pv_image *image,
		       struct pv_ghc_build *build)
{
	struct pv_section strings, code;
	char way[PV_GHC_WORD_MAX] = "";
	if (!pv_symbols_section(symbols, image, ".rodata", &strings) || !strings.bytes ||
	    !(string_near(&strings, PANIC_FORMAT, is_version, build->version) ||
	      string_near(&strings, "GHC RTS", is_version, build->version) ||
	      (pv_symbols_section(symbols, image, ".text", &code) &&
	       printed_version(&strings, &code, build->version))))
		return false;
	string_near(&strings, "RTS way", is_way, way);
	build->flavour = (struct pv_ghc_flavour){.threaded = strstr(way, "_thr"),
						 .debug = strstr(way, "_debug"),
						 .profiled = pv_ghc_has_suffix(way, "_p") ||
							     strstr(way, "_p_")};
	return true;
}

struct pv_error *pv_ghc_find_build(struct pv_symbols *symbols, struct pv_ghc_build *build)
{
	const struct pv_image *home = pv_symbols_image(symbols, 0), *image;
	*build = (struct pv_ghc_build){0};
	for (size_t i = 1; (image = pv_symbols_image(symbols, i)); i++)
		if (pv_ghc_has_prefix(pv_ghc_file_name(image), RUNTIME_LIBRARY))
			home = image;
	if (home && home->is_program && wants_library(symbols, home))
		return pv_error(PV_ERR_HEAP_UNAVAILABLE,
				"This Haskell program's runtime system is in a shared "
				"library, " RUNTIME_LIBRARY
				", which is not loaded yet or cannot be read. Let the "
				"program start; for a core, put that library back where it was.");
	if (home && read_build(symbols, home, build))
		build->image = home;
	return NULL;
}
