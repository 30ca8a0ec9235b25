/* The commands that are not queries. Each takes its own name as argv[0], and gives an exit status.
 */
#ifndef PV_CLI_COMMANDS_H
#define PV_CLI_COMMANDS_H

#include "query/query.h"

int pv_command_record(int argc, char **argv);
int pv_command_replay(int argc, char **argv);
/* Asks GDB on a replay, for `--timeline gdb`. Returns only if it fails. */
int pv_command_ask_gdb(const struct pv_request *request);
/* What `replay` has GDB start: the remote protocol on stdin and stdout. */
int pv_command_serve(int argc, char **argv);

#endif
