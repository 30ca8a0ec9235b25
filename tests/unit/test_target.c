/* Processes and cores as targets, on children of this test. */
#include <elf.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/procfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "target/core.h"
#include "target/process.h"

#define THREADS 4
#define SIGNALS 200

static volatile struct shared {
	uint64_t turns[THREADS];
	int signals;
} * shared;

static void on_signal(int number)
{
	__atomic_add_fetch(&shared->signals, 1, __ATOMIC_SEQ_CST);
}

static void *spin(void *index)
{
	for (;;) {
		shared->turns[(size_t)index]++;
		usleep(100);
	}
	return NULL;
}

static void wait_for_turns(void)
{
	for (size_t i = 0; i < THREADS; i++)
		for (uint64_t before = shared->turns[i]; shared->turns[i] == before;)
			usleep(100);
}

static int start_child(void **state)
{
	static pid_t child;
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	child = fork();
	if (!child) {
		pthread_t thread;
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		sigaction(SIGRTMIN, &(struct sigaction){.sa_handler = on_signal}, NULL);
		for (size_t i = 1; i < THREADS; i++)
			pthread_create(&thread, NULL, spin, (void *)i);
		spin(NULL);
	}
	if (child < 0)
		return 1;
	/* A thread left stopped or a signal lost shows as a wait that never ends. */
	alarm(120);
	wait_for_turns();
	*state = &child;
	return 0;
}

static int end_child(void **state)
{
	kill(*(pid_t *)*state, SIGKILL);
	return waitpid(*(pid_t *)*state, NULL, 0) < 0;
}

static void a_process_stands_still_and_then_goes_on(void **state)
{
	struct pv_target *target;
	const struct pv_thread *threads;
	struct shared seen;
	size_t count;
	assert_null(pv_process_open(*(pid_t *)*state, &target));
	assert_null(pv_process_stop(target));
	assert_null(target->ops->threads(target, &threads, &count));
	assert_int_equal(count, THREADS);
	assert_int_equal(threads[0].id, *(pid_t *)*state);
	assert_null(pv_target_read(target, (pv_addr)shared, &seen, sizeof(seen)));
	usleep(20000);
	for (size_t i = 0; i < THREADS; i++)
		assert_int_equal(seen.turns[i], shared->turns[i]);
	assert_false(pv_succeeded(pv_target_read(target, 8, &seen, 1)));
	assert_false(pv_succeeded(pv_target_read(target, UINT64_MAX - 3, &seen, 8)));
	pv_target_destroy(target);
	wait_for_turns();
}

static void no_signal_is_lost(void **state)
{
	for (int i = 0; i < SIGNALS; i++) {
		struct pv_target *target;
		kill(*(pid_t *)*state, SIGRTMIN);
		assert_null(pv_process_open(*(pid_t *)*state, &target));
		assert_null(pv_process_stop(target));
		kill(*(pid_t *)*state, SIGRTMIN);
		pv_target_destroy(target);
	}
	while (shared->signals < 2 * SIGNALS)
		usleep(100);
	wait_for_turns();
	assert_int_equal(shared->signals, 2 * SIGNALS);
}

/* The core of a program whose first page was left out, with a few bytes of its own. */
static struct __attribute__((packed)) small_core {
	Elf64_Ehdr header;
	Elf64_Phdr segments[2];
	struct __attribute__((packed)) {
		Elf64_Nhdr status_note;
		char status_owner[8];
		struct elf_prstatus status;
		Elf64_Nhdr auxv_note;
		char auxv_owner[8];
		uint64_t auxv[2];
		Elf64_Nhdr file_note;
		char file_owner[8];
		uint64_t files[8];
		char names[32];
	} notes;
	char memory[16];
} small_core = {
	.header = {.e_ident = {[EI_CLASS] = ELFCLASS64},
		   .e_machine = EM_X86_64,
		   .e_phoff = sizeof(Elf64_Ehdr),
		   .e_phnum = 2},
	.segments = {{PT_NOTE, .p_offset = offsetof(struct small_core, notes),
		      .p_filesz = sizeof(small_core.notes)},
		     {PT_LOAD, .p_offset = offsetof(struct small_core, memory), .p_vaddr = 0x11000,
		      .p_filesz = sizeof(small_core.memory)}},
	.notes = {{5, sizeof(struct elf_prstatus), NT_PRSTATUS},
		  "CORE",
		  {.pr_pid = 77},
		  {5, 16, NT_AUXV},
		  "CORE",
		  {AT_ENTRY, 0x10010},
		  {5, 96, NT_FILE},
		  "CORE",
		  {2, 0x1000, 0x10000, 0x11000, 0, 0x11000, 0x12000, 1},
		  "/proc/self/exe\0/proc/self/exe"},
	.memory = "from the core",
};

static struct pv_error *open_core(const void *bytes, size_t size, struct pv_target **target)
{
	char path[64];
	struct pv_text warnings = {0};
	int fd = memfd_create("core", 0);
	assert_int_equal(write(fd, bytes, size), size);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	struct pv_error *error = pv_core_open(path, NULL, &warnings, target);
	pv_text_deinit(&warnings);
	close(fd);
	return error;
}

static void one_read_spans_the_core_and_the_program(void **state)
{
	struct pv_target *target;
	char expected[0x2000], found[0x2000];
	int fd = open("/proc/self/exe", O_RDONLY);
	assert_int_equal(read(fd, expected, sizeof(expected)), sizeof(expected));
	close(fd);
	memcpy(expected + 0x1000, small_core.memory, sizeof(small_core.memory));
	assert_null(open_core(&small_core, sizeof(small_core), &target));
	assert_null(pv_target_read(target, 0x10000, found, sizeof(found)));
	assert_memory_equal(found, expected, sizeof(found));
	assert_false(pv_succeeded(pv_target_read(target, 0x10001, found, sizeof(found))));
	pv_target_destroy(target);
}

static void a_truncated_core_never_falls_back_on_the_program(void **state)
{
	for (size_t size = 0; size < sizeof(small_core); size++) {
		struct pv_target *target = NULL;
		char found[sizeof(small_core.memory)];
		struct pv_error *error = open_core(&small_core, size, &target);
		if (!error)
			error = pv_target_read(target, 0x11000, found, sizeof(found));
		assert_true(error && strstr(error->message, "truncated"));
		pv_error_free(error);
		pv_target_destroy(target);
	}
}

static void a_damaged_core_is_refused_or_read_safely(void **state)
{
	size_t refused = 0;
	for (size_t at = 0; at < sizeof(small_core); at++) {
		struct pv_target *target;
		char found[0x2000];
		struct small_core copy = small_core;
		((uint8_t *)&copy)[at] ^= 0xff;
		if (pv_succeeded(open_core(&copy, sizeof(copy), &target))) {
			pv_error_free(pv_target_read(target, 0x10000, found, sizeof(found)));
			pv_target_destroy(target);
		} else {
			refused++;
		}
	}
	assert_in_range(refused, 50, sizeof(small_core) / 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(a_process_stands_still_and_then_goes_on,
						start_child, end_child),
		cmocka_unit_test_setup_teardown(no_signal_is_lost, start_child, end_child),
		cmocka_unit_test(one_read_spans_the_core_and_the_program),
		cmocka_unit_test(a_truncated_core_never_falls_back_on_the_program),
		cmocka_unit_test(a_damaged_core_is_refused_or_read_safely),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
