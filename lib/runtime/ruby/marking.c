#include "runtime/ruby/marking.h"

#include <string.h>

#include "runtime/ruby/pages.h"
#include "runtime/ruby/state.h"

#define MOST_MARKS (UINT64_C(1) << 28)
#define LARGEST_GUESSED ((uint64_t)1 << 20)
#define DATA_IS_EMBEDDED 2
#define MALLOC_FLAGS 7

struct search {
	struct pv_ruby *ruby;
	PV_VEC(struct pv_ruby_mark) marks;
	pv_addr lowest; /* the collector reads this word to test whether another is a pointer */
	bool scans_a_stack;
};

static bool is_typed(struct pv_ruby *ruby, pv_addr object)
{
	return pv_ruby_kind(ruby, object) == RUBY_DATA &&
	       pv_ruby_word(ruby, object + RUBY_DATA_IS_TYPED) - 1 <= DATA_IS_EMBEDDED;
}

const char *pv_ruby_data_name(struct pv_ruby *ruby, pv_addr object)
{
	return is_typed(ruby, object)
		       ? pv_ruby_c_string(
				 ruby, pv_ruby_word(ruby, pv_ruby_word(ruby, object + RUBY_BODY)))
		       : NULL;
}

pv_addr pv_ruby_data_of(struct pv_ruby *ruby, pv_addr object)
{
	bool is_embedded = is_typed(ruby, object) &&
			   pv_ruby_word(ruby, object + RUBY_DATA_IS_TYPED) & DATA_IS_EMBEDDED;
	return is_embedded ? object + RUBY_DATA_POINTER
			   : pv_ruby_word(ruby, object + RUBY_DATA_POINTER);
}

/* Other code also has the collector test its words, but those are fields that it has set. */
static bool scans_a_stack(struct pv_ruby *ruby, pv_addr object)
{
	const char *name = pv_ruby_data_name(ruby, object);
	return name ? !strcmp(name, "VM/thread") || !strcmp(name, "fiber") ||
			       !strcmp(name, "continuation")
		    : pv_ruby_is_memo(ruby, object, RUBY_MEMO_BUFFER);
}

static bool add(struct search *search, struct pv_ruby_mark mark)
{
	return search->marks.count < MOST_MARKS &&
	       pv_ruby_allocated(search->ruby, pv_vec_push(&search->marks, mark));
}

static bool note_mark(void *context, const uint64_t args[2])
{
	struct search *search = context;
	bool was_tested;
	pv_addr slot =
		pv_emulator_source(search->ruby->emulator, args[0], search->lowest, &was_tested);
	if (was_tested && !pv_ruby_may_be_live(search->ruby, args[0]))
		return true;
	return add(search,
		   (struct pv_ruby_mark){args[0], slot, was_tested && search->scans_a_stack});
}

static void guess(struct search *search, pv_addr start, uint64_t size)
{
	for (pv_addr slot = start; slot - start < size; slot += RUBY_WORD) {
		uint64_t word = pv_ruby_word(search->ruby, slot);
		if (pv_ruby_may_be_live(search->ruby, word))
			add(search, (struct pv_ruby_mark){word, slot, true});
	}
}

/* glibc keeps the size of a block in the word before it. */
static void guess_the_rest(struct search *search, pv_addr object)
{
	struct pv_ruby *ruby = search->ruby;
	const struct pv_ruby_page *page = pv_ruby_page_at(ruby, object);
	pv_addr data = pv_ruby_kind(ruby, object) == RUBY_DATA ? pv_ruby_data_of(ruby, object) : 0;
	uint64_t size = pv_ruby_word(ruby, data - RUBY_WORD) & ~(uint64_t)MALLOC_FLAGS;
	if (page)
		guess(search, object + RUBY_WORD, page->slot_size - RUBY_WORD);
	if (pv_ruby_is_pointer(data) && !pv_ruby_page_at(ruby, data) && size > RUBY_WORD &&
	    size <= LARGEST_GUESSED)
		guess(search, data, size - RUBY_WORD);
}

const struct pv_ruby_marking *pv_ruby_marking_of(struct pv_ruby *ruby, pv_addr object)
{
	struct pv_ruby_marking *made = pv_map_get(&ruby->now.markings, object);
	if (made)
		return made;
	uint64_t unused;
	struct search search = {.ruby = ruby,
				.lowest = pv_ruby_space(ruby) + ruby->layout->space.lowest,
				.scans_a_stack = scans_a_stack(ruby, object)};
	pv_ruby_find_pages(ruby);
	bool has_failed = !pv_ruby_run(ruby,
				       (struct pv_errand){.function = ruby->at.referents,
							  .args = {object, PV_EMULATOR_CALLBACK},
							  .callback = note_mark,
							  .context = &search},
				       &unused);
	if (has_failed)
		guess_the_rest(&search, object);
	size_t size = search.marks.count * sizeof(*search.marks.items);
	made = malloc(sizeof(*made) + size);
	if (pv_ruby_allocated(ruby, made && pv_map_put(&ruby->now.markings, object, made))) {
		*made = (struct pv_ruby_marking){search.marks.count, has_failed};
		if (size)
			memcpy(made->marks, search.marks.items, size);
	} else {
		free(made);
		made = NULL;
	}
	pv_vec_deinit(&search.marks);
	return made;
}
