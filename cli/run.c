#include "commands.h"
int pv_command_run(int argc, char **argv)
{
	return 1;
}
