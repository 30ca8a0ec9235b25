/* The commands that are not queries. Each takes its own name as argv[0], and gives an exit status.
 */
#ifndef PV_CLI_COMMANDS_H
#define PV_CLI_COMMANDS_H

#include "query/query.h"

int pv_command_record(int argc, char **argv);
int pv_command_replay(int argc, char **argv);
/* A query on an rr trace, or with `--timeline gdb`. `argv` is what the request was made from. */
bool pv_query_needs_gdb(const struct pv_request *request);
int pv_command_ask_gdb(const struct pv_request *request, int argc, const char *const *argv);
/* What `replay` has GDB start: the remote protocol on stdin and stdout. */
int pv_command_serve(int argc, char **argv);

#endif
