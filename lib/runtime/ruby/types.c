#include "runtime/ruby/types.h"

#include <string.h>

#include "runtime/ruby/names.h"
#include "runtime/ruby/pages.h"
#include "runtime/ruby/state.h"

#define MOST_ANONYMOUS_ANCESTORS 1000

const char *pv_ruby_kind_name(enum ruby_kind kind)
{
	static const char *const names[RUBY_KINDS] = {
		[RUBY_OBJECT] = "T_OBJECT",	[RUBY_CLASS] = "T_CLASS",
		[RUBY_MODULE] = "T_MODULE",	[RUBY_FLOAT] = "T_FLOAT",
		[RUBY_STRING] = "T_STRING",	[RUBY_REGEXP] = "T_REGEXP",
		[RUBY_ARRAY] = "T_ARRAY",	[RUBY_HASH] = "T_HASH",
		[RUBY_STRUCT] = "T_STRUCT",	[RUBY_BIGNUM] = "T_BIGNUM",
		[RUBY_FILE] = "T_FILE",		[RUBY_DATA] = "T_DATA",
		[RUBY_MATCH] = "T_MATCH",	[RUBY_COMPLEX] = "T_COMPLEX",
		[RUBY_RATIONAL] = "T_RATIONAL", [RUBY_SYMBOL] = "T_SYMBOL",
		[RUBY_IMEMO] = "T_IMEMO",	[RUBY_ICLASS] = "T_ICLASS"};
	return names[kind];
}

const char *pv_ruby_memo_name(enum ruby_memo memo)
{
	static const char *const names[RUBY_MEMOS] = {
		"env",	     "cref",	   "svar",    "throw_data", "ifunc",	      "memo",
		"ment",	     "iseq",	   "tmpbuf",  "ast",	    "parser_strterm", "callinfo",
		"callcache", "constcache", "unknown", "unknown"};
	return names[memo];
}

/* Names are pooled, so one's address stands for it. */
static uint64_t key_of(struct pv_ruby *ruby, const char *name, enum ruby_kind kind)
{
	uint64_t identity = (uintptr_t)name * RUBY_KINDS + kind;
	uintptr_t known = (uintptr_t)pv_map_get(&ruby->type_keys, identity);
	if (known)
		return known - 1;
	bool ok = pv_vec_push(&ruby->types, (struct pv_ruby_type){name, kind}) &&
		  pv_map_put(&ruby->type_keys, identity, (void *)(uintptr_t)ruby->types.count);
	return pv_ruby_allocated(ruby, ok) ? ruby->types.count - 1 : 0;
}

/* Anonymous classes come and go, so those with one named ancestor count as one. */
static const char *class_name(struct pv_ruby *ruby, pv_addr class)
{
	for (unsigned i = 0; i < MOST_ANONYMOUS_ANCESTORS; i++) {
		class = pv_ruby_real_class(ruby, class);
		const char *name = pv_ruby_module_name(ruby, class);
		if (name && *name != '#')
			return i ? pv_ruby_format(ruby, "anonymous:%s", name) : name;
		if (name && strstr(name, ">::"))
			return pv_ruby_format(ruby, "anonymous%s", strstr(name, ">::") + 1);
		if (!class)
			break;
		class = pv_ruby_word(ruby, class + RUBY_BODY);
	}
	return pv_ruby_format(ruby, "anonymous");
}

static const char *name_of(struct pv_ruby *ruby, uint64_t flags, pv_addr class)
{
	enum ruby_kind kind = pv_ruby_kind_of(flags);
	if (kind == RUBY_IMEMO)
		return pv_ruby_format(ruby, "internal:%s",
				      pv_ruby_memo_name(pv_ruby_memo_of(flags)));
	return class ? class_name(ruby, class)
		     : pv_ruby_format(ruby, "internal:%s", pv_ruby_kind_name(kind));
}

/* A dead object's class may have been swept, unless it was marked or nothing has been swept yet. */
static bool has_lost_class(struct pv_ruby *ruby, const struct pv_ruby_page *page, pv_addr object,
			   pv_addr class)
{
	struct pv_ruby_page home;
	return class && pv_ruby_is_doomed(ruby, page, object) &&
	       !pv_ruby_is_at(ruby, ruby->at.marked) &&
	       (!pv_ruby_read_page(ruby, class, &home) || pv_ruby_kind(ruby, class) != RUBY_CLASS ||
		!pv_ruby_bit(ruby, &home, ruby->layout->page.marks, class));
}

