#include "analysis/marks.h"

#include "symbols/sorted.h"

#define BYTES_PER_WORD ((uint64_t)8 * 64) /* of memory, for each word of bits */
#define SIGNPOST_INTERVAL 64

void pv_marks_deinit(struct pv_marks *marks)
{
	pv_map_deinit(&marks->spans, free);
	pv_vec_deinit(&marks->order);
	pv_vec_deinit(&marks->signposts);
}

struct pv_span *pv_marks_add_span(struct pv_marks *marks, pv_addr address)
{
	struct pv_span *span = calloc(1, sizeof(*span));
	if (!span || !pv_vec_reserve(&marks->order, marks->order.count + 1) ||
	    !pv_map_put(&marks->spans, address / PV_MARKS_SPAN, span)) {
		free(span);
		return NULL;
	}
	span->base = address - address % PV_MARKS_SPAN;
	marks->order.items[marks->order.count++] = span;
	return span;
}

static int by_base(const void *left, const void *right)
{
	const struct pv_span *const *a = left, *const *b = right;
	return PV_COMPARE((*a)->base, (*b)->base);
}

bool pv_marks_number(struct pv_marks *marks)
{
	uint64_t count = 0, words = marks->order.count * PV_SPAN_WORDS;
	if (marks->order.count)
		qsort(marks->order.items, marks->order.count, sizeof(struct pv_span *), by_base);
	for (uint64_t word = 0; word < words; word++) {
		struct pv_span *span = marks->order.items[word / PV_SPAN_WORDS];
		span->before[word % PV_SPAN_WORDS] = (uint32_t)count;
		count += (uint64_t)__builtin_popcountll(span->bits[word % PV_SPAN_WORDS]);
		if (count > marks->signposts.count * SIGNPOST_INTERVAL &&
		    !pv_vec_push(&marks->signposts, (uint32_t)word))
			return false;
	}
	marks->count = (uint32_t)count;
	return count < INT32_MAX && words <= UINT32_MAX &&
	       pv_vec_push(&marks->signposts, (uint32_t)(words - 1));
}

/* From here on, the words of all the spans are numbered as one run. */
static const struct pv_span *span_of(const struct pv_marks *marks, size_t word)
{
	return marks->order.items[word / PV_SPAN_WORDS];
}

static uint32_t members_before(const struct pv_marks *marks, size_t word)
{
	return span_of(marks, word)->before[word % PV_SPAN_WORDS];
}

static uint64_t bits_of(const struct pv_marks *marks, size_t word)
{
	return span_of(marks, word)->bits[word % PV_SPAN_WORDS];
}

static size_t word_with_rank(const struct pv_marks *marks, uint32_t rank)
{
	const uint32_t *signpost = &marks->signposts.items[rank / SIGNPOST_INTERVAL];
	size_t low = signpost[0], high = signpost[1];
	while (low < high) {
		size_t middle = high - (high - low) / 2;
		if (members_before(marks, middle) <= rank)
			low = middle;
		else
			high = middle - 1;
	}
	return low;
}

static pv_addr base_of(const struct pv_marks *marks, size_t word)
{
	return span_of(marks, word)->base + word % PV_SPAN_WORDS * BYTES_PER_WORD;
}

void pv_marks_select(const struct pv_marks *marks, uint32_t rank, size_t count, pv_addr *members)
{
	size_t word = word_with_rank(marks, rank);
	uint64_t bits = bits_of(marks, word);
	for (uint32_t passed = members_before(marks, word); passed < rank; passed++)
		bits &= bits - 1;
	for (const pv_addr *end = members + count;; bits = bits_of(marks, ++word)) {
		for (pv_addr base = base_of(marks, word); bits && members < end; bits &= bits - 1)
			*members++ = base + 8 * (uint64_t)__builtin_ctzll(bits);
		if (members == end)
			return;
	}
}

/* How many members lie in words before the one that holds the address. */
static uint32_t members_below(const struct pv_marks *marks, pv_addr address)
{
	size_t low = 0, high = marks->order.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (marks->order.items[middle]->base / PV_MARKS_SPAN < address / PV_MARKS_SPAN)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == marks->order.count)
		return marks->count;
	const struct pv_span *span = marks->order.items[low];
	if (span->base > address)
		return span->before[0];
	uint64_t earlier = span->bits[pv_span_word(address)] & (pv_marks_bit(address) - 1);
	return span->before[pv_span_word(address)] + (uint32_t)__builtin_popcountll(earlier);
}

static pv_addr member_or_zero(const struct pv_marks *marks, uint32_t rank)
{
	pv_addr member = 0;
	if (rank < marks->count)
		pv_marks_select(marks, rank, 1, &member);
	return member;
}

pv_addr pv_marks_next(const struct pv_marks *marks, pv_addr address)
{
	/* Callers go through every member in turn, and the next is nearly always in this word. */
	const struct pv_span *span = pv_map_get(&marks->spans, address / PV_MARKS_SPAN);
	uint64_t rest = span ? span->bits[pv_span_word(address)] >> address / 8 % 64 : 0;
	pv_addr next = rest ? address - address % 8 + 8 * (uint64_t)__builtin_ctzll(rest)
			    : member_or_zero(marks, members_below(marks, address));
	/* Only a wild pointer gives the very last word, from which a caller would go round again.
	 */
	return next + 8 ? next : 0;
}

pv_addr pv_marks_previous(const struct pv_marks *marks, pv_addr address)
{
	return member_or_zero(marks,
			      members_below(marks, address) + pv_marks_has(marks, address) - 1);
}
