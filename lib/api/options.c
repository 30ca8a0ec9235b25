#include "api/options.h"

#include <string.h>

static struct pv_error *check_option(const char *option, const char *const *allowed)
{
	/* With the "=" or the NUL after the name, so that only an option with a value has one. */
	for (const char *const *form = allowed; *form; form++)
		if (!strncmp(option, *form, strcspn(*form, "=") + 1))
			return NULL;
	struct pv_text forms = {0};
	for (const char *const *form = allowed; *form; form++)
		pv_text_printf(&forms, "%s%s", form == allowed ? "" : ", ", *form);
	struct pv_error *error =
		forms.failed ? pv_error_no_memory()
			     : pv_error(PV_ERR_USAGE,
					"\"%s\" is no option of this call. Each is one string: %s.",
					option, forms.data);
	pv_text_deinit(&forms);
	return error;
}

struct pv_error *pv_api_request(const char *query, const char *operand, const char *const *options,
				const char *const *allowed, struct pv_request **request)
{
	size_t count = 0;
	for (; options && options[count]; count++)
		PV_TRY(check_option(options[count], allowed));
	const char **words = calloc(count + 3, sizeof(*words));
	if (!words)
		return pv_error_no_memory();
	words[0] = query;
	for (size_t i = 0; i < count; i++)
		words[i + 1] = options[i];
	words[count + 1] = "--";
	words[count + 2] = operand;
	struct pv_error *error =
		pv_request_parse(PV_FRONT_SHELL, (int)count + (operand ? 3 : 2), words, request);
	free(words);
	return error;
}
