#include "runtime/ocaml/types.h"

#include <fnmatch.h>
#include <string.h>

#include "runtime/ocaml/blocks.h"
#include "runtime/ocaml/functions.h"
#include "runtime/ocaml/place.h"

#define MOST_ARGUMENTS 256
/* Keys of `special_types` that are no address, and a mark on one that is. */
#define EPHEMERON_KEY 1
#define SHARED_DATA_KEY 2
#define PARTIAL_MARK (UINT64_C(1) << 63)

static const char *const by_tag[256] = {[OCAML_FORCING] = "lazy",
					[OCAML_CONTINUATION] = "continuation",
					[OCAML_LAZY] = "lazy",
					[OCAML_CLOSURE] = "closure",
					[OCAML_OBJECT] = "object",
					[OCAML_INFIX] = "closure",
					[OCAML_FORWARD] = "forward",
					[OCAML_ABSTRACT] = "abstract",
					[OCAML_STRING] = "string",
					[OCAML_FLOAT] = "float",
					[OCAML_FLOAT_ARRAY] = "float_array",
					[OCAML_CUSTOM] = "custom"};

static const struct {
	const char *identifier, *name;
} customs[] = {{"_i", "int32"},
	       {"_j", "int64"},
	       {"_n", "nativeint"},
	       {"_chan", "channel"},
	       {"_bigarr02", "bigarray"},
	       {"_mutex", "mutex"},
	       {"_condition", "condition"}};

static uint64_t add_type(struct pv_ocaml *ocaml, struct pv_ocaml_type type)
{
	return pv_ocaml_allocated(ocaml, pv_vec_push(&ocaml->types, type)) ? ocaml->types.count - 1
									   : 0;
}

uint64_t pv_ocaml_type_by_header(struct pv_ocaml *ocaml, uint64_t header)
{
	unsigned tag = pv_ocaml_tag(header);
	const char *name = tag >= OCAML_LAZY || ocaml->layout->is_multicore ? by_tag[tag] : NULL;
	uint64_t words = name ? 0 : PV_MIN(pv_ocaml_words(header), OCAML_LARGEST_YOUNG + 1);
	uint32_t *known = &ocaml->plain_types[tag][words];
	if (*known)
		return *known - 1;
	struct pv_ocaml_type type = {name, name ? name : "block", tag, 0};
	if (!name && words > OCAML_LARGEST_YOUNG)
		type.name = pv_ocaml_string(ocaml, "block:tag%u:large", tag);
	else if (!name)
		type.name = pv_ocaml_string(ocaml, "block:tag%u:size%" PRIu64, tag, words);
	*known = (uint32_t)add_type(ocaml, type) + 1;
	return *known - 1;
}

static bool recall(struct pv_ocaml *ocaml, uint64_t key, uint64_t *type)
{
	*type = (uintptr_t)pv_map_get(&ocaml->special_types, key) - 1;
	return *type + 1;
}

static uint64_t remember(struct pv_ocaml *ocaml, uint64_t key, uint64_t type)
{
	pv_ocaml_allocated(ocaml, pv_map_put(&ocaml->special_types, key, (void *)(type + 1)));
	return type;
}

static uint64_t special(struct pv_ocaml *ocaml, uint64_t key, struct pv_ocaml_type wanted)
{
	uint64_t type;
	return recall(ocaml, key, &type) ? type : remember(ocaml, key, add_type(ocaml, wanted));
}

uint64_t pv_ocaml_shared_data_type(struct pv_ocaml *ocaml)
{
	return special(ocaml, SHARED_DATA_KEY,
		       (struct pv_ocaml_type){"bigarray_data", "external", OCAML_ABSTRACT, 0});
}

/* With several arguments, the first field is the code that takes them one at a time. */
static pv_addr code_of(struct pv_ocaml *ocaml, pv_addr closure)
{
	uint64_t arity = pv_ocaml_field(ocaml, closure, 1) >> 56;
	return pv_ocaml_field(ocaml, closure, arity > 1 ? 2 : 0);
}

