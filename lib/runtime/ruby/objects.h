/* An object's size, type and edges. */
#ifndef PV_RUNTIME_RUBY_OBJECTS_H
#define PV_RUNTIME_RUBY_OBJECTS_H

#include "runtime/ruby/ruby.h"

/* As ObjectSpace.memsize_of gives it, or just the slot's if that cannot be followed. */
uint64_t pv_ruby_size(struct pv_ruby *ruby, const struct pv_ruby_page *page, pv_addr object);

struct pv_error *pv_ruby_object_at(struct pv_runtime *runtime, pv_addr address,
				   struct pv_object *object);
struct pv_error *pv_ruby_scan(struct pv_runtime *runtime, pv_addr address, struct pv_object *object,
			      struct pv_edge_visitor *visitor);
struct pv_error *pv_ruby_outline(struct pv_runtime *runtime, struct pv_batch *batch);
struct pv_error *pv_ruby_locate(struct pv_runtime *runtime, pv_addr pointer,
				struct pv_object *object);
struct pv_error *pv_ruby_next_occupant(struct pv_runtime *runtime, pv_addr after, pv_addr *next);

#endif
