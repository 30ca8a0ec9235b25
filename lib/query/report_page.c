/* Puts the report's data between the two halves of the page, which the build makes from page/. */
#include <string.h>

#include "query/report.h"

extern const char pv_page_opening[], pv_page_chart_library[], pv_page_closing[];

bool pv_report_has_charts(void)
{
	return *pv_page_chart_library;
}

/* In JSON a `<` is always in a string. With none, nothing can end the element that holds it. */
static int append_data(const char *bytes, size_t size, void *out)
{
	for (const char *end = bytes + size; bytes < end;) {
		const char *bracket = memchr(bytes, '<', (size_t)(end - bytes));
		pv_text_append(out, bytes, (size_t)((bracket ? bracket : end) - bytes));
		if (bracket)
			pv_text_printf(out, "\\u003c");
		bytes = bracket ? bracket + 1 : end;
	}
	return 0;
}

struct pv_error *pv_report_write_page(const json_t *data, struct pv_sink *sink)
{
	pv_text_printf(&sink->text, "%s<script type=\"application/json\" id=\"data\">",
		       pv_page_opening);
	sink->text.failed |= json_dump_callback(data, append_data, &sink->text, JSON_COMPACT) != 0;
	pv_text_printf(&sink->text, "</script>\n<script>\n%s</script>\n%s", pv_page_chart_library,
		       pv_page_closing);
	return pv_sink_spill(sink);
}
