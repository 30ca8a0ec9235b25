/*
 * The state that the parts of the Ruby runtime share. Reads go through a cache and give 0 where
 * there is no memory, so each operation lies between `pv_ruby_enter` and `pv_ruby_leave`.
 *
 * An object's address is its VALUE, and its header is the word of flags there.
 */
#ifndef PV_RUNTIME_RUBY_RUBY_H
#define PV_RUNTIME_RUBY_RUBY_H

#include "runtime/emulator/emulator.h"
#include "runtime/pool.h"
#include "runtime/ruby/layout.h"
#include "runtime/runtime.h"

/* No list or table in the interpreter is longer, unless it is damaged. */
#define PV_RUBY_LONGEST (PV_LARGEST_HEAP / RUBY_WORD)

/* The interpreter's exported functions that are emulated or probed. */
#define PV_RUBY_FUNCTIONS(X)                                                                       \
	X(referents, "rb_objspace_reachable_objects_from")                                         \
	X(roots, "rb_objspace_reachable_objects_from_root")                                        \
	X(size, "rb_obj_memsize_of")                                                               \
	X(count, "rb_gc_count")                                                                    \
	X(id_name, "rb_id2str")                                                                    \
	X(module_name, "rb_mod_name")                                                              \
	X(each_ivar, "rb_ivar_foreach")                                                            \
	X(members, "rb_struct_members")                                                            \
	X(encoding, "rb_enc_from_index")                                                           \
	X(marks_value, "rb_gvar_val_marker")                                                       \
	X(marks_variable, "rb_gvar_var_marker")                                                    \
	X(outset, "ruby_setup")                                                                    \
	X(run_file, "rb_iseq_eval")                                                                \
	X(run_main, "rb_iseq_eval_main")                                                           \
	X(instantiate, "rb_class_new_instance_pass_kw")                                            \
	X(out_of_memory, "rb_memerror")

#define PV_RUBY_MOST_RETURNS 8

/* Places in the interpreter's code and data. Those that a program lacks are 0. */
struct pv_ruby_landmarks {
#define PV_RUBY_MEMBER(member, name) pv_addr member;
	PV_RUBY_FUNCTIONS(PV_RUBY_MEMBER)
#undef PV_RUBY_MEMBER
	pv_addr vm, object_class, shapes, jit_is_on, globals[4]; /* one of the last is the table */
	unsigned space_offset;					 /* in the virtual machine */
	/* The heap is whole at each of these, though the collector is running. */
	pv_addr begins, marked, past_marked, compacted;
	pv_addr shutdown;
	/* Where the allocator's slow path returns a slot, perhaps the first of another page. */
	pv_addr refills[PV_RUBY_MOST_RETURNS];
	size_t refill_count;
	/* The entries of functions in which a body may have been moved, and its owner not told. */
	pv_addr resizers[8];
};

/* One of the heap's pages that is in use. */
struct pv_ruby_page {
	pv_addr start, end; /* of its slots */
	pv_addr descriptor;
	uint32_t slot_size;
	bool awaits_sweep; /* so its unmarked objects are dead */
};

struct pv_ruby_thread {
	pv_addr address, ec;
	unsigned number; /* counting from 1, in order of creation */
};

struct pv_ruby_root {
	pv_addr target;
	const struct pv_ruby_thread *thread; /* if it is one's own */
	enum pv_rank rank;
	const char *kind, *name;
	pv_addr frame; /* if it is on a stack */
	bool is_part;  /* of one root, with all the others of its name */
};

/* What has been read at this epoch. */
struct pv_ruby_now {
	bool knows_pages, knows_threads, knows_window, knows_host, knows_variables, knows_roots;
	PV_VEC(struct pv_ruby_page) pages; /* by address */
	struct pv_map page_index;	   /* by address / the size of a page */
	PV_VEC(struct pv_ruby_thread) threads;
	PV_VEC(struct pv_ruby_root) roots;
	bool lacks_roots;
	struct pv_map variables;  /* a set of their slots */
	struct pv_map named;	  /* a set of their values */
	struct pv_map stacked;	  /* the last thread whose stack had each, by value */
	struct pv_thread host;	  /* the system thread that last ran Ruby code */
	pv_addr host_ec;	  /* 0 if there is none */
	struct pv_map markings;	  /* by object */
	struct pv_map ivar_names; /* by shape or class, and index */
};

