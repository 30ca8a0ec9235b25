/* The parts of the remote server that need no replay: syntax, bytecode, registers and signals. */
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

#include "replay/remote/bytecode.h"
#include "replay/remote/packet.h"
#include "replay/remote/registers.h"
#include "replay/remote/signals.h"
#include "replay/remote/sysroot.h"

/* What the last byte gave. */
static enum pv_frame feed(struct pv_deframer *deframer, const char *bytes)
{
	enum pv_frame frame = PV_FRAME_INCOMPLETE;
	while (*bytes)
		frame = pv_deframer_feed(deframer, *bytes++);
	return frame;
}

static void frames_are_checked(void **state)
{
	struct pv_deframer deframer = {0};
	assert_int_equal(feed(&deframer, "+noise$OK#9a"), PV_FRAME_PACKET);
	assert_string_equal(deframer.payload.data, "OK");
	assert_int_equal(feed(&deframer, "$OK#9b"), PV_FRAME_DAMAGED);
	assert_int_equal(feed(&deframer, "$OK#zz"), PV_FRAME_DAMAGED);
	assert_int_equal(feed(&deframer, "\003"), PV_FRAME_INTERRUPT);
	assert_int_equal(feed(&deframer, "$\003#03"), PV_FRAME_PACKET);
	assert_int_equal(feed(&deframer, "$cut off$#00"), PV_FRAME_PACKET);
	assert_string_equal(deframer.payload.data, "");

	feed(&deframer, "$");
	for (size_t i = 0; i < PV_PACKET_LIMIT + 256; i++)
		feed(&deframer, "a");
	assert_int_equal(feed(&deframer, "#00"), PV_FRAME_DAMAGED);
	pv_deframer_deinit(&deframer);
}

static void replies_are_escaped(void **state)
{
	struct pv_text payload = {0}, frame = {0};
	pv_packet_binary(&payload, "a$#}*", 5);
	assert_string_equal(payload.data, "a}\004}\003}]}\n");
	pv_packet_frame(&frame, "OK", 2);
	assert_string_equal(frame.data, "$OK#9a");
	pv_text_deinit(&payload);
	pv_text_deinit(&frame);
}

static void numbers_are_bounded(void **state)
{
	uint64_t address, length;
	const char *text = "ffffffffffffffff,A:";
	assert_true(pv_scan_range(&text, &address, &length));
	assert_true(address == UINT64_MAX && length == 10);
	assert_string_equal(text, ":");
	static const char *const bad[] = {"", ",", "1", "1,", "-1,2", "10000000000000000,1"};
	for (size_t i = 0; i < PV_COUNT(bad); i++) {
		text = bad[i];
		assert_false(pv_scan_range(&text, &address, &length));
		assert_ptr_equal(text, bad[i]);
	}
}

static void threads_are_named_in_many_ways(void **state)
{
	static const struct {
		const char *text;
		int64_t id; /* -1 if it names none */
	} cases[] = {{"p10.1f", 31}, {"1f", 31}, {"p10.-1", 0}, {"p10", 0},	  {"-1", 0},
		     {"p0.0", 0},    {"p", -1},	 {"p1.", -1},	{"100000000", -1}};
	for (size_t i = 0; i < PV_COUNT(cases); i++) {
		const char *text = cases[i].text;
		int64_t id = -1;
		assert_int_equal(pv_scan_thread(&text, &id), cases[i].id >= 0);
		assert_int_equal(id, cases[i].id);
	}
}

static void fields_carry_any_text(void **state)
{
	struct pv_text text = {0};
	pv_fields fields = {0};
	pv_field_add(&text, "ask");
	pv_field_add(&text, "%s", "");
	pv_field_add(&text, "%s", "(:) $#\xff");
	assert_true(pv_fields_parse(text.data, &fields));
	assert_int_equal(fields.count, 3);
	assert_string_equal(pv_field(&fields, 1), "");
	assert_string_equal(pv_field(&fields, 2), "(:) $#\xff");
	assert_string_equal(pv_field(&fields, 3), "");
	assert_false(pv_fields_parse("616", &fields));
	assert_false(pv_fields_parse("61:when", &fields));
	pv_fields_deinit(&fields);
	pv_text_deinit(&text);
}

static bool read_register(void *context, unsigned number, uint64_t *value)
{
	*value = 0x1000;
	return number == 5;
}

static bool read_memory(void *context, pv_addr address, void *buffer, size_t size)
{
	memset(buffer, 0xfe, size);
	return address == 0x1000;
}

static const struct pv_bytecode_machine machine = {read_register, read_memory, NULL};

static bool evaluate(const char *hex, uint64_t *result)
{
	uint8_t code[64];
	size_t size = strlen(hex) / 2;
	assert_true(size <= sizeof(code) && pv_scan_bytes(&hex, code, size));
	return pv_bytecode_evaluate(code, size, &machine, result);
}

