/* The program's commands, other than queries: one table, from which help and completion come too.
 */
#ifndef PV_CLI_COMMANDS_H
#define PV_CLI_COMMANDS_H

#include "query/query.h"

struct pv_command {
	const char *name;
	/* Takes its own name as argv[0], and gives the exit status. */
	int (*run)(int argc, char **argv);
	const char *summary; /* NULL for one that only other programs run */
	const char *usage, *example;
	const struct pv_option *options;
};

/* Ends with one that has no name. */
extern const struct pv_command pv_commands[];

void pv_write_overview(struct pv_text *out);
void pv_write_command_help(const struct pv_command *command, struct pv_text *out);
/* Prints the help of one of them. */
int pv_command_help(const char *name);

int pv_command_record(int argc, char **argv);
int pv_command_run(int argc, char **argv);
int pv_command_replay(int argc, char **argv);
int pv_command_shell(int argc, char **argv);
int pv_command_doctor(int argc, char **argv);
/* What `replay` has GDB start: the remote protocol on stdin and stdout. */
int pv_command_serve(int argc, char **argv);
/* For bash: the ways to finish the last argument. */
int pv_command_complete(int argc, char **argv);
/* For `make`: the man page. */
int pv_command_manual(int argc, char **argv);

/* A query on an rr trace, or with `--timeline gdb`. `argv` is what the request was made from. */
bool pv_query_needs_gdb(const struct pv_request *request);
int pv_command_ask_gdb(const struct pv_request *request, int argc, const char *const *argv);

/* Records as `record` would, with its options, and gives the directory, to be freed. */
struct pv_recorded {
	char *directory; /* NULL if only help was asked for */
	int wait_status;
	bool json;
	const char *mine;
};
struct pv_error *pv_record_command_line(int argc, char **argv, struct pv_recorded *recorded);

#endif
