/* The emulator against the CPU itself: each instruction is run by both, on the same operands. */
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/random.h"
#include "runtime/emulator/emulator.h"
#include "target/process.h"

#define RANDOM_ROUNDS 200

typedef uint64_t sample(uint64_t a, uint64_t b);

/* Each takes a in rax and b in rcx, and folds rdx and the flags that it defines into rax. */
#define FLAG(condition) "set" condition " %r8b; lea (%r8,%r9,2), %r9;"
#define CARRY FLAG("c")
#define LOGIC FLAG("c") FLAG("z") FLAG("s")
#define ORDER LOGIC FLAG("o") FLAG("l") FLAG("le") FLAG("a")
#define VECTORS "movq %rax, %xmm0; movq %rcx, %xmm1; punpcklqdq %xmm1, %xmm0; movhlps %xmm0, %xmm1;"
#define BOTH_HALVES "movups %xmm0, -16(%rsp); mov -16(%rsp), %rax; mov -8(%rsp), %rdx;"

#define SAMPLES(X)                                                                                 \
	X(add, "add %rcx, %rax;" ORDER)                                                            \
	X(add32, "add %ecx, %eax;" ORDER)                                                          \
	X(add8, "add $-3, %al;" ORDER)                                                             \
	X(adc, "add %rax, %rcx; adc %rcx, %rax;" ORDER)                                            \
	X(sbb, "cmp %rax, %rcx; sbb %ecx, %eax;" ORDER)                                            \
	X(cmp16, "cmp $-2, %ax;" ORDER)                                                            \
	X(high, "sub %cl, %ah;" ORDER)                                                             \
	X(inc, "cmp %rax, %rcx; inc %rax;" ORDER)                                                  \
	X(dec, "cmp %rax, %rcx; dec %eax;" ORDER)                                                  \
	X(neg, "neg %rax; not %ecx; mov %rcx, %rdx;" ORDER)                                        \
	X(logic, "and $-8, %rax; or %cx, %ax; xor %rcx, %rax; test %al, %cl;" ORDER)               \
	X(shl, "or $1, %cl; shl %cl, %rax;" LOGIC)                                                 \
	X(shr, "or $1, %cl; shr %cl, %eax;" LOGIC)                                                 \
	X(sar, "sar $5, %eax;" LOGIC)                                                              \
	X(rotate, "rol %cl, %rax; ror $9, %eax;" CARRY)                                            \
	X(mul, "mul %rcx;" CARRY)                                                                  \
	X(imul, "imul %ecx;" CARRY)                                                                \
	X(imul2, "imul %rcx, %rax; imul $-40, %eax, %edx;" CARRY)                                  \
	X(div, "or $1, %rcx; div %rcx;")                                                           \
	X(idiv, "and $-2, %ecx; or $4, %ecx; cltd; idiv %ecx;")                                    \
	X(extend, "movsbq %cl, %rdx; cltq; movzwl %cx, %ecx; add %rcx, %rax;")                     \
	X(bits, "bts %rcx, %rax;" CARRY "btr $3, %eax;" CARRY "btc %ecx, %eax; bswap %rax;")       \
	X(scan, "or $64, %rcx; bsf %rcx, %rax; bsr %rcx, %rdx; popcnt %ecx, %r9d;")                \
	X(cmov, "cmp %rcx, %rax; cmovl %ecx, %eax; cmovae %rcx, %rdx;")                            \
	X(exchange, "push %rcx; lock cmpxchg %rdx, (%rsp);" LOGIC "xadd %rax, (%rsp); pop %rdx;")  \
	X(fill, "lea -32(%rsp), %rdi; mov $4, %ecx; rep stosq; mov -13(%rsp), %rdx;")              \
	X(bytes, VECTORS "pcmpeqb %xmm0, %xmm1; psubb %xmm1, %xmm0; pmovmskb %xmm0, %eax;")        \
	X(slide, VECTORS "pslldq $3, %xmm0; pminub %xmm0, %xmm1; por %xmm1, %xmm0;" BOTH_HALVES)   \
	X(shuffle, VECTORS "pshufd $0x4b, %xmm0, %xmm1; shufpd $1, %xmm1, %xmm0;" BOTH_HALVES)     \
	X(sum, VECTORS "paddq %xmm1, %xmm0; psrlq $7, %xmm0;" BOTH_HALVES)

#define DEFINE(name, code)                                                                         \
	sample sample_##name;                                                                      \
	__asm__(".pushsection .text; sample_" #name ": mov %rdi, %rax; mov %rsi, %rcx;"            \
		"xor %edx, %edx; xor %r8d, %r8d; xor %r9d, %r9d;" code                             \
		"imul $1000003, %rdx; add %rdx, %rax; imul $257, %rax; add %r9, %rax; ret;"        \
		".popsection");
SAMPLES(DEFINE)

