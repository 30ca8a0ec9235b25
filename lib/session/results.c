#include "session/results.h"

#include <string.h>

#include "session/internal.h"

void pv_results_deinit(struct pv_results *results)
{
	pv_vec_deinit(&results->all);
	pv_map_deinit(&results->numbers, NULL);
}

uint64_t pv_results_number(struct pv_results *results, struct pv_result result)
{
	uintptr_t number = (uintptr_t)pv_map_get(&results->numbers, result.address);
	if (number && results->all.items[number - 1].collections == result.collections)
		return number;
	if (!pv_vec_push(&results->all, result))
		return 0;
	number = results->all.count;
	return pv_map_put(&results->numbers, result.address, (void *)number) ? number : 0;
}

/* NULL if `text` names no result. */
static const char *digits_of(const char *text)
{
	size_t length = strlen(PV_RESULT_VARIABLE);
	if (*text == '%')
		length = 1;
	else if (strncmp(text, PV_RESULT_VARIABLE, length) != 0)
		return NULL;
	const char *digits = text + length;
	return *digits && !digits[strspn(digits, "0123456789")] ? digits : NULL;
}

bool pv_names_result(const char *text)
{
	return digits_of(text) != NULL;
}

struct pv_error *pv_results_find(const struct pv_results *results, const char *text,
				 int64_t collections, pv_addr *address)
{
	if (!results)
		return pv_error(PV_ERR_USAGE,
				"Results such as %s are numbered only in `provenance shell` and in "
				"GDB. Give an address or TYPE@N.",
				text);
	uint64_t number = pv_parse_ordinal(digits_of(text));
	if (!number || number > results->all.count)
		return pv_error(PV_ERR_NOT_OBJECT,
				"There is no %s: %zu objects have been numbered so far. `objects "
				"TYPE` lists some.",
				text, results->all.count);
	const struct pv_result *result = &results->all.items[number - 1];
	if (result->collections != collections)
		return pv_error(PV_ERR_NOT_OBJECT,
				"%s was at 0x%" PRIx64 " after collection %" PRId64
				", and at this moment that address may hold another object. List "
				"it again, or go back to that moment.",
				text, result->address, result->collections);
	*address = result->address;
	return NULL;
}

void pv_session_lend_results(struct pv_session *session, struct pv_results *results)
{
	session->results = results;
}

struct pv_results *pv_session_results(const struct pv_session *session)
{
	return session->results;
}
