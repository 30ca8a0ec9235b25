#include "analysis/marks.h"

#define BYTES_PER_WORD ((uint64_t)8 * 64) /* of memory, for each word of bits */
#define WORDS_PER_SPAN (PV_MARKS_SPAN / BYTES_PER_WORD)

void pv_marks_deinit(struct pv_marks *marks)
{
	pv_map_deinit(&marks->spans, free);
	pv_vec_deinit(&marks->order);
}

uint64_t *pv_marks_add_span(struct pv_marks *marks, pv_addr address)
{
	uint64_t number = address / PV_MARKS_SPAN;
	uint64_t *bits = calloc(WORDS_PER_SPAN, sizeof(*bits));
	if (!bits || !pv_vec_reserve(&marks->order, marks->order.count + 1) ||
	    !pv_map_put(&marks->spans, number, bits)) {
		free(bits);
		return NULL;
	}
	marks->order.items[marks->order.count++] = number;
	marks->sorted = false;
	return bits;
}

static int compare_numbers(const void *left, const void *right)
{
	const uint64_t *a = left, *b = right;
	return (*a > *b) - (*a < *b);
}

/* How many spans have a number below `number`. */
static size_t spans_below(struct pv_marks *marks, uint64_t number)
{
	if (!marks->sorted && marks->order.count)
		qsort(marks->order.items, marks->order.count, sizeof(uint64_t), compare_numbers);
	marks->sorted = true;
	size_t low = 0, high = marks->order.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (marks->order.items[middle] < number)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static pv_addr next_in_span(const struct pv_marks *marks, pv_addr address)
{
	const uint64_t *bits = pv_map_get(&marks->spans, address / PV_MARKS_SPAN);
	uint64_t mask = ~(pv_marks_bit(address) - 1);
	pv_addr base = address - address % PV_MARKS_SPAN;
	for (size_t i = (address - base) / BYTES_PER_WORD; bits && i < WORDS_PER_SPAN; i++) {
		if (bits[i] & mask)
			return base + i * BYTES_PER_WORD +
			       8 * (uint64_t)__builtin_ctzll(bits[i] & mask);
		mask = UINT64_MAX;
	}
	return 0;
}

pv_addr pv_marks_next(struct pv_marks *marks, pv_addr address)
{
	pv_addr found = next_in_span(marks, address);
	if (found)
		return found;
	for (size_t i = spans_below(marks, address / PV_MARKS_SPAN + 1);
	     !found && i < marks->order.count; i++)
		found = next_in_span(marks, marks->order.items[i] * PV_MARKS_SPAN);
	return found;
}

static pv_addr previous_in_span(const struct pv_marks *marks, pv_addr address)
{
	const uint64_t *bits = pv_map_get(&marks->spans, address / PV_MARKS_SPAN);
	uint64_t mask = pv_marks_bit(address) * 2 - 1;
	pv_addr base = address - address % PV_MARKS_SPAN;
	for (size_t i = (address - base) / BYTES_PER_WORD + 1; bits && i-- > 0;) {
		if (bits[i] & mask)
			return base + i * BYTES_PER_WORD +
			       8 * (uint64_t)(63 - __builtin_clzll(bits[i] & mask));
		mask = UINT64_MAX;
	}
	return 0;
}

pv_addr pv_marks_previous(struct pv_marks *marks, pv_addr address)
{
	pv_addr found = previous_in_span(marks, address);
	for (size_t i = spans_below(marks, address / PV_MARKS_SPAN); !found && i-- > 0;)
		found = previous_in_span(marks, (marks->order.items[i] + 1) * PV_MARKS_SPAN - 1);
	return found;
}
