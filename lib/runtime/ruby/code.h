/* What an instruction sequence, Ruby's unit of bytecode, says of its source. */
#ifndef PV_RUNTIME_RUBY_CODE_H
#define PV_RUNTIME_RUBY_CODE_H

#include "runtime/ruby/bodies.h"

/* The rest take this. 0 if the value is no instruction sequence. */
pv_addr pv_ruby_body_of(struct pv_ruby *ruby, uint64_t iseq);

struct pv_ruby_span pv_ruby_bytecode(struct pv_ruby *ruby, pv_addr body);
/* As the program was given it, or else with links and `..` resolved. */
const char *pv_ruby_path(struct pv_ruby *ruby, pv_addr body, bool resolved);
/* Of the instruction that has the word at `index`. */
unsigned pv_ruby_line(struct pv_ruby *ruby, pv_addr body, uint64_t index);
/* Whether that word is the first of a statement. */
bool pv_ruby_starts_statement(struct pv_ruby *ruby, pv_addr body, uint64_t index);
/* The local variable that is kept at `slot` of the environment `ep`, or NULL. */
const char *pv_ruby_local_at(struct pv_ruby *ruby, pv_addr body, pv_addr ep, pv_addr slot);
uint32_t pv_ruby_local_count(struct pv_ruby *ruby, pv_addr body);

/* Such as "Cache#store", "Cache.open", or just the name for a class that has none. */
const char *pv_ruby_method_name(struct pv_ruby *ruby, pv_addr method, const char *name);
/* `method` is the entry that is running it, or 0. An `index` past the end gives the first line. */
void pv_ruby_code_place(struct pv_ruby *ruby, pv_addr body, uint64_t index, pv_addr method,
			struct pv_place *place);

#endif
