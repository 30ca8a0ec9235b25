/* Where the common kinds of object keep what they hold: in their slots, or in memory from malloc.
 */
#ifndef PV_RUNTIME_RUBY_BODIES_H
#define PV_RUNTIME_RUBY_BODIES_H

#include "runtime/ruby/ruby.h"

struct pv_ruby_span {
	pv_addr start;
	uint64_t count; /* of bytes, values or pairs */
};

/* A hash's keys, each followed by its value. Some may have been deleted. */
struct pv_ruby_pairs {
	struct pv_ruby_span span;
	uint64_t stride;
	uint64_t size; /* without the deleted */
};

struct pv_ruby_span pv_ruby_string_bytes(struct pv_ruby *ruby, pv_addr string);
/* Of an array or a struct. */
struct pv_ruby_span pv_ruby_items(struct pv_ruby *ruby, pv_addr object);
struct pv_ruby_pairs pv_ruby_pairs(struct pv_ruby *ruby, pv_addr hash);
/* Of an st_table, which is what a large hash has. */
struct pv_ruby_pairs pv_ruby_table_pairs(struct pv_ruby *ruby, pv_addr table);
/* The address of the key, or 0 if it has been deleted. */
pv_addr pv_ruby_key_at(struct pv_ruby *ruby, const struct pv_ruby_pairs *pairs, uint64_t index);
/* Of a RUBY_OBJECT. False if they are not in an array, or that cannot be found. */
bool pv_ruby_ivars(struct pv_ruby *ruby, pv_addr object, struct pv_ruby_span *ivars);
/* The word that holds the string or array whose body this one shares, or 0. */
pv_addr pv_ruby_sharing(struct pv_ruby *ruby, pv_addr object);

/*
 * What ObjectSpace.memsize_of adds to the slot. False for an object that is not one of these
 * common ones, and then its referents have to be found by `marking.h` too.
 */
bool pv_ruby_plain_body(struct pv_ruby *ruby, pv_addr object, uint64_t *bytes);

#endif
