#include "bridge/exchange.h"

#include <string.h>

struct pv_error *pv_exchange_error(const char *code, const char *message)
{
#define CODE(value, name) value,
	static const enum pv_error_code codes[] = {PV_ERROR_CODES(CODE)};
#undef CODE
	for (size_t i = 0; i < PV_COUNT(codes); i++)
		if (!strcmp(code, pv_error_code_name(codes[i])))
			return pv_error(codes[i], "%s", message);
	return pv_error(PV_ERR_DEBUGGER, "%s", message);
}
