/* AVX-512 accesses that span `buffer[2]`, of which only two in each round touch it. */
#include <stdint.h>

_Alignas(64) uint64_t buffer[8];

#define MASKED(instruction, mask)                                                                  \
	__asm__ volatile("kmovd %1, %%k1\n" instruction ::"r"(buffer), "r"(mask) : "memory")

static void touch(void)
{
	MASKED("vmovdqu8 %%ymm16, (%0)%{%%k1%}", 1U << 23);
	MASKED("vpcmpeqd 8(%0), %%ymm16, %%k2%{%%k1%}", 1U << 2);
}

static void miss(void)
{
	MASKED("vmovdqu8 %%ymm16, (%0)%{%%k1%}", 0);
	MASKED("vmovdqu8 %%ymm16, (%0)%{%%k1%}", 0xff00ffffU);
	MASKED("vmovdqu64 (%0), %%zmm17%{%%k1%}", 0xfbU);
	MASKED("vpcmpeqd 8(%0), %%ymm16, %%k2%{%%k1%}", 0xf3U);
}

int main(void)
{
	for (int round = 0; round < 2; round++) {
		miss();
		touch();
	}
	miss();
	return 0;
}
