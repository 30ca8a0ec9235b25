/* The C side of the calls_*.ml programs. An OCaml integer N is 2N + 1. */
#include <stdint.h>
#include <time.h>

intptr_t calls_in_c(intptr_t number)
{
	return number + 2;
}

/* No jump fits at its entry: the instruction after the first byte is the head of a loop. */
__asm__(".text\n"
	".globl calls_cramped\n"
	".type calls_cramped, @function\n"
	"calls_cramped:\n"
	"	.cfi_startproc\n"
	"	clc\n"
	"1:	cmc\n"
	"	jc 1b\n"
	"	mov %rdi, %rax\n"
	"	ret\n"
	"	.cfi_endproc\n"
	".size calls_cramped, . - calls_cramped\n");

intptr_t calls_burn(intptr_t turns)
{
	uint64_t state = 1;
	for (intptr_t i = 0; i < turns / 2; i++)
		state = (state ^ state >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
	return (intptr_t)(state >> 2 | 1);
}

intptr_t calls_read_clock(intptr_t times)
{
	struct timespec time;
	for (intptr_t i = 0; i < times / 2; i++)
		clock_gettime(CLOCK_MONOTONIC, &time);
	return 1;
}

intptr_t calls_seven(intptr_t a, intptr_t b, intptr_t c, intptr_t d, intptr_t e, intptr_t f,
		     intptr_t g)
{
	return a ^ b ^ c ^ d ^ e ^ f ^ g;
}

intptr_t caml_callback(intptr_t closure, intptr_t argument);

intptr_t calls_back(intptr_t closure, intptr_t number)
{
	return caml_callback(closure, number) + 2;
}
