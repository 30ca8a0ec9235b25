#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "render/table.h"
#include "render/write.h"

static struct pv_text out;

static void expect_text(const char *expected)
{
	assert_string_equal(out.data, expected);
	pv_text_deinit(&out);
}

static void expect_json(json_t *value, const char *expected)
{
	char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT | JSON_ENSURE_ASCII);
	assert_string_equal(text, expected);
	free(text);
	json_decref(value);
}

static void expect_written(void (*write)(struct pv_text *, const json_t *), json_t *value,
			   const char *expected)
{
	write(&out, value);
	json_decref(value);
	expect_text(expected);
}

static void sizes_round_into_the_next_unit(void **state)
{
	static const struct {
		uint64_t bytes;
		const char *text;
	} cases[] = {{0, "0 B"},	   {1023, "1023 B"},	     {1024, "1.0 KiB"},
		     {1048575, "1.0 MiB"}, {109680000, "104.6 MiB"}, {UINT64_MAX, "16.0 EiB"}};
	for (size_t i = 0; i < PV_COUNT(cases); i++) {
		pv_write_size(&out, cases[i].bytes);
		expect_text(cases[i].text);
	}
}

static void counts_are_grouped(void **state)
{
	pv_write_counted(&out, 1, "object");
	expect_text("1 object");
	pv_write_counted(&out, 1002003, "object");
	expect_text("1,002,003 objects");
	pv_write_count(&out, UINT64_MAX);
	expect_text("18,446,744,073,709,551,615");
}

static void target_text_is_harmless(void **state)
{
	pv_write_safe(&out, "\x1b[2J\n\xc2\x9b \xff \xc3\xa9");
	expect_text("\\x1b[2J\\n\\u009b \\xff \xc3\xa9");
	expect_json(pv_json_string("a\xc3\xa9\xe2\x82"), "\"a\\u00E9\\uFFFD\\uFFFD\"");
	expect_json(pv_json_string("\xed\xa0\x80\xc0\x80"),
		    "\"\\uFFFD\\uFFFD\\uFFFD\\uFFFD\\uFFFD\"");
	expect_json(pv_json_string(NULL), "null");
}

static void places_say_what_is_unknown(void **state)
{
	struct pv_place place = {.pc = 0x10, .symbol = "near"};
	expect_json(pv_json_place(&place), "{\"function\":null,\"module\":null,\"file\":null,"
					   "\"line\":null,\"last_line\":null,\"pc\":"
					   "\"0x10\",\"symbol\":\"near\"}");
	expect_written(pv_write_place, pv_json_place(&place),
		       "an unknown function at 0x10 (nearest symbol: near)");
	place = (struct pv_place){.function = "Main.f", .file = "M.hs", .line = 7, .pc = 0x10};
	expect_written(pv_write_place, pv_json_place(&place), "Main.f at M.hs:7");
	place.last_line = 9;
	expect_written(pv_write_place, pv_json_place(&place), "Main.f at M.hs:7-9");
	expect_json(pv_json_place(&(struct pv_place){0}), "null");
}

static void holders_are_fields_or_roots(void **state)
{
	struct pv_holder field = {.address = 0x20, .type = "Bin", .field = "field 2"};
	struct pv_holder root = {
		.root = {"global", "Main.t", {.function = "Main.t", .file = "M.hs", .line = 3}}};
	expect_json(pv_json_holder(&field),
		    "{\"address\":\"0x20\",\"type\":\"Bin\",\"field\":\"field 2\"}");
	expect_written(pv_write_holder, pv_json_holder(&field), "Bin, field 2");
	expect_written(pv_write_holder, pv_json_holder(&root), "global Main.t (M.hs:3)");
	expect_written(pv_write_holder, pv_json_holder(&(struct pv_holder){0}), "unknown");
}

static void tables_align_without_trailing_spaces(void **state)
{
	struct pv_table table = {.columns = "rll", .indent = 1};
	pv_table_headings(&table, (const char *[]){"n", "type", "note"});
	pv_table_headings(&table, (const char *[]){"100", "\xc3\xa9", "x"});
	pv_table_headings(&table, (const char *[]){"", "longer", ""});
	pv_table_finish(&table, &out);
	expect_text("   n  type    note\n"
		    " 100  \xc3\xa9       x\n"
		    "      longer\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sizes_round_into_the_next_unit),
		cmocka_unit_test(counts_are_grouped),
		cmocka_unit_test(target_text_is_harmless),
		cmocka_unit_test(places_say_what_is_unknown),
		cmocka_unit_test(holders_are_fields_or_roots),
		cmocka_unit_test(tables_align_without_trailing_spaces),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
