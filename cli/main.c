#include <stdio.h>
#include <string.h>

#include "commands.h"

static const struct command {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *usage, *summary; /* NULL for one that only other commands run */
} commands[] = {
	{"record", pv_command_record, "[-o DIR] [--engine builtin|rr] -- PROGRAM ARGS",
	 "run a program, and save a recording of it"},
	{0},
};

int main(int argc, char **argv)
{
	for (const struct command *command = commands; argc > 1 && command->name; command++)
		if (!strcmp(command->name, argv[1]))
			return command->run(argc - 1, argv + 1);
	fputs("Usage: provenance COMMAND [ARGS]\n", stderr);
	return 2;
}
