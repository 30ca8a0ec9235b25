/* Options whose values have units. */
#include <string.h>

#include "base/size.h"
#include "query/query.h"

struct pv_error *pv_request_size(const struct pv_request *request, const char *name,
				 uint64_t *bytes)
{
	const char *text = pv_request_option(request, name);
	if (!text || (pv_parse_size(text, bytes) && *bytes <= INT64_MAX))
		return NULL;
	return pv_error(PV_ERR_USAGE, "--%s needs " PV_SIZE_EXAMPLES ", not \"%s\".", name, text);
}

struct pv_error *pv_request_seconds(const struct pv_request *request, const char *name,
				    uint64_t *ns)
{
	const char *text = pv_request_option(request, name), *rest = text;
	if (!text || (pv_scan_decimal(&rest, 1000000000, ns) && *ns && *ns <= INT64_MAX &&
		      (!*rest || !strcmp(rest, "s"))))
		return NULL;
	return pv_error(PV_ERR_USAGE,
			"--%s needs a number of seconds above 0, such as 10 or 0.5, not \"%s\".",
			name, text);
}
