#include "runtime/ghc/types.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "runtime/contents.h"
#include "runtime/ghc/mangling.h"
#include "runtime/ghc/place.h"

#define TYPE_MAX (2 * PV_GHC_NAME_MAX)
#define STRING "String"

#define CLOSURE_TYPE(type, name) {name, #type},
static const struct pv_type closure_types[] = {PV_GHC_CLOSURE_TYPES(CLOSURE_TYPE)};
#undef CLOSURE_TYPE

/* Types that people know by another name than their constructor's. */
static const struct {
	const char *written, *meant;
} aliases[] = {
	{"Int", "GHC.Types.I#"},   {"Word", "GHC.Types.W#"},
	{"Char", "GHC.Types.C#"},  {"Double", "GHC.Types.D#"},
	{"Float", "GHC.Types.F#"}, {"IORef", "MUT_VAR"},
	{"MutVar#", "MUT_VAR"},	   {"MVar#", "MVAR"},
	{"TVar#", "TVAR"},	   {"ByteArray#", "ARR_WORDS"},
	{"thunk", "THUNK"},	   {"fun", "FUN"},
	{"MVar", "MVAR"},	   {"TVar", "TVAR"},
	{"[Char]", STRING},	   {"FilePath", STRING},
};

/* The constructors of well-known types, but for those with no fields, which are static. */
static const struct member {
	const char *type, *module; /* that exports the type */
	const char *constructor;
} members[] = {
	{"ByteString", "Data.ByteString", "Data.ByteString.Internal.PS"},
	{"ByteString", "Data.ByteString", "Data.ByteString.Internal.Type.BS"},
	{"ByteString", "Data.ByteString.Lazy", "Data.ByteString.Lazy.Internal.Chunk"},
	{"ShortByteString", "Data.ByteString.Short", "Data.ByteString.Short.Internal.SBS"},
	{"ShortByteString", "Data.ByteString.Short", "Data.Array.Byte.ByteArray"},
	{"Text", "Data.Text", "Data.Text.Internal.Text"},
	{"Text", "Data.Text.Lazy", "Data.Text.Internal.Lazy.Chunk"},
	{"Map", "Data.Map", "Data.Map.Internal.Bin"},
	{"Set", "Data.Set", "Data.Set.Internal.Bin"},
	{"IntMap", "Data.IntMap", "Data.IntMap.Internal.Bin"},
	{"IntMap", "Data.IntMap", "Data.IntMap.Internal.Tip"},
	{"IntSet", "Data.IntSet", "Data.IntSet.Internal.Bin"},
	{"IntSet", "Data.IntSet", "Data.IntSet.Internal.Tip"},
	{"Maybe", "Data.Maybe", "GHC.Maybe.Just"},
	{"Either", "Data.Either", "Data.Either.Left"},
	{"Either", "Data.Either", "Data.Either.Right"},
	{"Integer", "GHC.Num", "GHC.Num.Integer.IS"},
	{"Integer", "GHC.Num", "GHC.Num.Integer.IP"},
	{"Integer", "GHC.Num", "GHC.Num.Integer.IN"},
	{"Natural", "Numeric.Natural", "GHC.Num.Natural.NS"},
	{"Natural", "Numeric.Natural", "GHC.Num.Natural.NB"},
	{"Int8", "Data.Int", "GHC.Int.I8#"},
	{"Int16", "Data.Int", "GHC.Int.I16#"},
	{"Int32", "Data.Int", "GHC.Int.I32#"},
	{"Int64", "Data.Int", "GHC.Int.I64#"},
	{"Word8", "Data.Word", "GHC.Word.W8#"},
	{"Word16", "Data.Word", "GHC.Word.W16#"},
	{"Word32", "Data.Word", "GHC.Word.W32#"},
	{"Word64", "Data.Word", "GHC.Word.W64#"},
};

static struct pv_type closure_type(enum pv_ghc_closure_type type)
{
	struct pv_type named = closure_types[type];
	named.name = named.name ? named.name : named.representation;
	return named;
}

/* The length of a leading "Module." */
static size_t qualifier_length(const char *name)
{
	size_t length = 0;
	if (!isupper((unsigned char)*name))
		return 0;
	while (isalnum((unsigned char)name[length]) || (name[length] && strchr("_'", name[length])))
		length++;
	return name[length] == '.' && name[length + 1] ? length + 1 : 0;
}

