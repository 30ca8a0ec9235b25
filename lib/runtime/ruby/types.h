/* An object's type is its class's name. One that Ruby code cannot see is named by its kind. */
#ifndef PV_RUNTIME_RUBY_TYPES_H
#define PV_RUNTIME_RUBY_TYPES_H

#include "runtime/ruby/ruby.h"

uint64_t pv_ruby_type_of(struct pv_ruby *ruby, const struct pv_ruby_page *page, pv_addr object);
/* As ObjectSpace.count_objects has it, such as "T_STRING"; NULL for a slot with no object. */
const char *pv_ruby_kind_name(enum ruby_kind kind);
const char *pv_ruby_memo_name(enum ruby_memo memo);

const char *pv_ruby_type_name(struct pv_runtime *runtime, uint64_t type);
const char *pv_ruby_representation(struct pv_runtime *runtime, uint64_t type);
void pv_ruby_type_place(struct pv_runtime *runtime, uint64_t type, struct pv_place *place);
enum pv_match pv_ruby_match_type(struct pv_runtime *runtime, const struct pv_type *type,
				 const char *text);
bool pv_ruby_has_type(struct pv_runtime *runtime, const char *text);

#endif
