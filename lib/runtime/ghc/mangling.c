#include "runtime/ghc/mangling.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

bool pv_ghc_has_prefix(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool pv_ghc_has_suffix(const char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);
	return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

static void append_utf8(struct pv_text *out, unsigned long point)
{
	static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
	int extra = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
	unsigned char bytes[4] = {leads[extra] | point >> 6 * extra};
	for (int i = 1; i <= extra; i++)
		bytes[i] = 0x80 | (point >> 6 * (extra - i) & 0x3f);
	pv_text_append(out, bytes, extra + 1);
}

/* z3bbU is a code point, and Z3T and Z3H are tuples. Gives what follows, or NULL. */
static const char *decode_number(const char *escape, struct pv_text *out)
{
	char *end;
	unsigned long number = strtoul(escape + 1, &end, *escape == 'z' ? 16 : 10);
	if (*escape == 'z') {
		append_utf8(out, number);
		return *end == 'U' && number > 0 && number <= 0x10ffff ? end + 1 : NULL;
	}
	if ((*end != 'T' && *end != 'H') || number > PV_GHC_NAME_MAX)
		return NULL;
	pv_text_printf(out, *end == 'T' ? "(" : "(#");
	for (unsigned long i = 1; i < number; i++)
		pv_text_printf(out, ",");
	pv_text_printf(out, *end == 'T' ? ")" : "#)");
	return end + 1;
}

static const char *decode_escape(const char *escape, struct pv_text *out)
{
	if (isdigit((unsigned char)escape[1]))
		return decode_number(escape, out);
	const char *codes = *escape == 'z' ? "zabcdeghilmnpqrstuv" : "ZLRMNC";
	const char *meanings = *escape == 'z' ? "z&|^$=>#.<-!+'\\/*_%" : "Z()[]:";
	const char *code = escape[1] ? strchr(codes, escape[1]) : NULL;
	if (!code)
		return NULL;
	pv_text_append(out, &meanings[code - codes], 1);
	return escape + 2;
}

static bool decode(const char *at, const char *end, char out[PV_GHC_NAME_MAX])
{
	struct pv_text text = {0};
	while (at && at < end) {
		if (*at == 'z' || *at == 'Z')
			at = decode_escape(at, &text);
		else
			pv_text_append(&text, at++, 1);
	}
	bool decoded = at == end && text.data && !text.failed && text.length < PV_GHC_NAME_MAX;
	if (decoded)
		memcpy(out, text.data, text.length + 1);
	pv_text_deinit(&text);
	return decoded;
}

/* Cabal marks a project's own packages so, and so does the build of those that come with GHC. */
static bool is_local_package(const char *package, const char *end)
{
	static const char *const bundled[] = {"array",
					      "binary",
					      "bytestring",
					      "Cabal",
					      "Cabalzmsyntax",
					      "containers",
					      "deepseq",
					      "directory",
					      "exceptions",
					      "filepath",
					      "ghc",
					      "ghci",
					      "ghczmboot",
					      "ghczmbootzmth",
					      "ghczmcompact",
					      "ghczmexperimental",
					      "ghczmheap",
					      "haskeline",
					      "hpc",
					      "mtl",
					      "oszmstring",
					      "parsec",
					      "pretty",
					      "process",
					      "semaphorezmcompat",
					      "stm",
					      "terminfo",
					      "text",
					      "time",
					      "transformers",
					      "unix",
					      "xhtml"};
	for (size_t i = 0; i < PV_COUNT(bundled); i++) {
		const char *version = package + strlen(bundled[i]);
		if (pv_ghc_has_prefix(package, bundled[i]) && pv_ghc_has_prefix(version, "zm") &&
		    isdigit((unsigned char)version[2]))
			return false;
	}
	return memmem(package, end - package, "zminplace", strlen("zminplace"));
}

/* A package's name ends with its version, which a module's cannot have, or is one of GHC's own. */
bool pv_ghc_is_users_symbol(const char *symbol)
{
	const char *end = symbol + strcspn(symbol, "_");
	bool is_package = !isupper((unsigned char)*symbol);
	for (const char *at = symbol; at + 2 < end; at++)
		is_package |= at[0] == 'z' && at[1] == 'm';
	return !is_package || is_local_package(symbol, end);
}

bool pv_ghc_is_of_package(const char *symbol, const char *package)
{
	char name[PV_GHC_NAME_MAX];
	size_t length = strlen(package);
	return decode(symbol, symbol + strcspn(symbol, "_"), name) &&
	       pv_ghc_has_prefix(name, package) &&
	       (!name[length] || (name[length] == '-' && isdigit((unsigned char)name[length + 1])));
}

bool pv_ghc_demangle(const char *symbol, struct pv_ghc_name *name)
{
	static const char *const kinds[] = {"_con_info", "_info", "_closure", "_slow"};
	name->kind = NULL;
	for (size_t i = 0; i < PV_COUNT(kinds) && !name->kind; i++)
		if (pv_ghc_has_suffix(symbol, kinds[i]))
			name->kind = kinds[i];
	if (!name->kind || pv_ghc_has_prefix(symbol, "stg_") || *symbol == '_')
		return false;
	const char *end = symbol + strlen(symbol) - strlen(name->kind);
	const char *last = memrchr(symbol, '_', end - symbol);
	if (!last)
		return false;
	/* The program's own modules have no package. */
	const char *package_end = memrchr(symbol, '_', last - symbol);
	const char *module = package_end ? package_end + 1 : symbol;
	name->is_users = !package_end || is_local_package(symbol, package_end);
	return isupper((unsigned char)*module) && decode(module, last, name->module) &&
	       decode(last + 1, end, name->name);
}

const char *pv_ghc_source_name(const char *name)
{
	/* Workers, wrappers, default methods, and the methods of an instance ($fShowT_$cshow). */
	const char *method = strstr(name, "_$c");
	if (method)
		name = method + 1;
	while (name[0] == '$' && name[1] && strchr("wWc", name[1]))
		name += 2;
	if (pv_ghc_has_prefix(name, "$dm"))
		name += 3;
	/* What is left may be a specialisation of another module's function, or a dictionary. */
	for (const char *dollar = strchr(name, '$'); dollar; dollar = strchr(dollar + 1, '$'))
		if (isalpha((unsigned char)dollar[1]))
			return NULL;
	return *name ? name : NULL;
}
