#include "replay/remote/signals.h"

#include <signal.h>

#define LAST_SIGNAL 64

enum {
	GDB_SIG33 = 45,
	GDB_SIG32 = 77,
	GDB_SIG64 = 78,
	GDB_UNKNOWN = 143
};

unsigned pv_signal_to_gdb(int signal)
{
	static const uint8_t numbers[32] = {[SIGHUP] = 1,
					    [SIGINT] = 2,
					    [SIGQUIT] = 3,
					    [SIGILL] = 4,
					    [SIGTRAP] = 5,
					    [SIGABRT] = 6,
					    [SIGFPE] = 8,
					    [SIGKILL] = 9,
					    [SIGBUS] = 10,
					    [SIGSEGV] = 11,
					    [SIGSYS] = 12,
					    [SIGPIPE] = 13,
					    [SIGALRM] = 14,
					    [SIGTERM] = 15,
					    [SIGURG] = 16,
					    [SIGSTOP] = 17,
					    [SIGTSTP] = 18,
					    [SIGCONT] = 19,
					    [SIGCHLD] = 20,
					    [SIGTTIN] = 21,
					    [SIGTTOU] = 22,
					    [SIGIO] = 23,
					    [SIGXCPU] = 24,
					    [SIGXFSZ] = 25,
					    [SIGVTALRM] = 26,
					    [SIGPROF] = 27,
					    [SIGWINCH] = 28,
					    [SIGUSR1] = 30,
					    [SIGUSR2] = 31,
					    [SIGPWR] = 32,
					    [SIGSTKFLT] = GDB_UNKNOWN};
	if (signal < 0 || signal > LAST_SIGNAL)
		return GDB_UNKNOWN;
	if (signal < 32)
		return numbers[signal];
	if (signal == 32 || signal == LAST_SIGNAL)
		return signal == 32 ? GDB_SIG32 : GDB_SIG64;
	return GDB_SIG33 + (unsigned)signal - 33;
}

int pv_signal_from_gdb(uint64_t number)
{
	for (int signal = 1; signal <= LAST_SIGNAL; signal++)
		if (pv_signal_to_gdb(signal) == number)
			return signal;
	return 0;
}
