/* The remote protocol numbers signals as GDB does, which is not as Linux does. */
#ifndef PV_REPLAY_REMOTE_SIGNALS_H
#define PV_REPLAY_REMOTE_SIGNALS_H

#include "base/base.h"

unsigned pv_signal_to_gdb(int signal);
/* 0 if Linux has no such signal. */
int pv_signal_from_gdb(uint64_t number);

#endif
