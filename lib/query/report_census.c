/* The report's census. */
#include "query/report.h"

#define MOST_TYPES 5000

struct pv_error *pv_report_census(struct pv_report *report, json_t *part)
{
	PV_TRY(pv_report_ask(report, (const char *[]){"census", NULL}, &report->census));
	const json_t *types = json_object_get(report->census, "types");
	size_t count = json_array_size(types), listed = PV_MIN(count, MOST_TYPES);
	PV_TRY(pv_json_add(part, json_pack("{sO sO so s[]}", "bytes",
					   json_object_get(report->census, "bytes"), "objects",
					   json_object_get(report->census, "objects"), "type_count",
					   pv_json_count(count), "types")));
	for (size_t i = 0; i < listed; i++) {
		const json_t *row = json_array_get(types, i),
			     *place = json_object_get(row, "place");
		PV_TRY(pv_json_append(
			json_object_get(part, "types"),
			json_pack("{so sO sO so}", "type",
				  pv_report_string(pv_json_get_string(row, "type")), "objects",
				  json_object_get(row, "objects"), "bytes",
				  json_object_get(row, "bytes"), "place",
				  pv_report_json_place(pv_json_get_count(place, "line") ? place
											: NULL))));
	}
	return pv_report_omit(report, count - listed, "type", "the census has only the largest");
}
