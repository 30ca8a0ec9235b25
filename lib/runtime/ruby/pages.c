#include "runtime/ruby/pages.h"

#include "runtime/ruby/state.h"

#define LARGEST_SLOT (RUBY_SMALLEST_SLOT << (RUBY_MOST_POOLS - 1))
/* A growable array of 3.4's has its count and capacity first. */
#define ARRAY_HEADER 16

enum verdict {
	DAMAGED,
	SPARE,
	IN_USE
};

/* Marking ends a few instructions before each page is told so. */
static bool has_just_marked(struct pv_ruby *ruby)
{
	return pv_ruby_is_at(ruby, ruby->at.marked) || pv_ruby_is_at(ruby, ruby->at.past_marked);
}

static enum verdict read_descriptor(struct pv_ruby *ruby, pv_addr descriptor,
				    struct pv_ruby_page *page)
{
	uint64_t size = ruby->layout->page.size;
	uint32_t slots = pv_memory_field(&ruby->memory, descriptor + RUBY_PAGE_SLOTS, 2);
	uint32_t flags = pv_memory_field(&ruby->memory, descriptor + RUBY_PAGE_FLAGS, 1);
	*page = (struct pv_ruby_page){
		.start = pv_ruby_word(ruby, descriptor + ruby->layout->page.start),
		.descriptor = descriptor,
		.slot_size = pv_memory_field(&ruby->memory, descriptor + RUBY_PAGE_SLOT_SIZE, 2),
		.awaits_sweep = flags & RUBY_PAGE_AWAITS_SWEEP || has_just_marked(ruby)};
	page->end = page->start + (uint64_t)slots * page->slot_size;
	if (!pv_memory_at(&ruby->memory, descriptor))
		return DAMAGED;
	if (!slots || (!ruby->layout->has_pools && flags & RUBY_PAGE_IS_SPARE))
		return SPARE;
	pv_addr base = page->start - page->start % size;
	return page->slot_size && page->slot_size % RUBY_SMALLEST_SLOT == 0 &&
			       page->slot_size <= LARGEST_SLOT && page->end - base <= size &&
			       page->start % RUBY_WORD == 0
		       ? IN_USE
		       : DAMAGED;
}

bool pv_ruby_read_page(struct pv_ruby *ruby, pv_addr address, struct pv_ruby_page *page)
{
	pv_addr descriptor = pv_ruby_word(ruby, address - address % ruby->layout->page.size);
	return read_descriptor(ruby, descriptor, page) == IN_USE &&
	       address - page->start < page->end - page->start;
}

static bool list_pages(struct pv_ruby *ruby)
{
	const struct pv_ruby_layout *layout = ruby->layout;
	struct pv_ruby_now *now = &ruby->now;
	pv_addr list = pv_ruby_figure(ruby, layout->space.pages), last = 0;
	uint64_t count = layout->has_pools ? pv_ruby_word(ruby, list)
					   : pv_ruby_figure(ruby, layout->space.page_count);
	list += layout->has_pools ? ARRAY_HEADER : 0;
	if (count > PV_LARGEST_HEAP / layout->page.size)
		return false;
	for (uint64_t i = 0; i < count; i++) {
		struct pv_ruby_page page;
		enum verdict verdict =
			read_descriptor(ruby, pv_ruby_word(ruby, list + RUBY_AT(i)), &page);
		if (verdict == SPARE)
			continue;
		if (verdict == DAMAGED || page.start < last ||
		    !pv_ruby_allocated(ruby, pv_vec_push(&now->pages, page)))
			return false;
		last = page.end;
	}
	pv_vec_each(page, &now->pages)
		if (!pv_ruby_allocated(ruby, pv_map_put(&now->page_index,
							page->start / layout->page.size, page)))
			return false;
	/* One page is enough to check the layout, and the rest may never have to be read. */
	const struct pv_ruby_page *first = now->pages.items;
	return first && pv_ruby_word(ruby, first->start - first->start % layout->page.size) ==
				first->descriptor;
}

bool pv_ruby_find_pages(struct pv_ruby *ruby)
{
	struct pv_ruby_now *now = &ruby->now;
	if (!now->knows_pages && !list_pages(ruby)) {
		pv_vec_deinit(&now->pages);
		pv_map_deinit(&now->page_index, NULL);
	}
	now->knows_pages = true;
	return now->pages.count;
}

const struct pv_ruby_page *pv_ruby_page_at(struct pv_ruby *ruby, pv_addr address)
{
	if (!ruby->now.knows_pages)
		pv_ruby_find_pages(ruby);
	const struct pv_ruby_page *page = pv_map_get(
		&ruby->now.page_index, address >> __builtin_ctzll(ruby->layout->page.size));
	return page && address >= page->start && address < page->end ? page : NULL;
}

bool pv_ruby_bit(struct pv_ruby *ruby, const struct pv_ruby_page *page, unsigned bitmap,
		 pv_addr slot)
{
	uint64_t index = (slot & (ruby->layout->page.size - 1)) / RUBY_SMALLEST_SLOT;
	return pv_ruby_word(ruby, page->descriptor + bitmap + RUBY_AT(index / 64)) >> index % 64 &
	       1;
}

bool pv_ruby_may_be_live(struct pv_ruby *ruby, uint64_t word)
{
	const struct pv_ruby_page *page = pv_ruby_page_at(ruby, word);
	return page && (word - page->start) % page->slot_size == 0 &&
	       pv_ruby_is_occupied(pv_ruby_word(ruby, word)) &&
	       !pv_ruby_is_doomed(ruby, page, word);
}