const char *pv_ghc_unqualified(const char *name)
{
	while (qualifier_length(name))
		name += qualifier_length(name);
	return name;
}

static const char *classic_form(const char *name, char buffer[PV_GHC_NAME_MAX])
{
	static const struct {
		const char *now, *once;
	} modules[] = {{"GHC.Internal.Data.", "Data."},	      {"GHC.Internal.Control.", "Control."},
		       {"GHC.Internal.Foreign.", "Foreign."}, {"GHC.Internal.System.", "System."},
		       {"GHC.Internal.Text.", "Text."},	      {"GHC.Internal.", "GHC."},
		       {"GHC.Tuple.Prim.", "GHC.Tuple."}};
	for (size_t i = 0; i < PV_COUNT(modules); i++) {
		if (!pv_ghc_has_prefix(name, modules[i].now))
			continue;
		snprintf(buffer, PV_GHC_NAME_MAX, "%s%s", modules[i].once,
			 name + strlen(modules[i].now));
		return buffer;
	}
	return name;
}

static const char *without_package(const char *name)
{
	size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				     "0123456789-._+");
	return length && name[length] == ':' && qualifier_length(name + length + 1)
		       ? name + length + 1
		       : name;
}

static const char *constructor_name(struct pv_ghc *ghc, const struct pv_ghc_info *info)
{
	char description[TYPE_MAX];
	pv_ghc_constructor_description(ghc, info, description, sizeof(description));
	return *description ? pv_ghc_string(ghc, "%s", without_package(description)) : NULL;
}

/* "STABLE_NAME" from "stg_STABLE_NAME_info". */
static bool primitive_name(const char *symbol, char name[TYPE_MAX])
{
	int length = (int)strlen(symbol) - (int)strlen("stg__info");
	if (length <= 0 || !pv_ghc_has_prefix(symbol, "stg_") ||
	    !pv_ghc_has_suffix(symbol, "_info"))
		return false;
	snprintf(name, TYPE_MAX, "%.*s", length, symbol + strlen("stg_"));
	return true;
}

/* The closure that is named after a constructor is a function, unless it has no fields. */
bool pv_ghc_is_nullary(struct pv_ghc *ghc, const struct pv_ghc_info *info, pv_addr closure)
{
	struct pv_symbol data, code;
	if (!pv_ghc_is_constructor(info->type) || info->pointers ||
	    !pv_symbols_before(ghc->runtime.symbols, closure, &data) || data.address != closure ||
	    !pv_ghc_has_suffix(data.name, "_closure") ||
	    !pv_symbols_before(ghc->runtime.symbols, info->address, &code))
		return false;
	return strncmp(data.name, code.name, strlen(data.name) - strlen("closure")) == 0;
}

static const char *code_name(struct pv_ghc *ghc, const char *sort, pv_addr code)
{
	struct pv_place place;
	pv_ghc_place(ghc, code, &place);
	if (place.line)
		return pv_ghc_string(ghc, "%s:%s:%u", sort, place.file, place.line);
	if (place.function)
		return pv_ghc_string(ghc, "%s:%s", sort, place.function);
	return pv_ghc_string(ghc, "%s:0x%" PRIx64, sort, code);
}

static const char *make_name(struct pv_ghc *ghc, const struct pv_ghc_info *info)
{
	if (pv_ghc_is_thunk(info->type))
		return code_name(ghc, "thunk", info->address);
	if (pv_ghc_is_function(info->type))
		return code_name(ghc, "fun", info->address);
	bool is_constructor = pv_ghc_is_constructor(info->type);
	if (!is_constructor && info->type != GHC_PRIM && info->type != GHC_MUT_PRIM)
		return NULL;
	struct pv_symbol symbol;
	char name[TYPE_MAX];
	if (pv_symbols_before(ghc->runtime.symbols, info->address, &symbol) &&
	    symbol.address == info->address && primitive_name(symbol.name, name))
		return pv_ghc_string(ghc, "%s", name);
	return is_constructor ? constructor_name(ghc, info) : NULL;
}

