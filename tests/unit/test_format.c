#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "replay/format/chunk.h"
#include "replay/format/events.h"
#include "replay/format/writer.h"

#define RUN "run"
#define LOG RUN "/log"
#define PID 77

static char folder[32], version_1[PATH_MAX];
static const uint8_t auxv[16] = {6, 0, 0, 0, 0, 0, 0, 0, 0, 16};
static const struct pv_ending_note exit_3 = {PV_ENDING_EXIT, 3, NULL};

static void expect_success(struct pv_error *error)
{
	if (error)
		fail_msg("%s", error->message);
}

static void expect_error(struct pv_error *error, enum pv_error_code code, const char *words)
{
	const char *message = error ? error->message : "no error";
	if (!error || error->code != code || !strstr(message, words))
		fail_msg("Expected \"%s\", but got: %s", words, message);
	pv_error_free(error);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	return remove(path);
}

static int remove_tree(const char *path)
{
	return nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static int enter_folder(void **state)
{
	stpcpy(folder, "/tmp/test_format.XXXXXX");
	return !mkdtemp(folder) || chdir(folder);
}

static int leave_folder(void **state)
{
	return chdir("/") || remove_tree(folder);
}

static void put_file(const char *path, const void *bytes, size_t size)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
	assert_true(pv_write_all(fd, bytes, size));
	close(fd);
}

static size_t get_log(uint8_t *bytes, size_t room)
{
	int fd = open(LOG, O_RDONLY);
	size_t size = pv_read_at(fd, bytes, room, 0);
	close(fd);
	assert_in_range(size, 1, room - 1);
	return size;
}

/* A recording that lacks only its events. */
static struct pv_writer *begin(const struct pv_cpu *cpu)
{
	struct pv_writer *writer = NULL;
	struct pv_exec_note exec = {.auxv = auxv, .auxv_size = sizeof(auxv)};
	remove_tree(RUN);
	expect_success(pv_writer_create(RUN, &writer));
	put_file("program", "code", 4);
	int fd = open("program", O_RDONLY);
	expect_success(pv_writer_add_file(writer, fd, "/bin/program", &exec.program));
	close(fd);
	struct pv_text *notes = pv_writer_notes(writer);
	pv_note_start(notes, &(struct pv_start_note){PID, 123456789});
	pv_note_command(notes, (char *[]){"program", "", "two", NULL});
	if (cpu)
		pv_note_cpu(notes, cpu);
	pv_note_exec(notes, &exec);
	return writer;
}

static void finish(struct pv_writer *writer)
{
	expect_success(pv_writer_finish(writer, &exit_3));
	pv_writer_destroy(writer);
}

static struct pv_event numbered_event(uint64_t number)
{
	struct pv_event event = {.kind = PV_EVENT_SYSCALL, .thread = PID + (int)(number % 3)};
	event.time_ns = number * 1000;
	event.hash = ~number;
	for (int i = 0; i < PV_REG_COUNT; i++)
		event.regs.r[i] = number / (i + 1) * 0x9e3779b97f4a7c15;
	return event;
}

static void add_events(struct pv_writer *writer, uint64_t count)
{
	while (count--) {
		struct pv_event event = numbered_event(pv_writer_next_event(writer));
		expect_success(pv_writer_add_event(writer, &event));
	}
}

static void record_effects(const struct pv_effect *effects, size_t count, const struct pv_cpu *cpu)
{
	struct pv_writer *writer = begin(cpu);
	struct pv_event event = numbered_event(0);
	event.effects = effects;
	event.effect_count = count;
	expect_success(pv_writer_add_event(writer, &event));
	finish(writer);
}

static struct pv_recording *open_recording(const char *directory)
{
	struct pv_recording *recording = NULL;
	expect_success(pv_recording_open(directory, &recording));
	return recording;
}

static const struct pv_event *event_of(struct pv_recording *recording, uint64_t number)
{
	const struct pv_event *event;
	expect_success(pv_recording_event(recording, number, &event));
	return event;
}

