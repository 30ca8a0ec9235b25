/*
 * What a program's ELF files say about its addresses: symbols, DWARF names and lines, and call
 * frames. Files are read when first needed. Strings live as long as the `pv_symbols`.
 */
#ifndef PV_SYMBOLS_SYMBOLS_H
#define PV_SYMBOLS_SYMBOLS_H

#include "base/error.h"
#include "base/regs.h"
#include "base/vec.h"

/* One ELF file in the program's address space. */
struct pv_image {
	const char *path; /* where we can read it */
	const char *name; /* what the program knew it as */
	pv_addr address;
	/* `address` is that of .text, which is all GDB tells, not that of the file's first byte. */
	bool address_is_text;
	bool is_program;
};

struct pv_symbol {
	const char *name;
	pv_addr address;
	uint64_t size;
	bool is_function, is_global;
	bool in_code;	  /* its section holds instructions, whatever its type says */
	bool is_resolver; /* an ifunc: this is the code that chooses the function, not the function
			   */
};

/*
 * What DWARF says about one instruction. Unknown is NULL or 0. A function with no line of its own
 * has no file and no line, where other tools lend it those of the function before it.
 */
struct pv_source {
	const char *function, *linkage_name;
	pv_addr function_start, function_end;
	const char *unit; /* the compilation unit's file */
	const char *file; /* as the compiler was given it */
	/* Where the compiler ran, for a `file` that is relative. */
	const char *directory;
	unsigned line;
	unsigned last_line; /* if this stretch of code is for several lines: the last */
	bool has_ranges;    /* its unit says so of every such stretch */
};

struct pv_symbols;
typedef PV_VEC(pv_addr) pv_addr_vec;

/* Images that are not ELF files are left out. */
struct pv_error *pv_symbols_create(const struct pv_image *images, size_t count,
				   struct pv_symbols **symbols);
void pv_symbols_destroy(struct pv_symbols *symbols);
/* Whether `symbols` was made from just these images, and none of their files has changed. */
bool pv_symbols_made_from(const struct pv_symbols *symbols, const struct pv_image *images,
			  size_t count);

/* A defined symbol, global or local. The program's own win over its libraries'. */
bool pv_symbols_find(struct pv_symbols *symbols, const char *name, struct pv_symbol *symbol);
/* The nearest symbol at or before `address`, in the same section. It may not reach that far. */
bool pv_symbols_before(struct pv_symbols *symbols, pv_addr address, struct pv_symbol *symbol);
/* The nearest symbol after `address`, in the same section. */
bool pv_symbols_after(struct pv_symbols *symbols, pv_addr address, struct pv_symbol *symbol);
/* Adds a symbol that its file has lost, for `find` and `before`. Its name is not copied. */
bool pv_symbols_restore(struct pv_symbols *symbols, const struct pv_symbol *symbol);
/* Calls `visit` for each defined symbol, until it returns false. */
void pv_symbols_each(struct pv_symbols *symbols,
		     bool (*visit)(void *context, const struct pv_symbol *symbol), void *context);

enum pv_segment {
	PV_SEGMENT_NONE,
	PV_SEGMENT_CODE,
	PV_SEGMENT_READ_ONLY,
	PV_SEGMENT_DATA
};
/* The kind of loadable segment that holds `address`. `image` may be NULL. */
enum pv_segment pv_symbols_segment(struct pv_symbols *symbols, pv_addr address,
				   const struct pv_image **image);
/* The program comes first. NULL past the last. */
const struct pv_image *pv_symbols_image(struct pv_symbols *symbols, size_t index);
/* Whether the image has only the symbols that it exports. */
bool pv_symbols_is_stripped(struct pv_symbols *symbols, const struct pv_image *image);

struct pv_section {
	pv_addr address;
	uint64_t size;
	const uint8_t *bytes; /* as its file has them; NULL if it has none, as .bss */
};
bool pv_symbols_section(struct pv_symbols *symbols, const struct pv_image *image, const char *name,
			struct pv_section *section);
/* A word of an image's `.data`, as its file has it and the loader then moved it; else 0. */
uint64_t pv_symbols_initial_word(struct pv_symbols *symbols, pv_addr address);
/* The function that .eh_frame has at `pc`, as C compilers write it. It has no name. */
bool pv_symbols_function(struct pv_symbols *symbols, pv_addr pc, struct pv_symbol *function);

/* Whether the program itself has DWARF, in its own file or in a separate one. */
bool pv_symbols_program_has_dwarf(struct pv_symbols *symbols);
/* False if no compilation unit covers `pc`. */
bool pv_symbols_source(struct pv_symbols *symbols, pv_addr pc, struct pv_source *source);
/*
 * In the unit and the file of the line at `pc`: the entries of the functions that start on the
 * nearest line at or before it, and at or after it. Each is 0 if there is none.
 */
void pv_symbols_neighbours(struct pv_symbols *symbols, pv_addr pc, pv_addr entries[2]);
/* Calls `visit` for each function in the program's own DWARF, unit by unit, until it returns false.
 */
typedef bool pv_function_visitor(void *context, const struct pv_source *function);
void pv_symbols_each_function(struct pv_symbols *symbols, pv_function_visitor *visit,
			      void *context);
/* A label in a C function. Its file and line are where it is declared, or NULL and 0. */
struct pv_label {
	const char *name, *file;
	unsigned line;
	pv_addr address;
};
typedef bool pv_label_visitor(void *context, const struct pv_label *label);
/* Those of the unit that has `pc`, or for 0 all of the program's own, until `visit` is false. */
void pv_symbols_each_label(struct pv_symbols *symbols, pv_addr pc, pv_label_visitor *visit,
			   void *context);
/* Appends the address at which each stretch of code for FILE:LINE starts. FILE is a path suffix. */
struct pv_error *pv_symbols_line(struct pv_symbols *symbols, const char *file, unsigned line,
				 pv_addr_vec *addresses);

/*
 * Turns a frame's registers into its caller's (rip, rsp and the callee-saved ones), by .eh_frame or
 * .debug_frame. `innermost` is false when rip is a return address. False, with `regs` unchanged, if
 * there is no rule for the frame.
 */
bool pv_symbols_unwind(struct pv_symbols *symbols, struct pv_regs *regs, bool innermost,
		       bool (*read_word)(void *context, pv_addr address, uint64_t *word),
		       void *context);

#endif