/* What holds from one collection to the next, as nothing that was live in that time is freed. */
struct pv_ruby_window {
	uint64_t number;
	struct pv_map classes; /* by address */
	struct pv_map places;  /* by instruction and method */
	bool knows_jit, has_jit;
};

struct pv_ruby_type {
	const char *name;
	enum ruby_kind kind;
};

struct pv_ruby {
	struct pv_runtime runtime;
	const struct pv_ruby_layout *layout;
	struct pv_ruby_landmarks at;
	struct pv_memory memory;
	struct pv_emulator *emulator;
	struct pv_pool strings;
	uint64_t epoch;
	struct pv_ruby_now now;
	struct pv_ruby_window window;
	const char *version_warning;

	PV_VEC(struct pv_ruby_type) types;
	struct pv_map type_keys; /* by name and kind; each is the key + 1 */
	struct pv_map id_names;
	struct pv_map leaf_calls; /* by an instruction's handler and a place in it */
};

void pv_ruby_forget(struct pv_ruby *ruby);
void pv_ruby_forget_window(struct pv_ruby *ruby);

static inline struct pv_ruby *pv_ruby_enter(struct pv_runtime *runtime)
{
	struct pv_ruby *ruby = (struct pv_ruby *)runtime;
	if (ruby->epoch != runtime->target->epoch)
		pv_ruby_forget(ruby);
	return ruby;
}

/* The operation's result: `error`, unless a failed read or allocation came before it. */
static inline struct pv_error *pv_ruby_leave(struct pv_ruby *ruby, struct pv_error *error)
{
	struct pv_error *failure = ruby->memory.failure;
	if (!failure)
		return error;
	ruby->memory.failure = NULL;
	pv_error_free(error);
	pv_ruby_forget(ruby);
	pv_ruby_forget_window(ruby);
	return failure;
}

/* Passes on whether an allocation worked, and fails the operation if not. */
static inline bool pv_ruby_allocated(struct pv_ruby *ruby, bool worked)
{
	if (!worked)
		pv_memory_fail(&ruby->memory, pv_error_no_memory());
	return worked;
}

static inline uint64_t pv_ruby_word(struct pv_ruby *ruby, pv_addr address)
{
	return pv_memory_word(&ruby->memory, address);
}

static inline uint32_t pv_ruby_int(struct pv_ruby *ruby, pv_addr address)
{
	return pv_memory_field(&ruby->memory, address, 4);
}

/* Whether a VALUE is no number, symbol or constant. */
static inline bool pv_ruby_is_pointer(uint64_t value)
{
	return value >= PV_PAGE_SIZE && value % RUBY_WORD == 0;
}

static inline enum ruby_kind pv_ruby_kind_of(uint64_t flags)
{
	return (enum ruby_kind)(flags % RUBY_KINDS);
}

/* RUBY_NONE for a value that is no pointer. */
static inline enum ruby_kind pv_ruby_kind(struct pv_ruby *ruby, uint64_t value)
{
	return pv_ruby_kind_of(pv_ruby_is_pointer(value) ? pv_ruby_word(ruby, value) : 0);
}

static inline enum ruby_memo pv_ruby_memo_of(uint64_t flags)
{
	return (enum ruby_memo)(flags / RUBY_USER(0) % RUBY_MEMOS);
}

static inline bool pv_ruby_is_memo(struct pv_ruby *ruby, uint64_t value, enum ruby_memo memo)
{
	return pv_ruby_kind(ruby, value) == RUBY_IMEMO &&
	       pv_ruby_memo_of(pv_ruby_word(ruby, value)) == memo;
}

/* It lasts as long as the runtime. */
PV_PRINTF(2, 3) const char *pv_ruby_format(struct pv_ruby *ruby, const char *format, ...);
/* A C string in the program, cut short if it is long. */
const char *pv_ruby_c_string(struct pv_ruby *ruby, pv_addr address);

/*
 * Emulates one of the interpreter's functions, as the thread that last ran Ruby code, and as if no
 * collection were under way. It fills in `fs_base` and the pokes.
 */
bool pv_ruby_run(struct pv_ruby *ruby, struct pv_errand errand, uint64_t *result);
/* The same for a function of one argument. 0 if it fails. */
uint64_t pv_ruby_ask(struct pv_ruby *ruby, pv_addr function, uint64_t argument);

#endif
