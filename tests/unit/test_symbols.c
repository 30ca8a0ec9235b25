/* lib/symbols on this very process, where the loader and glibc's unwinder know the answers. */
#include <execinfo.h>
#include <link.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

#include <cmocka.h>

#include "symbols/symbols.h"

#define MAX_IMAGES 64
#define MAX_FRAMES 64

static struct pv_image images[MAX_IMAGES];
static size_t image_count;
static struct pv_symbols *symbols;
static int some_data = 1;

static int add_image(struct dl_phdr_info *info, size_t size, void *context)
{
	const char *path = image_count ? info->dlpi_name : "/proc/self/exe";
	images[image_count] =
		(struct pv_image){path, path, info->dlpi_addr, .is_program = !image_count};
	return ++image_count == MAX_IMAGES;
}

static int load(void **state)
{
	dl_iterate_phdr(add_image, NULL);
	return !pv_succeeded(pv_symbols_create(images, image_count, &symbols));
}

static int unload(void **state)
{
	pv_symbols_destroy(symbols);
	return 0;
}

static void symbols_are_where_they_were_loaded(void **state)
{
	struct pv_symbol symbol;
	const struct pv_image *image;
	assert_true(pv_symbols_find(symbols, "getppid", &symbol));
	assert_int_equal(symbol.address, (pv_addr)getppid);
	assert_true(symbol.is_function && symbol.in_code);
	assert_int_equal(pv_symbols_segment(symbols, symbol.address, &image), PV_SEGMENT_CODE);
	assert_non_null(strstr(image->name, "libc"));

	assert_true(pv_symbols_before(symbols, (pv_addr)&some_data + 1, &symbol));
	assert_string_equal(symbol.name, "some_data");
	assert_int_equal(pv_symbols_segment(symbols, symbol.address, NULL), PV_SEGMENT_DATA);
	assert_false(pv_symbols_before(symbols, (pv_addr)&symbol, &symbol));

	assert_true(pv_symbols_made_from(symbols, images, image_count));
	assert_false(pv_symbols_made_from(symbols, images, image_count - 1));
}

static void a_function_has_its_source(void **state)
{
	struct pv_source source;
	const unsigned line = __LINE__ - 2;
	if (!pv_symbols_program_has_dwarf(symbols))
		fail_msg("This test must be compiled with -g.");
	assert_true(pv_symbols_source(symbols, (pv_addr)a_function_has_its_source, &source));
	assert_string_equal(source.function, __func__);
	assert_int_equal(source.function_start, (pv_addr)a_function_has_its_source);
	assert_non_null(strstr(source.file, "test_symbols.c"));
	assert_in_range(source.line, line, __LINE__);
}

static bool read_word(void *context, pv_addr address, uint64_t *word)
{
	memcpy(word, (const void *)address, sizeof(*word));
	return true;
}

static void unwinding_agrees_with_backtrace(void **state)
{
	static ucontext_t context;
	void *expected[MAX_FRAMES];
	int count = backtrace(expected, MAX_FRAMES);
	assert_int_equal(getcontext(&context), 0);
	const greg_t *saved = context.uc_mcontext.gregs;
	struct pv_regs regs = {.r = {[PV_RIP] = saved[REG_RIP],
				     [PV_RSP] = saved[REG_RSP],
				     [PV_RBP] = saved[REG_RBP],
				     [PV_RBX] = saved[REG_RBX]}};
	pv_addr found[MAX_FRAMES];
	int depth = 0;
	while (depth < MAX_FRAMES && pv_symbols_unwind(symbols, &regs, false, read_word, NULL))
		found[depth++] = regs.r[PV_RIP];
	/* backtrace() also has this frame, and under ASan a wrapper's. */
	assert_in_range(depth, PV_MAX(count - 2, 4), count - 1);
	assert_memory_equal(found, expected + count - depth, depth * sizeof(*found));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(symbols_are_where_they_were_loaded),
		cmocka_unit_test(a_function_has_its_source),
		cmocka_unit_test(unwinding_agrees_with_backtrace),
	};
	return cmocka_run_group_tests(tests, load, unload);
}