/* Opens it and reads every event. Gives the first error. */
static struct pv_error *read_whole(const char *directory)
{
	struct pv_recording *recording;
	PV_TRY(pv_recording_open(directory, &recording));
	struct pv_error *error = NULL;
	const struct pv_event *event;
	for (uint64_t i = 0; !error && i <= pv_recording_info(recording)->last_event; i++)
		error = pv_recording_event(recording, i, &event);
	pv_recording_close(recording);
	return error;
}

static void test_events_come_back_in_any_order(void **state)
{
	const uint64_t count = 30000;
	struct pv_writer *writer = begin(NULL);
	add_events(writer, count);
	assert_true(pv_writer_saved_events(writer));
	finish(writer);

	struct pv_recording *recording = open_recording(RUN);
	for (uint64_t i = 0; i < 100; i++) {
		struct pv_event expected = numbered_event(i * 7919 % count);
		const struct pv_event *event = event_of(recording, i * 7919 % count);
		assert_memory_equal(&event->regs, &expected.regs, sizeof(expected.regs));
		assert_int_equal(event->thread, expected.thread);
		assert_int_equal(event->time_ns, expected.time_ns);
		assert_int_equal(event->hash, expected.hash);
	}
	const struct pv_event *end = event_of(recording, count);
	assert_int_equal(end->kind, PV_EVENT_END);
	assert_int_equal(end->regs.r[0], numbered_event(count - 1).regs.r[0]);
	expect_error(pv_recording_event(recording, count + 1, &end), PV_ERR_NO_MOMENT, "no event");
	pv_recording_close(recording);
}

static void test_notes_come_back(void **state)
{
	struct pv_writer *writer = begin(NULL);
	add_events(writer, 5);
	pv_note_exec(pv_writer_notes(writer), &(struct pv_exec_note){3, 0, auxv, sizeof(auxv)});
	/* The recording stopped before this image had an event. */
	pv_note_exec(pv_writer_notes(writer), &(struct pv_exec_note){.event = 5});
	finish(writer);

	struct pv_recording *recording = open_recording(RUN);
	const struct pv_recording_info *info = pv_recording_info(recording);
	assert_true(info->pid == PID && info->wall_clock_ns == 123456789);
	assert_true(info->first_event == 3 && info->last_event == 5);
	assert_true(info->ending == PV_ENDING_EXIT && info->status == 3 && !info->why_cut_short);
	assert_memory_equal(info->auxv, auxv, sizeof(auxv));
	assert_int_equal(info->command_count, 3);
	assert_string_equal(info->command[2], "two");
	assert_string_equal(info->files[info->program].name, "/bin/program");
	assert_non_null(strstr(info->files[0].path, "/" RUN "/files/0-program"));
	pv_recording_close(recording);
}

static void test_effects_come_back(void **state)
{
	const struct pv_effect effects[] = {
		{PV_EFFECT_WRITE, .address = 0x1001, 3, .bytes = (const uint8_t *)"abc"},
		{PV_EFFECT_MAP, .address = 0x2000, 0x3000, .protection = PROT_EXEC,
		 .offset = 0x5000},
		{PV_EFFECT_MAP, .address = 0x2000, 0x1000, .file = PV_NO_FILE},
		{PV_EFFECT_UNMAP, .address = 0x7fffffffe000, .size = 0x1000},
		{PV_EFFECT_PROTECT, .address = 0x4000, 0x1000, .protection = PROT_READ},
		{PV_EFFECT_DISCARD, .address = 0x4000, .size = 0x2000},
		{PV_EFFECT_REMAP, .address = 0x4000, 0x2000, .new_address = 0x9000,
		 .new_size = 0x8000},
		{PV_EFFECT_REGS, .thread = 5, .regs.r[PV_GS_BASE] = UINT64_MAX},
		{PV_EFFECT_THREAD_EXIT, .thread = 6}};
	record_effects(effects, PV_COUNT(effects), NULL);

	struct pv_recording *recording = open_recording(RUN);
	const struct pv_event *event = event_of(recording, 0);
	assert_int_equal(event->effect_count, PV_COUNT(effects));
	for (size_t i = 0; i < PV_COUNT(effects); i++) {
		const struct pv_effect *a = &effects[i], *b = &event->effects[i];
		assert_true(a->kind == b->kind && a->address == b->address && a->size == b->size);
		assert_true(a->protection == b->protection && a->offset == b->offset);
		assert_true(a->kind != PV_EFFECT_MAP || a->file == b->file);
		assert_true(a->new_address == b->new_address && a->new_size == b->new_size);
		assert_int_equal(a->thread, b->thread);
		assert_memory_equal(&a->regs, &b->regs, sizeof(a->regs));
	}
	assert_memory_equal(event->effects[0].bytes, "abc", 3);
	pv_recording_close(recording);
}

