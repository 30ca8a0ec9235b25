/* Values much as `inspect` would show them, and strings as the analyses compare them. */
#ifndef PV_RUNTIME_RUBY_PREVIEW_H
#define PV_RUNTIME_RUBY_PREVIEW_H

#include "runtime/contents.h"
#include "runtime/ruby/ruby.h"

/* The length of the printable UTF-8 character of several bytes that starts here, or 0. */
size_t pv_ruby_wide_character(const uint8_t *bytes, size_t count);
void pv_ruby_write_value(struct pv_ruby *ruby, uint64_t value, size_t width, struct pv_text *out);
struct pv_error *pv_ruby_preview(struct pv_runtime *runtime, const struct pv_object *object,
				 size_t width, struct pv_text *out);

extern const struct pv_contents_ops pv_ruby_contents;

#endif