sample overwrites, calls_the_kernel, faults, calls_back;
__asm__(".pushsection .text;"
	"overwrites: xchg %rsi, (%rdi); mov (%rdi), %rax; sub %rsi, %rax; ret;"
	"calls_the_kernel: mov $39, %eax; syscall; ret;"
	"faults: mov (%rdi), %rax; ret;"
	"calls_back: mov (%rdi), %rdi; call *%rsi; lea 7(%rax), %rax; ret;"
	".popsection");

static struct {
	pid_t child;
	struct pv_symbols *symbols;
	struct pv_memory memory;
	struct pv_emulator *emulator;
} world;
static uint64_t word = 42;

/* A copy of this process has the same code at the same addresses. */
static int set_up(void **state)
{
	const struct pv_image *images;
	size_t count;
	world.child = fork();
	if (!world.child)
		for (prctl(PR_SET_PDEATHSIG, SIGKILL);;)
			pause();
	assert_null(pv_process_open(world.child, &world.memory.target));
	assert_null(pv_process_stop(world.memory.target));
	assert_null(world.memory.target->ops->images(world.memory.target, &images, &count));
	assert_null(pv_symbols_create(images, count, &world.symbols));
	world.emulator = pv_emulator_create(&world.memory, world.symbols);
	return !world.emulator;
}

static int tear_down(void **state)
{
	pv_emulator_destroy(world.emulator);
	pv_memory_deinit(&world.memory);
	pv_symbols_destroy(world.symbols);
	pv_target_destroy(world.memory.target);
	kill(world.child, SIGKILL);
	return waitpid(world.child, NULL, 0) != world.child;
}

static bool emulate(sample *function, uint64_t a, uint64_t b, uint64_t *result)
{
	return pv_emulate(world.emulator,
			  &(struct pv_errand){.function = (uintptr_t)function, .args = {a, b}},
			  result);
}

static void each_instruction_does_what_the_cpu_does(void **state)
{
	static const uint64_t edges[] = {0,	    1,		0x7f,	    0x80,      0xfffe,
					 INT32_MAX, 0x80000000, UINT32_MAX, INT64_MAX, UINT64_MAX};
#define ROW(name, code) {#name, sample_##name},
	static const struct {
		const char *name;
		sample *run;
	} samples[] = {SAMPLES(ROW)};
	const size_t count = PV_COUNT(edges);
	for (size_t i = 0; i < PV_COUNT(samples); i++) {
		for (uint64_t round = 0; round < count * count + RANDOM_ROUNDS; round++) {
			bool is_edge = round < count * count;
			uint64_t a = is_edge ? edges[round / count] : pv_scramble(round), result;
			uint64_t b = is_edge ? edges[round % count] : pv_scramble(a);
			if (!emulate(samples[i].run, a, b, &result) ||
			    result != samples[i].run(a, b))
				fail_msg("%s of 0x%" PRIx64 " and 0x%" PRIx64, samples[i].name, a,
					 b);
		}
	}
}

static void a_store_lasts_only_as_long_as_the_call(void **state)
{
	uint64_t result;
	for (int i = 0; i < 2; i++) {
		assert_true(emulate(overwrites, (uintptr_t)&word, 50, &result));
		assert_int_equal(result, 50 - word);
	}
	assert_null(pv_target_word(world.memory.target, (uintptr_t)&word, &result));
	assert_int_equal(result, word);
}

static void a_system_call_or_a_fault_fails(void **state)
{
	uint64_t result;
	assert_false(emulate(calls_the_kernel, 0, 0, &result));
	assert_false(emulate(faults, 8, 0, &result));
	assert_false(emulate(calls_back, (uintptr_t)&word, 8, &result));
	assert_true(emulate(faults, (uintptr_t)&word, 0, &result));
}

static bool note_source(void *source, const uint64_t args[2])
{
	bool passed;
	*(pv_addr *)source = pv_emulator_source(world.emulator, args[0], 0, &passed);
	return true;
}

static void a_callback_learns_where_its_argument_was(void **state)
{
	pv_addr source = 0;
	uint64_t result;
	struct pv_errand errand = {.function = (uintptr_t)calls_back,
				   .args = {(uintptr_t)&word, PV_EMULATOR_CALLBACK},
				   .callback = note_source,
				   .context = &source};
	assert_true(pv_emulate(world.emulator, &errand, &result));
	assert_int_equal(result, 7);
	assert_int_equal(source, (uintptr_t)&word);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_instruction_does_what_the_cpu_does),
		cmocka_unit_test(a_store_lasts_only_as_long_as_the_call),
		cmocka_unit_test(a_system_call_or_a_fault_fails),
		cmocka_unit_test(a_callback_learns_where_its_argument_was),
	};
	return cmocka_run_group_tests(tests, set_up, tear_down);
}
