#include "runtime/ruby/names.h"

#include <string.h>

#include "runtime/ruby/bodies.h"

#define LONGEST_TEXT 4096
#define MOST_ANCESTORS 100000
#define LARGEST_TABLE (1 << 26)
/* A table keeps an identifier without its low bits, unless it is an operator's. */
#define LAST_OPERATOR 169
#define ID_SHIFT 4
#define SYMBOL_TAG 0x0c
#define SYMBOL_TEXT 24
/* In 3.1, a class points to the rest of itself. In 3.4 that follows it. */
#define CLASS_REST 24
#define CLASS_OWN_REST 32
#define REST_ATTACHED 96

const char *pv_ruby_text(struct pv_ruby *ruby, uint64_t string)
{
	char text[LONGEST_TEXT];
	if (pv_ruby_kind(ruby, string) != RUBY_STRING)
		return NULL;
	struct pv_ruby_span bytes = pv_ruby_string_bytes(ruby, string);
	size_t length =
		pv_memory_read(&ruby->memory, bytes.start, text, PV_MIN(bytes.count, sizeof(text)));
	return pv_ruby_format(ruby, "%.*s", (int)length, text);
}

const char *pv_ruby_id_name(struct pv_ruby *ruby, uint64_t id)
{
	const char *name = pv_map_get(&ruby->id_names, id);
	if (name || !id)
		return name;
	name = pv_ruby_text(ruby, pv_ruby_ask(ruby, ruby->at.id_name, id));
	if (name)
		pv_ruby_allocated(ruby, pv_map_put(&ruby->id_names, id, (void *)name));
	return name;
}

const char *pv_ruby_symbol_name(struct pv_ruby *ruby, uint64_t symbol)
{
	if ((uint8_t)symbol == SYMBOL_TAG)
		return pv_ruby_id_name(ruby, symbol >> 8);
	return pv_ruby_kind(ruby, symbol) == RUBY_SYMBOL
		       ? pv_ruby_text(ruby, pv_ruby_word(ruby, symbol + SYMBOL_TEXT))
		       : NULL;
}

static bool is_module(struct pv_ruby *ruby, uint64_t value)
{
	enum ruby_kind kind = pv_ruby_kind(ruby, value);
	return kind == RUBY_CLASS || kind == RUBY_MODULE;
}

const char *pv_ruby_module_name(struct pv_ruby *ruby, pv_addr module)
{
	return is_module(ruby, module)
		       ? pv_ruby_text(ruby, pv_ruby_ask(ruby, ruby->at.module_name, module))
		       : NULL;
}

pv_addr pv_ruby_real_class(struct pv_ruby *ruby, pv_addr class)
{
	for (unsigned i = 0; i < MOST_ANCESTORS; i++) {
		enum ruby_kind kind = pv_ruby_kind(ruby, class);
		if (kind != RUBY_CLASS && kind != RUBY_ICLASS)
			break;
		if (kind == RUBY_CLASS && !(pv_ruby_word(ruby, class) & ruby->layout->is_singleton))
			return class;
		class = pv_ruby_word(ruby, class + RUBY_BODY);
	}
	return 0;
}

static pv_addr rest_of(struct pv_ruby *ruby, pv_addr class)
{
	return ruby->layout->has_pools ? class + CLASS_OWN_REST
				       : pv_ruby_word(ruby, class + CLASS_REST);
}

static uint64_t value_named(struct pv_ruby *ruby, pv_ruby_binding_vec *bindings, const char *name)
{
	uint64_t value = 0;
	pv_vec_each(binding, bindings) {
		const char *own = value ? NULL : pv_ruby_id_name(ruby, binding->id);
		value = own && !strcmp(own, name) ? binding->value : value;
	}
	pv_vec_deinit(bindings);
	return value;
}

uint64_t pv_ruby_attached(struct pv_ruby *ruby, pv_addr class)
{
	pv_ruby_binding_vec ivars = {0};
	if (pv_ruby_kind(ruby, class) != RUBY_CLASS ||
	    !(pv_ruby_word(ruby, class) & ruby->layout->is_singleton))
		return 0;
	if (ruby->layout->has_pools)
		return pv_ruby_word(ruby, rest_of(ruby, class) + REST_ATTACHED);
	pv_ruby_list_ivars(ruby, class, &ivars);
	return value_named(ruby, &ivars, "__attached__");
}

void pv_ruby_list_table(struct pv_ruby *ruby, pv_addr table, pv_ruby_binding_vec *bindings)
{
	uint32_t capacity = table ? pv_ruby_int(ruby, table) : 0;
	pv_addr item = pv_ruby_word(ruby, table + RUBY_ID_TABLE_ITEMS);
	for (uint32_t i = 0;
	     capacity <= LARGEST_TABLE && i < capacity && pv_memory_at(&ruby->memory, item);
	     i++, item += RUBY_AT(2)) {
		uint64_t key = pv_ruby_int(ruby, item);
		struct pv_ruby_binding binding = {key > LAST_OPERATOR ? key << ID_SHIFT : key,
						  pv_ruby_word(ruby, item + RUBY_WORD),
						  item + RUBY_WORD};
		if (key && !pv_ruby_allocated(ruby, pv_vec_push(bindings, binding)))
			return;
	}
}

void pv_ruby_list_constants(struct pv_ruby *ruby, pv_addr module, pv_ruby_binding_vec *bindings)
{
	size_t first = bindings->count;
	if (!is_module(ruby, module))
		return;
	pv_ruby_list_table(
		ruby, pv_ruby_word(ruby, rest_of(ruby, module) + ruby->layout->class_constants),
		bindings);
	for (size_t i = first; i < bindings->count; i++) {
		struct pv_ruby_binding *constant = &bindings->items[i];
		constant->slot = constant->value + RUBY_CONSTANT_VALUE;
		constant->value = pv_ruby_word(ruby, constant->slot);
	}
}

struct listing {
	struct pv_ruby *ruby;
	pv_ruby_binding_vec *bindings;
};

static bool note_ivar(void *context, const uint64_t args[2])
{
	struct listing *listing = context;
	bool unused;
	struct pv_ruby_binding ivar = {
		args[0], args[1], pv_emulator_source(listing->ruby->emulator, args[1], 0, &unused)};
	return listing->bindings->count < LARGEST_TABLE &&
	       pv_ruby_allocated(listing->ruby, pv_vec_push(listing->bindings, ivar));
}

void pv_ruby_list_ivars(struct pv_ruby *ruby, pv_addr object, pv_ruby_binding_vec *bindings)
{
	struct listing listing = {ruby, bindings};
	uint64_t unused;
	pv_ruby_run(ruby,
		    (struct pv_errand){.function = ruby->at.each_ivar,
				       .args = {object, PV_EMULATOR_CALLBACK},
				       .callback = note_ivar,
				       .context = &listing},
		    &unused);
}

uint64_t pv_ruby_constant(struct pv_ruby *ruby, const char *name)
{
	pv_ruby_binding_vec constants = {0};
	pv_ruby_list_constants(ruby, pv_ruby_word(ruby, ruby->at.object_class), &constants);
	return value_named(ruby, &constants, name);
}
