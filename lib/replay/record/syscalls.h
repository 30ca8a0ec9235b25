/*
 * The table of system calls: what memory each may write, and how it bears on other threads and on
 * mapped files. To support another call, add a line to syscalls.c.
 */
#ifndef PV_REPLAY_RECORD_SYSCALLS_H
#define PV_REPLAY_RECORD_SYSCALLS_H

#include "base/base.h"

enum pv_call_flag {
	PV_CALL_BLOCKS = 1 << 0,      /* may wait for another thread, so others run meanwhile */
	PV_CALL_MAPS = 1 << 1,	      /* changes the memory map */
	PV_CALL_OPENS = 1 << 2,	      /* gives a descriptor that may come to be mapped */
	PV_CALL_CHANGES_FD0 = 1 << 3, /* writes to the file whose descriptor is argument 0 */
	PV_CALL_CHANGES_FD2 = 1 << 4,
	PV_CALL_ABSENT = 1 << 5,     /* gets ENOSYS, as from a kernel without it */
	PV_CALL_INVALID = 1 << 6,    /* gets EINVAL, as from a kernel without this variant */
	PV_CALL_UNSUPPORTED = 1 << 7 /* ends the recording, unless the kernel rejects it */
};

enum pv_buffer_kind {
	PV_BUFFER_NONE,
	PV_BUFFER_FIXED,   /* `size` bytes */
	PV_BUFFER_ARRAY,   /* argument `count` items of `size` bytes */
	PV_BUFFER_COUNTED, /* the same, of which the result says how many were filled */
	PV_BUFFER_FD_SET,  /* argument `count` bits */
	PV_BUFFER_PAGES,   /* a byte for each page in argument `count` bytes */
	PV_BUFFER_SIZED,   /* argument `count` points to its size, which is written too */
	PV_BUFFER_VECTOR,  /* argument `count` iovecs, filled with as many bytes as the result */
	PV_BUFFER_MESSAGE,
	PV_BUFFER_MESSAGES,	 /* argument `count` of them */
	PV_BUFFER_SENT_MESSAGES, /* only their lengths are written */
	/* These are read, and so are worth comparing in a replay. */
	PV_BUFFER_SENT,
	PV_BUFFER_SENT_VECTOR
};

struct pv_buffer_rule {
	uint8_t kind;
	uint8_t pointer, count; /* the numbers of arguments */
	uint16_t size;
};

struct pv_syscall {
	unsigned flags;
	struct pv_buffer_rule buffers[4];
};

/* Never NULL: what is not in the table is PV_CALL_UNSUPPORTED. */
const struct pv_syscall *pv_syscall_rule(long number, const uint64_t args[6]);
/* Such as "shmat", "ioctl 0x5412" or "system call 999". To be freed; NULL if memory ran out. */
char *pv_syscall_describe(long number, const uint64_t args[6]);

#endif
