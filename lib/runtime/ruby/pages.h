/* The heap's pages, each an array of slots of one size, and what the collector knows of a slot. */
#ifndef PV_RUNTIME_RUBY_PAGES_H
#define PV_RUNTIME_RUBY_PAGES_H

#include "runtime/ruby/ruby.h"

/* Fills `now.pages`. False if the list is damaged. */
bool pv_ruby_find_pages(struct pv_ruby *ruby);
/* The page that has this address among its slots, or NULL. */
const struct pv_ruby_page *pv_ruby_page_at(struct pv_ruby *ruby, pv_addr address);
/* The same by the page's own header, without the list. False if it is no page in use. */
bool pv_ruby_read_page(struct pv_ruby *ruby, pv_addr address, struct pv_ruby_page *page);

/* A slot's bit in the bitmap at that offset of its page's descriptor. */
bool pv_ruby_bit(struct pv_ruby *ruby, const struct pv_ruby_page *page, unsigned bitmap,
		 pv_addr slot);

/* Whether a slot with these flags holds an object, be it dead. */
static inline bool pv_ruby_is_occupied(uint64_t flags)
{
	const uint32_t kinds = 0xfffe | 1U << RUBY_SYMBOL | 1U << RUBY_IMEMO | 1U << RUBY_ICLASS;
	return kinds >> pv_ruby_kind_of(flags) & 1;
}

/* Whether it has been found dead, and has yet to be swept. */
static inline bool pv_ruby_is_doomed(struct pv_ruby *ruby, const struct pv_ruby_page *page,
				     pv_addr slot)
{
	return page->awaits_sweep && !pv_ruby_bit(ruby, page, ruby->layout->page.marks, slot);
}

/* Whether the collector would take this word for an object that is not known to be dead. */
bool pv_ruby_may_be_live(struct pv_ruby *ruby, uint64_t word);

#endif
