/* Each of these programs does one of several things, chosen by its first argument. */
#ifndef MODES_H
#define MODES_H

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CHECK(condition) check(condition, #condition, __LINE__)

static inline void check(int holds, const char *condition, int line)
{
	if (holds)
		return;
	fprintf(stderr, "line %d: not so: %s (%s)\n", line, condition, strerror(errno));
	exit(99);
}

static inline pthread_t start_thread(void *(*body)(void *), void *argument)
{
	pthread_t thread;
	CHECK(pthread_create(&thread, NULL, body, argument) == 0);
	return thread;
}

static inline void say(const char *line)
{
	puts(line);
	fflush(stdout);
}

struct mode {
	const char *name;
	void (*run)(void);
};

/* The list ends with {0}. */
static inline int run_mode(const struct mode *mode, int argc, char **argv)
{
	while (argc > 1 && mode->name && strcmp(mode->name, argv[1]) != 0)
		mode++;
	if (argc < 2 || !mode->name)
		return 2;
	mode->run();
	say("done");
	return 0;
}

#endif