static void test_impossible_effects_are_refused(void **state)
{
	const struct pv_effect effects[] = {
		{PV_EFFECT_MAP, .address = 0x1000, 0x1000, .file = 1},
		{PV_EFFECT_MAP, .address = 0x1000, 0x1000, .offset = 1},
		{PV_EFFECT_MAP, .address = 0x1000, 0x1000, .protection = 8},
		{PV_EFFECT_UNMAP, .address = 0x1001, .size = 0x1000},
		{PV_EFFECT_UNMAP, .address = 0x1000, .size = 0},
		{PV_EFFECT_DISCARD, .address = 0x2000, .size = -PV_PAGE_SIZE},
		{PV_EFFECT_WRITE, .address = UINT64_MAX, 2, .bytes = auxv},
		{PV_EFFECT_XSTATE, .size = sizeof(auxv), .bytes = auxv, .thread = PID},
		{PV_EFFECT_REGS, .thread = 0}};
	for (size_t i = 0; i < PV_COUNT(effects); i++) {
		record_effects(&effects[i], 1, NULL);
		expect_error(read_whole(RUN), PV_ERR_BAD_FILE, "an event is malformed");
	}
}

static size_t record_two_chunks(uint8_t *bytes, size_t room)
{
	struct pv_writer *writer = begin(NULL);
	add_events(writer, 2);
	expect_success(pv_writer_flush(writer));
	add_events(writer, 3);
	finish(writer);
	return get_log(bytes, room);
}

static void test_every_damaged_byte_is_noticed(void **state)
{
	uint8_t bytes[4096];
	size_t size = record_two_chunks(bytes, sizeof(bytes));
	for (size_t i = 0; i < size; i++) {
		bytes[i] ^= 0x10;
		put_file(LOG, bytes, size);
		bytes[i] ^= 0x10;
		if (i < strlen(PV_LOG_MAGIC))
			expect_error(read_whole(RUN), PV_ERR_NO_RECORDING, "is not a recording");
		else if (i < PV_LOG_HEADER_SIZE)
			expect_error(read_whole(RUN), PV_ERR_UNSUPPORTED, "newer release");
		else
			expect_error(read_whole(RUN), PV_ERR_BAD_FILE, "checksum");
	}
}

static void test_a_torn_log_opens_as_cut_short(void **state)
{
	uint8_t bytes[4096];
	size_t size = record_two_chunks(bytes, sizeof(bytes));
	uint64_t most_events = 0;
	for (size_t length = 0; length < size; length++) {
		put_file(LOG, bytes, length);
		struct pv_error *error = read_whole(RUN);
		if (error) {
			assert_int_equal(most_events, 0);
			expect_error(error, PV_ERR_BAD_FILE, "truncated");
			continue;
		}
		struct pv_recording *recording = open_recording(RUN);
		const struct pv_recording_info *info = pv_recording_info(recording);
		assert_true(info->ending == PV_ENDING_CUT_SHORT && info->why_cut_short);
		assert_in_range(info->last_event, PV_MAX(most_events, 2), 5);
		most_events = info->last_event;
		pv_recording_close(recording);
	}
	assert_int_equal(most_events, 5);
}