uint64_t pv_ruby_type_of(struct pv_ruby *ruby, const struct pv_ruby_page *page, pv_addr object)
{
	uint64_t flags = pv_ruby_word(ruby, object), key;
	enum ruby_kind kind = pv_ruby_kind_of(flags);
	pv_addr class = kind == RUBY_IMEMO || kind == RUBY_ICLASS
				? 0
				: pv_ruby_word(ruby, object + RUBY_CLASS_OF);
	if (has_lost_class(ruby, page, object, class))
		return key_of(ruby, pv_ruby_format(ruby, "lost-class"), kind);
	/* Its flags are stored first, and until the next store this word is a link in a free list.
	 */
	if (class && pv_ruby_kind(ruby, class) != RUBY_CLASS)
		return key_of(ruby, pv_ruby_format(ruby, "unfinished:%s", pv_ruby_kind_name(kind)),
			      kind);
	uint64_t identity =
		(kind == RUBY_IMEMO ? pv_ruby_memo_of(flags) : class) * RUBY_KINDS + kind;
	pv_ruby_check_window(ruby);
	const uint64_t *known = pv_map_get(&ruby->window.classes, identity);
	if (known)
		return *known;
	key = key_of(ruby, name_of(ruby, flags, class), kind);
	pv_ruby_allocated(ruby,
			  pv_map_remember(&ruby->window.classes, identity, &key, sizeof(key)));
	return key;
}

const char *pv_ruby_type_name(struct pv_runtime *runtime, uint64_t type)
{
	const struct pv_ruby *ruby = (const struct pv_ruby *)runtime;
	return type < ruby->types.count ? ruby->types.items[type].name : NULL;
}

const char *pv_ruby_representation(struct pv_runtime *runtime, uint64_t type)
{
	const struct pv_ruby *ruby = (const struct pv_ruby *)runtime;
	return type < ruby->types.count ? pv_ruby_kind_name(ruby->types.items[type].kind) : NULL;
}

void pv_ruby_type_place(struct pv_runtime *runtime, uint64_t type, struct pv_place *place)
{
	*place = (struct pv_place){0};
}

static enum pv_match match_name(const char *name, const char *text)
{
	size_t length = strlen(name), wanted = strlen(text);
	if (!strcmp(name, strncmp(text, "::", 2) ? text : text + 2))
		return PV_MATCH_FULL;
	return length > wanted + 2 && !strcmp(name + length - wanted, text) &&
			       !strncmp(name + length - wanted - 2, "::", 2)
		       ? PV_MATCH_SHORT
		       : PV_MATCH_NONE;
}

enum pv_match pv_ruby_match_type(struct pv_runtime *runtime, const struct pv_type *type,
				 const char *text)
{
	if (type->representation && !strcmp(type->representation, text))
		return PV_MATCH_FULL;
	return match_name(type->name, text);
}

/* Classes are in no file, so this asks the heap, where one may have no instance. */
bool pv_ruby_has_type(struct pv_runtime *runtime, const char *text)
{
	struct pv_ruby *ruby = pv_ruby_enter(runtime);
	bool found = false;
	for (enum ruby_kind kind = RUBY_NONE; kind < RUBY_KINDS; kind++)
		found |= pv_ruby_kind_name(kind) && !strcmp(pv_ruby_kind_name(kind), text);
	if (!found && pv_succeeded(pv_ruby_require_heap(ruby)))
		pv_vec_each(page, &ruby->now.pages)
			for (pv_addr at = page->start; !found && at < page->end;
			     at += page->slot_size) {
				bool is_class = pv_ruby_kind(ruby, at) == RUBY_CLASS &&
						!pv_ruby_is_doomed(ruby, page, at);
				const char *name = is_class ? pv_ruby_module_name(ruby, at) : NULL;
				found = name && match_name(name, text) != PV_MATCH_NONE;
			}
	return pv_succeeded(pv_ruby_leave(ruby, NULL)) && found;
}
