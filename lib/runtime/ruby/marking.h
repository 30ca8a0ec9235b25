/*
 * The referents of an object that only C code knows how to mark: a class, a proc, bytecode, or an
 * extension's data. That code is emulated, so the edges are the collector's own on any target.
 */
#ifndef PV_RUNTIME_RUBY_MARKING_H
#define PV_RUNTIME_RUBY_MARKING_H

#include "runtime/ruby/ruby.h"

struct pv_ruby_mark {
	pv_addr target;
	pv_addr slot : 63; /* 0 if unknown */
	bool is_guess : 1;
};

struct pv_ruby_marking {
	size_t count;
	bool has_failed; /* so the marks are guesses, from the words of the object and its data */
	struct pv_ruby_mark marks[];
};

/* It lasts until the program moves. NULL if memory ran out. */
const struct pv_ruby_marking *pv_ruby_marking_of(struct pv_ruby *ruby, pv_addr object);

/* What the C code of a RUBY_DATA calls its structure, or NULL. */
const char *pv_ruby_data_name(struct pv_ruby *ruby, pv_addr object);
pv_addr pv_ruby_data_of(struct pv_ruby *ruby, pv_addr object);

#endif