static void bytecode_computes(void **state)
{
	static const struct {
		const char *code;
		int64_t result;
	} cases[] = {
		{"220722020327", 5},
		{"22f9160822020527", -3},
		{"22f9160822020727", -1},
		{"22f9160822010a27", -4},
		{"22ff160822011427", 1},
		{"22ff160822011527", 0},
		{"25800000000000000022ff16080527", INT64_MIN},
		{"2312342a0827", 0x34},
		{"2600051827", 0xfefe},
		{"26000517160827", -2},
		{"220122022b0327", 1},
		{"22012202220333292927", 3},
		{"22012202320127", 1},
		{"2201200008220527220627", 6},
		{"2200200008220527220627", 5},
	};
	for (size_t i = 0; i < PV_COUNT(cases); i++) {
		uint64_t result;
		assert_true(evaluate(cases[i].code, &result));
		assert_int_equal(result, cases[i].result);
	}
}

static void bytecode_that_has_no_value_fails(void **state)
{
	static const char *const bad[] = {
		"",	      "27",	  "2201",     "25ff",	  "220122000627",
		"26000627",   "22001a27", "210000",   "21ffff",	  "2201210000",
		"2201320127", "22013327", "22010127", "2201ff27", "220122400927"};
	uint64_t result;
	for (size_t i = 0; i < PV_COUNT(bad); i++)
		assert_false(evaluate(bad[i], &result));
}

/* The sanitizers are the judge of what happens on the way. */
static void noise_is_survived(void **state)
{
	unsigned short seed[3] = {1, 2, 3};
	size_t values = 0;
	for (int round = 0; round < 20000; round++) {
		uint8_t code[12] = {0x22, 0x80, 0x28, 0x28, [11] = 0x27};
		for (size_t i = 4; i < 11; i++)
			code[i] = (uint8_t)(nrand48(seed) % 0x35);
		uint64_t result;
		values += pv_bytecode_evaluate(code, sizeof(code), &machine, &result);
	}
	assert_in_range(values, 1, 19999);
}

static void registers_are_in_gdbs_order(void **state)
{
	struct pv_regs regs = {.r = {[PV_RBX] = 0xb, [PV_RIP] = 0x16}};
	struct pv_register_file file = {.general = &regs};
	uint8_t bytes[PV_REGISTER_BYTES];
	assert_int_equal(pv_register_read(&file, 1, bytes), 8);
	assert_int_equal(bytes[0], 0xb);
	assert_int_equal(pv_register_read(&file, 16, bytes), 8);
	assert_int_equal(bytes[0], 0x16);
	assert_int_equal(pv_register_read(&file, 40, bytes), 0);
	assert_int_equal(pv_register_read(&file, UINT64_MAX, bytes), 0);

	/* An area from a CPU with no AVX ends before the upper halves. */
	uint8_t xstate[512] = {[160] = 0x77};
	file = (struct pv_register_file){&regs, xstate, sizeof(xstate)};
	assert_int_equal(pv_register_read(&file, 40, bytes), 16);
	assert_int_equal(bytes[0], 0x77);
	assert_int_equal(pv_register_read(&file, 60, bytes), 16);
	assert_int_equal(bytes[0], 0);
}

static void signals_map_both_ways(void **state)
{
	assert_int_equal(pv_signal_to_gdb(SIGUSR1), 30);
	assert_int_equal(pv_signal_to_gdb(34), 46);
	assert_int_equal(pv_signal_from_gdb(7), 0);
	for (int signal = 1; signal <= 64; signal++)
		assert_int_equal(pv_signal_from_gdb(pv_signal_to_gdb(signal)), signal);
}

static void assert_link(const char *directory, const char *name, const char *destination)
{
	char path[256], found[64] = "";
	snprintf(path, sizeof(path), "%s/%s", directory, name);
	assert_true(readlink(path, found, sizeof(found) - 1) > 0);
	assert_string_equal(found, destination);
}

static void the_sysroot_keeps_to_itself(void **state)
{
	char outer[] = "/tmp/pv-sysroot-XXXXXX", inner[64];
	assert_non_null(mkdtemp(outer));
	snprintf(inner, sizeof(inner), "%s/inner", outer);
	assert_int_equal(mkdir(inner, 0700), 0);
	const struct pv_mapped_file files[] = {{"/bin/program", "first", 0},
					       {"/link/through", "never", 0},
					       {"/link", outer, 0},
					       {"/ghc/bin/../rts//./lib.so", "second", 0},
					       {"/../../../out", "third", 0}};
	struct pv_recording_info info = {.files = files, .file_count = PV_COUNT(files)};
	assert_null(pv_sysroot_fill(inner, &info));
	assert_link(inner, "root/bin/program", "first");
	assert_link(inner, "root/ghc/bin/../rts//./lib.so", "second");
	assert_link(inner, "flat/lib.so", "second");
	assert_link(inner, "root/out", "third");
	pv_sysroot_remove(inner);
	assert_int_equal(rmdir(outer), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(frames_are_checked),
		cmocka_unit_test(replies_are_escaped),
		cmocka_unit_test(numbers_are_bounded),
		cmocka_unit_test(threads_are_named_in_many_ways),
		cmocka_unit_test(fields_carry_any_text),
		cmocka_unit_test(bytecode_computes),
		cmocka_unit_test(bytecode_that_has_no_value_fails),
		cmocka_unit_test(noise_is_survived),
		cmocka_unit_test(registers_are_in_gdbs_order),
		cmocka_unit_test(signals_map_both_ways),
		cmocka_unit_test(the_sysroot_keeps_to_itself),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