/* Checksums do not guard against a recording that was made to be wrong. */
static void test_garbled_contents_stay_in_bounds(void **state)
{
	struct pv_event_encoder encoder = {0};
	struct pv_event_list list = {0};
	struct pv_event event = numbered_event(9);
	event.effects = &(struct pv_effect){PV_EFFECT_WRITE, .address = 0x1000, sizeof(auxv),
					    .bytes = auxv};
	event.checked = &(struct pv_range){0x1000, 8};
	event.effect_count = event.checked_count = 1;
	pv_event_encode(&encoder, &event);
	uint8_t *bytes = (uint8_t *)encoder.contents.data;
	struct pv_cursor contents = {bytes, encoder.contents.length, false};
	for (size_t i = 0; i < contents.left * 256; i++) {
		struct pv_notes notes = {0};
		bytes[i / 256] ^= i;
		if (pv_succeeded(pv_events_decode(contents, 1, &list)))
			pv_vec_each(effect, &list.effects)
				assert_true(!effect->bytes ||
					    effect->bytes + effect->size <= bytes + contents.left);
		pv_error_free(pv_notes_decode(contents, &notes));
		pv_notes_deinit(&notes);
		bytes[i / 256] ^= i;
	}
	pv_event_list_deinit(&list);
	pv_event_encoder_deinit(&encoder);
}

static void test_copies_are_checked(void **state)
{
	record_effects(NULL, 0, NULL);
	put_file(RUN "/files/0-program", "coda", 4);
	expect_error(read_whole(RUN), PV_ERR_BAD_FILE, "copy of /bin/program");
	unlink(RUN "/files/0-program");
	expect_error(read_whole(RUN), PV_ERR_BAD_FILE, "cannot be opened");

	struct pv_writer *writer = begin(NULL);
	pv_note_file(pv_writer_notes(writer),
		     &(struct pv_file_note){.name = "/program", .copy = "../../program"});
	add_events(writer, 1);
	finish(writer);
	expect_error(read_whole(RUN), PV_ERR_BAD_FILE, "a note is malformed");
}

static void test_what_is_no_recording(void **state)
{
	put_file("file", "x", 1);
	expect_error(read_whole("missing"), PV_ERR_NO_RECORDING, "does not exist");
	expect_error(read_whole("."), PV_ERR_NO_RECORDING, "holds no `log`");
	expect_error(read_whole("file"), PV_ERR_NO_RECORDING, "is not a recording");
}

/* Gives a recording one more chunk, which holds a record with `tag` and then one event. */
static struct pv_error *read_with_chunk(uint32_t type, unsigned tag)
{
	record_effects(NULL, 0, NULL);
	struct pv_event_encoder encoder = {0};
	struct pv_event event = numbered_event(1);
	pv_put_string(&encoder.record, "from the future");
	pv_put_record(&encoder.contents, tag, &encoder.record);
	if (type == PV_CHUNK_EVENTS)
		pv_event_encode(&encoder, &event);
	struct pv_chunk chunk = {.type = type, .first_event = 1, .event_count = encoder.count};
	ZSTD_CCtx *compressor = ZSTD_createCCtx();
	int fd = open(LOG, O_WRONLY | O_APPEND);
	expect_success(pv_chunk_write(fd, compressor, &chunk, &encoder.contents));
	close(fd);
	ZSTD_freeCCtx(compressor);
	pv_event_encoder_deinit(&encoder);
	return read_whole(RUN);
}

static void test_unknown_parts_are_skipped_or_refused(void **state)
{
	expect_success(read_with_chunk(100, 1));
	expect_success(read_with_chunk(PV_CHUNK_NOTES, 100));
	expect_success(read_with_chunk(PV_CHUNK_EVENTS, 100));
	expect_error(read_with_chunk(63, 1), PV_ERR_UNSUPPORTED, "newer release");
	expect_error(read_with_chunk(PV_CHUNK_NOTES, 63), PV_ERR_UNSUPPORTED, "newer release");
	expect_error(read_with_chunk(PV_CHUNK_EVENTS, 63), PV_ERR_UNSUPPORTED, "newer release");
}