const char *pv_ghc_info_name(struct pv_ghc *ghc, struct pv_ghc_info *info)
{
	if (info->name)
		return info->name;
	const char *name = make_name(ghc, info);
	name = name ? name : closure_type(info->type).name;
	if (!ghc->memory.failure)
		info->name = name;
	return name;
}

const char *pv_ghc_classic_name(struct pv_ghc *ghc, struct pv_ghc_info *info)
{
	char buffer[PV_GHC_NAME_MAX];
	if (!info->classic_name || !info->name)
		info->classic_name =
			pv_ghc_string(ghc, "%s", classic_form(pv_ghc_info_name(ghc, info), buffer));
	return info->classic_name;
}

const char *pv_ghc_type_name(struct pv_runtime *runtime, uint64_t type)
{
	struct pv_ghc *ghc = pv_ghc_enter(runtime);
	if (type == PV_TYPE_STRING)
		return STRING;
	return type < ghc->types.count ? pv_ghc_info_name(ghc, ghc->types.items[type]) : "?";
}

void pv_ghc_type_place(struct pv_runtime *runtime, uint64_t type, struct pv_place *place)
{
	struct pv_ghc *ghc = pv_ghc_enter(runtime);
	const struct pv_ghc_info *info = type < ghc->types.count ? ghc->types.items[type] : NULL;
	*place = (struct pv_place){0};
	if (info && (pv_ghc_is_thunk(info->type) || pv_ghc_is_function(info->type)))
		pv_ghc_place(ghc, info->address, place);
}

const char *pv_ghc_representation(struct pv_runtime *runtime, uint64_t type)
{
	const struct pv_ghc *ghc = (const struct pv_ghc *)runtime;
	return type < ghc->types.count ? closure_types[ghc->types.items[type]->type].representation
				       : "?";
}

/* Rewrites a TYPE in the way that we print names, though perhaps with less of the module. */
static void normalise(const char *text, char out[TYPE_MAX])
{
	for (size_t i = 0; i < PV_COUNT(aliases); i++)
		if (strcmp(text, aliases[i].written) == 0)
			text = aliases[i].meant;
	struct pv_ghc_name name;
	if (pv_ghc_demangle(text, &name)) {
		snprintf(out, TYPE_MAX, "%s.%s", name.module, name.name);
		return;
	}
	if (primitive_name(text, out))
		return;
	if (!pv_ghc_has_prefix(text, "thunk:") && !pv_ghc_has_prefix(text, "fun:"))
		text = without_package(text);
	const char *base = pv_ghc_unqualified(text);
	if (pv_ghc_has_prefix(base, "(:") && pv_ghc_has_suffix(base, ")"))
		snprintf(out, TYPE_MAX, "%.*s%.*s", (int)(base - text), text, (int)strlen(base) - 2,
			 base + 1);
	else
		snprintf(out, TYPE_MAX, "%s", text);
}

static bool ends_after(const char *name, char separator, const char *tail)
{
	size_t length = strlen(name), tail_length = strlen(tail);
	return length > tail_length && name[length - tail_length - 1] == separator &&
	       pv_ghc_has_suffix(name, tail);
}

static bool in_family(const char *representation, const char *text)
{
	if (!representation || !pv_ghc_has_prefix(representation, text))
		return false;
	char next = representation[strlen(text)];
	return !next || (next == '_' && (strcmp(text, "CONSTR") == 0 || strcmp(text, "FUN") == 0 ||
					 strcmp(text, "THUNK") == 0));
}

/* Whether `text` is a type that has the constructor, or with NULL that has any. */
static bool has_member(const char *text, const char *constructor)
{
	const char *base = pv_ghc_unqualified(text);
	size_t qualifier = (size_t)(base - text);
	for (const struct member *member = members; member < members + PV_COUNT(members);
	     member++) {
		bool in_module = !qualifier || (qualifier == strlen(member->module) + 1 &&
						pv_ghc_has_prefix(text, member->module));
		if (in_module && strcmp(base, member->type) == 0 &&
		    (!constructor || strcmp(constructor, member->constructor) == 0))
			return true;
	}
	return false;
}

