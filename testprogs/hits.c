/* Reaches places a known number of times: in the program, in libc, and in a library loaded later.
 */
#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

static volatile long total;

__attribute__((noinline, noclone)) static void count(long turn)
{
	total += turn; /* counted line */
}

__attribute__((cold, noinline)) static void complain(void)
{
	abort();
}

int main(int argc, char **argv)
{
	for (long turn = 1; turn <= 5; turn++)
		count(turn * 100);
	for (int fd = -1; fd >= -3; fd--)
		total += read(fd, NULL, 0);
	void *library = dlopen("libm.so.6", RTLD_NOW);
	int (*clear)(int) = library ? (int (*)(int))dlsym(library, "feclearexcept") : NULL;
	if (!clear || argc > 1)
		complain();
	else
		total += clear(4) + clear(8);
	return 0;
}
