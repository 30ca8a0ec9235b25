/* Changes to the memory map, and files that change under it. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "modes.h"

#define PAGE 4096L
#define WRITABLE (PROT_READ | PROT_WRITE)

static char *map(size_t size, int flags, int fd)
{
	char *memory = mmap(NULL, size, WRITABLE, fd < 0 ? flags | MAP_ANONYMOUS : flags, fd, 0);
	CHECK(memory != MAP_FAILED);
	return memory;
}

static char *filled(size_t size, int flags)
{
	return memset(map(size, flags, -1), 'x', size);
}

static void remap(void)
{
	char *memory =
		mremap(filled(3 * PAGE - 1, MAP_PRIVATE), 3 * PAGE, 900 * PAGE, MREMAP_MAYMOVE);
	CHECK(memory != MAP_FAILED && memory[PAGE] == 'x' && !memory[800 * PAGE]);
	CHECK(mremap(memory, 900 * PAGE, 2 * PAGE, 0) == memory);
	char *moved = mremap(memory, 2 * PAGE, 2 * PAGE, MREMAP_MAYMOVE | MREMAP_DONTUNMAP, NULL);
	CHECK(moved != MAP_FAILED && moved[0] == 'x' && !memory[0]);

	char *end = sbrk(10 * PAGE + 5);
	end[9 * PAGE] = 'y';
	CHECK(brk(end) == 0 && sbrk(10 * PAGE) == end && !end[9 * PAGE]);
}

static void holes(void)
{
	char *memory = filled(4 * PAGE, MAP_PRIVATE);
	CHECK(mprotect(memory, 4 * PAGE, PROT_NONE) == 0 && munmap(memory + 2 * PAGE, 1) == 0);
	CHECK(mprotect(memory, 4 * PAGE, WRITABLE) == -1);
	memory[0] = 'y';
	CHECK(madvise(memory + PAGE, 3 * PAGE, MADV_DONTNEED) == -1 && !memory[PAGE]);
	CHECK(madvise(memory, PAGE, MADV_DONTFORK) == 0 && madvise(memory, PAGE, MADV_FREE) == 0);
	CHECK(memory[0] == 'y' || memory[0] == 0);

	char *shared = filled(PAGE, MAP_SHARED);
	CHECK(madvise(shared, PAGE, MADV_DONTNEED) == 0 && shared[0] == 'x');
}

static void map_input(void)
{
	char *text = map(8 * PAGE, MAP_PRIVATE, open("input", O_RDONLY));
	text[0] = '!';
	say(text);
	CHECK(madvise(text, PAGE, MADV_DONTNEED) == 0);
	say(text);
	CHECK(!map(PAGE, MAP_PRIVATE, open("/dev/zero", O_RDONLY))[0]);
}

static int create_output(void)
{
	int fd = open("output", O_RDWR | O_CREAT | O_TRUNC, 0600);
	CHECK(write(fd, "old", 4) == 4);
	return fd;
}

static void map_output(void)
{
	int fd = create_output();
	for (int round = 0; round < 3; round++) {
		char *text = map(PAGE, round == 1 ? MAP_SHARED : MAP_PRIVATE, fd);
		say(text);
		text[1] = '!';
		CHECK(munmap(text, PAGE) == 0 && pwrite(fd, &"abc"[round], 1, 0) == 1);
	}
}

static void write_under_mapping(void)
{
	int fd = create_output();
	char *text = map(PAGE, MAP_PRIVATE, fd);
	CHECK(pwrite(fd, "new", 3, 0) == 3);
	say(text);
}

static void map_twice(void)
{
	int fd = create_output();
	char *one = map(PAGE, MAP_SHARED, fd), *other = map(PAGE, MAP_SHARED, fd);
	one[0] = '!';
	say(other);
}

static void share_input(void)
{
	say(map(PAGE, MAP_SHARED, open("input", O_RDWR)));
}

static void share_with_child(void)
{
	char *memory = filled(PAGE, MAP_SHARED);
	if (fork() == 0) {
		memory[0] = 'y';
		_exit(0);
	}
	CHECK(wait(NULL) > 0 && memory[0] == 'y');
}

static void use_stack(size_t size)
{
	volatile char room[size];
	for (size_t i = size; i; i -= PAGE)
		room[i - 1] = 1;
	CHECK(room[size - 1] == 1 && getpid() > 0);
}

static void deep_stack(void)
{
	struct rlimit limit;
	CHECK(getrlimit(RLIMIT_STACK, &limit) == 0);
	limit.rlim_cur = 16 << 20;
	CHECK(setrlimit(RLIMIT_STACK, &limit) == 0);
	use_stack(9 << 20);
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{"remap", remap},
		{"holes", holes},
		{"map-input", map_input},
		{"map-output", map_output},
		{"write-under-mapping", write_under_mapping},
		{"map-twice", map_twice},
		{"share-input", share_input},
		{"share-with-child", share_with_child},
		{"deep-stack", deep_stack},
		{0},
	};
	return run_mode(modes, argc, argv);
}