static void test_another_cpu(void **state)
{
	struct pv_cpu plain = {.leaves = {{1, 0, {0x111}}}, .leaf_count = 1};
	struct pv_cpu wide = {.leaves = {{1, 0, {0x222}}, {7, 0, {0, 1 << 5}}}, .leaf_count = 2};
	expect_success(pv_cpu_check_features(&plain, &wide));
	expect_error(pv_cpu_check_features(&wide, &plain), PV_ERR_UNSUPPORTED, "AVX2");

	for (enum pv_cpuid_use use = PV_CPUID_UNUSED; use <= PV_CPUID_NATIVE; use += 2) {
		struct pv_writer *writer = begin(&wide);
		pv_note_cpuid_use(pv_writer_notes(writer), use);
		add_events(writer, 1);
		finish(writer);
		struct pv_recording *recording = open_recording(RUN);
		if (use == PV_CPUID_NATIVE)
			expect_error(pv_recording_check_cpu(recording), PV_ERR_UNSUPPORTED,
				     "model");
		else
			expect_success(pv_recording_check_cpu(recording));
		pv_recording_close(recording);
	}
}

static void test_xsave_components_move_or_go(void **state)
{
	struct pv_cpu from = {
		.xcr0 = 0x227, .leaves = {{0xd, 5, {8, 600}}, {0xd, 9, {8, 608}}}, .leaf_count = 2};
	struct pv_cpu to = {
		.xcr0 = 0x27, .leaves = {{0xd, 0, {0, 700}}, {0xd, 5, {8, 640}}}, .leaf_count = 2};
	uint8_t area[616] = {[160] = 1, [512] = 0x22, [513] = 2, [600] = 5, [608] = 9};
	uint8_t converted[700], expected[700] = {[160] = 1, [512] = 0x22, [640] = 5};
	pv_cpu_convert_xstate(&from, area, sizeof(area), &to, converted);
	assert_memory_equal(converted, expected, sizeof(expected));
}

/* What testprogs/recorded/tiny.c does. */
static void test_version_1(void **state)
{
	static const uint64_t calls[] = {SYS_clone,	   SYS_getrandom, SYS_exit,
					 SYS_rt_sigaction, SYS_getpid,	  SYS_kill,
					 SYS_rt_sigreturn, SYS_write,	  SYS_exit_group};
	struct pv_recording *recording = open_recording(version_1);
	const struct pv_recording_info *info = pv_recording_info(recording);
	assert_true(info->version == 1 && info->ending == PV_ENDING_EXIT && info->status == 7);
	assert_string_equal(info->files[info->program].name, "/tmp/tiny");
	expect_success(pv_recording_check_cpu(recording));
	size_t seen = 0, signals = 0, in_thread = 0;
	for (uint64_t i = info->first_event; i < info->last_event; i++) {
		const struct pv_event *event = event_of(recording, i);
		in_thread += event->thread != info->pid;
		if (event->kind == PV_EVENT_SIGNAL)
			signals += event->signal == SIGUSR1;
		else if (event->regs.r[PV_RAX] != SYS_futex && seen < PV_COUNT(calls))
			assert_int_equal(event->regs.r[PV_RAX], calls[seen++]);
	}
	assert_true(seen == PV_COUNT(calls) && signals == 1 && in_thread == 2);
	pv_recording_close(recording);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, enter_folder, leave_folder)

int main(void)
{
	/* `make check` sets srcdir. */
	const char *source = getenv("srcdir");
	if (chdir(source ? source : ".") != 0 || !realpath("tests/recordings/v1", version_1))
		perror("tests/recordings/v1");
	const struct CMUnitTest tests[] = {
		TEST(test_events_come_back_in_any_order),
		TEST(test_notes_come_back),
		TEST(test_effects_come_back),
		TEST(test_impossible_effects_are_refused),
		TEST(test_every_damaged_byte_is_noticed),
		TEST(test_a_torn_log_opens_as_cut_short),
		TEST(test_garbled_contents_stay_in_bounds),
		TEST(test_copies_are_checked),
		TEST(test_what_is_no_recording),
		TEST(test_unknown_parts_are_skipped_or_refused),
		TEST(test_another_cpu),
		TEST(test_xsave_components_move_or_go),
		TEST(test_version_1),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