static bool is_linkers(struct pv_ocaml *ocaml, pv_addr code)
{
	const struct pv_ocaml_unit *unit = pv_ocaml_unit_at(ocaml, code);
	return unit && !unit->name;
}

static uint64_t new_closure_type(struct pv_ocaml *ocaml, pv_addr code, bool is_partial)
{
	const struct pv_ocaml_function *function = pv_ocaml_function_at(ocaml, code);
	struct pv_place place;
	if (!function || !function->name || !function->unit->name)
		return pv_ocaml_type_by_header(ocaml, OCAML_CLOSURE);
	pv_ocaml_place_of(ocaml, code, false, NULL, &place);
	const char *name = pv_ocaml_string(ocaml, "closure:%s%s", is_partial ? "partial:" : "",
					   function->name);
	unsigned line = place.line ? place.line : function->line;
	if (function->is_anonymous && line)
		name = pv_ocaml_string(ocaml, "%s:%u", name, line);
	else if (function->is_anonymous)
		name = pv_ocaml_string(ocaml, "%s:%s", name, function->symbol);
	return add_type(ocaml, (struct pv_ocaml_type){name, "closure", OCAML_CLOSURE, code});
}

/* A partial application has the linker's code, and its last field is what it applies. */
static uint64_t closure_type(struct pv_ocaml *ocaml, pv_addr closure)
{
	pv_addr code = code_of(ocaml, closure);
	uint64_t type, mark = 0;
	if (code >= PV_PAGE_SIZE && recall(ocaml, code, &type))
		return type;
	for (int i = 0; i < MOST_ARGUMENTS && is_linkers(ocaml, code); i++) {
		closure = pv_ocaml_field(ocaml, closure,
					 pv_ocaml_words(pv_ocaml_header(ocaml, closure)) - 1);
		code = code_of(ocaml, closure);
		mark = PARTIAL_MARK;
	}
	if (!pv_ocaml_unit_at(ocaml, code))
		return pv_ocaml_type_by_header(ocaml, OCAML_CLOSURE);
	return recall(ocaml, code | mark, &type)
		       ? type
		       : remember(ocaml, code | mark, new_closure_type(ocaml, code, mark));
}

static uint64_t custom_type(struct pv_ocaml *ocaml, pv_addr operations)
{
	uint64_t type;
	if (operations >= PV_PAGE_SIZE && recall(ocaml, operations, &type))
		return type;
	const char *identifier = pv_ocaml_c_string(ocaml, pv_ocaml_word(ocaml, operations));
	if (!*identifier)
		return pv_ocaml_type_by_header(ocaml, OCAML_CUSTOM);
	const char *name = pv_ocaml_string(ocaml, "custom:%s", identifier);
	for (size_t i = 0; i < PV_COUNT(customs); i++)
		if (!strcmp(identifier, customs[i].identifier))
			name = customs[i].name;
	return special(ocaml, operations, (struct pv_ocaml_type){name, "custom", OCAML_CUSTOM, 0});
}

uint64_t pv_ocaml_type_of(struct pv_ocaml *ocaml, pv_addr block, uint64_t header)
{
	unsigned tag = pv_ocaml_tag(header);
	if (tag == OCAML_CLOSURE)
		return closure_type(ocaml, block);
	if (tag == OCAML_CUSTOM)
		return custom_type(ocaml, pv_ocaml_word(ocaml, block));
	if (tag == OCAML_ABSTRACT && pv_ocaml_is_ephemeron(ocaml, block))
		return special(ocaml, EPHEMERON_KEY,
			       (struct pv_ocaml_type){"ephemeron", "abstract", tag, 0});
	return pv_ocaml_type_by_header(ocaml, header);
}

/* A recursive value is made as a dummy with tag 0, and is given its tag when it is filled in. */
bool pv_ocaml_tag_can_become(const struct pv_ocaml *ocaml, unsigned first, unsigned later)
{
	bool is_lazy =
		first == OCAML_LAZY || (ocaml->layout->is_multicore && first == OCAML_FORCING);
	return first == later || (first == 0 && later < OCAML_ABSTRACT) ||
	       (is_lazy &&
		(later == OCAML_FORWARD || later == OCAML_FORCING || later == OCAML_LAZY));
}