static enum pv_match match(const struct pv_type *type, const char *text)
{
	if (strcmp(type->name, text) == 0 || in_family(type->representation, text))
		return PV_MATCH_FULL;
	char buffer[PV_GHC_NAME_MAX];
	const char *classic = classic_form(type->name, buffer);
	if (strcmp(classic, text) == 0)
		return PV_MATCH_FULL;
	if (has_member(text, classic))
		return PV_MATCH_MEMBER;
	if (!pv_ghc_has_prefix(type->name, "thunk:") && !pv_ghc_has_prefix(type->name, "fun:")) {
		bool keeps_base = strlen(text) >= strlen(pv_ghc_unqualified(type->name));
		return keeps_base && ends_after(type->name, '.', text) ? PV_MATCH_SHORT
								       : PV_MATCH_NONE;
	}
	size_t sort = strcspn(type->name, ":") + 1;
	bool fits =
		strncmp(type->name, text, sort) == 0 && ends_after(type->name, '/', text + sort);
	return fits ? PV_MATCH_SHORT : PV_MATCH_NONE;
}

/* The symbol of a thunk's or a function's code stands for whatever we call that code. */
static void meaning(struct pv_ghc *ghc, const char *text, char out[TYPE_MAX])
{
	struct pv_symbol symbol;
	struct pv_ghc_info *info = NULL;
	if (pv_ghc_has_suffix(text, "_info") &&
	    pv_symbols_find(ghc->runtime.symbols, text, &symbol))
		info = pv_ghc_guess_info(ghc, symbol.address);
	bool is_wrapper = info && info->type == GHC_FUN_STATIC;
	normalise(info && !is_wrapper ? pv_ghc_info_name(ghc, info) : text, out);
}

enum pv_match pv_ghc_match_type(struct pv_runtime *runtime, const struct pv_type *type,
				const char *text)
{
	char meant[TYPE_MAX];
	meaning(pv_ghc_enter(runtime), text, meant);
	return match(type, meant);
}

struct type_search {
	const char *text;
	bool found;
};

static bool try_symbol(void *context, const struct pv_symbol *symbol)
{
	struct type_search *search = context;
	char name[TYPE_MAX];
	if (pv_ghc_has_suffix(symbol->name, "_con_info"))
		normalise(symbol->name, name);
	else if (!primitive_name(symbol->name, name) || !isupper((unsigned char)*name))
		return true;
	search->found = match(&(struct pv_type){.name = name}, search->text) != PV_MATCH_NONE;
	return !search->found;
}

/* Whether there is code at FILE:LINE. */
static bool has_line(struct pv_ghc *ghc, const char *place)
{
	const char *colon = strrchr(place, ':');
	char file[TYPE_MAX], *end;
	if (!colon)
		return false;
	unsigned long line = strtoul(colon + 1, &end, 10);
	snprintf(file, sizeof(file), "%.*s", (int)(colon - place), place);
	pv_addr_vec addresses = {0};
	if (!*end && line <= UINT32_MAX)
		pv_error_free(pv_symbols_line(ghc->runtime.symbols, file, line, &addresses));
	bool found = addresses.count > 0;
	pv_vec_deinit(&addresses);
	return found;
}

/* Whether `text` is what we call the code at the address in it. */
static bool has_code(struct pv_ghc *ghc, const char *text)
{
	struct pv_ghc_info *info =
		pv_ghc_guess_info(ghc, strtoull(strchr(text, ':') + 1, NULL, 16));
	return info && strcmp(pv_ghc_info_name(ghc, info), text) == 0;
}

bool pv_ghc_has_type(struct pv_runtime *runtime, const char *text)
{
	struct pv_ghc *ghc = pv_ghc_enter(runtime);
	char meant[TYPE_MAX];
	meaning(ghc, text, meant);
	if (strcmp(meant, STRING) == 0 || has_member(meant, NULL))
		return true;
	for (unsigned type = GHC_CONSTR; type < ghc->layout->closure_types; type++) {
		struct pv_type named = closure_type(type);
		if (!pv_ghc_is_frame(type) && match(&named, meant))
			return true;
	}
	if (pv_ghc_has_prefix(meant, "thunk:") || pv_ghc_has_prefix(meant, "fun:"))
		return has_line(ghc, strchr(meant, ':') + 1) || has_code(ghc, meant);
	struct type_search search = {.text = meant};
	pv_symbols_each(runtime->symbols, try_symbol, &search);
	return search.found;
}