static const struct pv_ocaml_type *type_at(struct pv_runtime *runtime, uint64_t type)
{
	static const struct pv_ocaml_type none;
	const struct pv_ocaml *ocaml = (const struct pv_ocaml *)runtime;
	return type < ocaml->types.count ? &ocaml->types.items[type] : &none;
}

const char *pv_ocaml_type_name(struct pv_runtime *runtime, uint64_t type)
{
	return type_at(runtime, type)->name;
}

const char *pv_ocaml_representation(struct pv_runtime *runtime, uint64_t type)
{
	return type_at(runtime, type)->representation;
}

void pv_ocaml_type_place(struct pv_runtime *runtime, uint64_t type, struct pv_place *place)
{
	*place = (struct pv_place){0};
	if (type_at(runtime, type)->code)
		pv_ocaml_place(runtime, type_at(runtime, type)->code, place);
}

static const char *past(const char *text, const char *prefix)
{
	return strncasecmp(text, prefix, strlen(prefix)) ? text : text + strlen(prefix);
}

/* The names that OCaml's own types have, where one of them is just one shape. */
static const char *usual_name(const char *text)
{
	static const char *const aliases[][2] = {{"bytes", "string"},
						 {"float array", "float_array"},
						 {"floatarray", "float_array"},
						 {"Weak.t", "ephemeron"},
						 {"Lazy.t", "lazy"},
						 {"in_channel", "channel"},
						 {"out_channel", "channel"}};
	for (size_t i = 0; i < PV_COUNT(aliases); i++)
		if (!strcasecmp(text, aliases[i][0]))
			return aliases[i][1];
	return text;
}

enum pv_match pv_ocaml_match_type(struct pv_runtime *runtime, const struct pv_type *type,
				  const char *text)
{
	text = usual_name(text);
	const char *rest = past(type->name, text), *function = past(type->name, "closure:");
	if (!*text)
		return PV_MATCH_NONE;
	/* Only the names of functions differ by case. */
	if ((!*rest || *rest == ':') && (function == type->name || !strchr(text, ':') ||
					 !strncmp(type->name, text, strlen(text))))
		return PV_MATCH_FULL;
	if (type->representation && !strcasecmp(text, type->representation))
		return PV_MATCH_FULL;
	if (function == type->name)
		return PV_MATCH_NONE;
	function = past(function, "partial:");
	if (!strcmp(function, past(text, "closure:")))
		return PV_MATCH_MEMBER;
	return pv_ocaml_name_fits(function, past(text, "closure:")) ? PV_MATCH_SHORT
								    : PV_MATCH_NONE;
}

static bool has_closure(struct pv_runtime *runtime, const char *text)
{
	struct pv_ocaml *ocaml = (struct pv_ocaml *)runtime;
	struct pv_function_entry entry;
	const char *name = past(past(text, "closure:"), "partial:");
	name = pv_ocaml_string(ocaml, "%.*s", (int)strcspn(name, ":"), name);
	struct pv_error *error = pv_ocaml_find_function(runtime, name, false, &entry);
	bool has = !error || error->code == PV_ERR_AMBIGUOUS;
	pv_error_free(error);
	return has;
}

bool pv_ocaml_has_type(struct pv_runtime *runtime, const char *text)
{
	static const char *const shapes[] = {"block?(:tag+([0-9])?(:large|:size+([0-9])))",
					     "ephemeron", "bigarray_data", "external", "custom:?*"};
	text = usual_name(text);
	for (size_t i = 0; i < PV_COUNT(shapes); i++)
		if (!fnmatch(shapes[i], text, FNM_EXTMATCH | FNM_CASEFOLD))
			return true;
	for (size_t i = 0; i < PV_COUNT(by_tag); i++)
		if (by_tag[i] && !strcasecmp(text, by_tag[i]))
			return true;
	for (size_t i = 0; i < PV_COUNT(customs); i++)
		if (!strcasecmp(text, customs[i].name))
			return true;
	/* A bare name is left for GDB, as it may be a variable's. */
	return strpbrk(text, ".:") && has_closure(runtime, text);
}
