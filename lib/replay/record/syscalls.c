#include "replay/record/syscalls.h"

#include <asm/prctl.h>
#include <asm/termbits.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/futex.h>
#include <net/if.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/time.h>
#include <sys/times.h>
#include <sys/timex.h>
#include <sys/utsname.h>
#include <time.h>

#include "base/text.h"

/* Newer than Debian 12's headers. */
#ifndef SYS_fchmodat2
#define SYS_fchmodat2 452
#endif

#define BLOCKS PV_CALL_BLOCKS
#define MAPS PV_CALL_MAPS
#define OPENS PV_CALL_OPENS
#define WRITES (PV_CALL_BLOCKS | PV_CALL_CHANGES_FD0)
#define SPLICES (PV_CALL_BLOCKS | PV_CALL_CHANGES_FD2)
#define ABSENT PV_CALL_ABSENT
#define INVALID PV_CALL_INVALID
#define UNSUPPORTED PV_CALL_UNSUPPORTED

/* clang-format off */
#define OUT(pointer, type) {PV_BUFFER_FIXED, pointer, 0, sizeof(type)}
#define ARRAY(pointer, count, type) {PV_BUFFER_ARRAY, pointer, count, sizeof(type)}
#define COUNTED(pointer, count, type) {PV_BUFFER_COUNTED, pointer, count, sizeof(type)}
#define BUFFER(kind, pointer, count) {PV_BUFFER_##kind, pointer, count, 1}
#define BYTES(pointer, count) COUNTED(pointer, count, char)
#define FD_SETS BUFFER(FD_SET, 1, 0), BUFFER(FD_SET, 2, 0), BUFFER(FD_SET, 3, 0)

#define CALL(call, how, ...) [SYS_##call] = {#call, {.flags = how, __VA_OPT__(.buffers = {__VA_ARGS__})}}
/* A call that does different things according to one argument, and what its other values get. */
#define CHOICE(call, argument, mask, otherwise) [SYS_##call] = {#call, {.flags = (otherwise)}, mask, argument}
#define WHEN(call, value, how, ...) {SYS_##call, value, {.flags = how, __VA_OPT__(.buffers = {__VA_ARGS__})}}
/* clang-format on */

static const struct entry {
	const char *name;
	struct pv_syscall rule;
	uint32_t choice_mask;
	uint8_t choice_argument;
} calls[] = {
	/* Reading and writing */
	CALL(read, BLOCKS, BYTES(1, 2)),
	CALL(pread64, BLOCKS, BYTES(1, 2)),
	CALL(readv, BLOCKS, BUFFER(VECTOR, 1, 2)),
	CALL(preadv, BLOCKS, BUFFER(VECTOR, 1, 2)),
	CALL(preadv2, BLOCKS, BUFFER(VECTOR, 1, 2)),
	CALL(write, WRITES, BUFFER(SENT, 1, 2)),
	CALL(pwrite64, WRITES, BUFFER(SENT, 1, 2)),
	CALL(writev, WRITES, BUFFER(SENT_VECTOR, 1, 2)),
	CALL(pwritev, WRITES, BUFFER(SENT_VECTOR, 1, 2)),
	CALL(pwritev2, WRITES, BUFFER(SENT_VECTOR, 1, 2)),
	CALL(sendfile, WRITES, OUT(2, off_t)),
	CALL(splice, SPLICES, OUT(1, off_t), OUT(3, off_t)),
	CALL(copy_file_range, SPLICES, OUT(1, off_t), OUT(3, off_t)),
	CALL(ftruncate, WRITES),
	CALL(fallocate, WRITES),
	CALL(tee, BLOCKS),
	CALL(fsync, BLOCKS),
	CALL(fdatasync, BLOCKS),
	CALL(sync, BLOCKS),
	CALL(syncfs, BLOCKS),
	CALL(sync_file_range, BLOCKS),
	CALL(flock, BLOCKS),
	CALL(lseek, 0),
	CALL(fadvise64, 0),
	CALL(readahead, 0),

	/* Descriptors */
	CALL(open, BLOCKS | OPENS),
	CALL(openat, BLOCKS | OPENS),
	CALL(openat2, BLOCKS | OPENS),
	CALL(creat, BLOCKS | OPENS),
	CALL(memfd_create, OPENS),
	CALL(close, 0),
	CALL(close_range, 0),
	CALL(dup, 0),
	CALL(dup2, 0),
	CALL(dup3, 0),
	CALL(eventfd, 0),
	CALL(eventfd2, 0),
	CALL(inotify_init, 0),
	CALL(inotify_init1, 0),
	CALL(inotify_add_watch, 0),
	CALL(inotify_rm_watch, 0),
	CALL(pipe, 0, OUT(0, int[2])),
	CALL(pipe2, 0, OUT(0, int[2])),
	CHOICE(fcntl, 1, UINT32_MAX, UNSUPPORTED),
	CHOICE(ioctl, 1, UINT32_MAX, UNSUPPORTED),

	/* Files and directories */
	CALL(stat, 0, OUT(1, struct stat)),
	CALL(fstat, 0, OUT(1, struct stat)),
	CALL(lstat, 0, OUT(1, struct stat)),
	CALL(newfstatat, 0, OUT(2, struct stat)),
	CALL(statx, 0, OUT(4, struct statx)),
	CALL(statfs, 0, OUT(1, struct statfs)),
	CALL(fstatfs, 0, OUT(1, struct statfs)),
	CALL(getdents, 0, BYTES(1, 2)),
	CALL(getdents64, 0, BYTES(1, 2)),
	CALL(getcwd, 0, BYTES(0, 1)),
	CALL(readlink, 0, BYTES(1, 2)),
	CALL(readlinkat, 0, BYTES(2, 3)),
	CALL(getxattr, 0, BYTES(2, 3)),
	CALL(lgetxattr, 0, BYTES(2, 3)),
	CALL(fgetxattr, 0, BYTES(2, 3)),
	CALL(listxattr, 0, BYTES(1, 2)),
	CALL(llistxattr, 0, BYTES(1, 2)),
	CALL(flistxattr, 0, BYTES(1, 2)),
	CALL(setxattr, 0),
	CALL(lsetxattr, 0),
	CALL(fsetxattr, 0),
	CALL(removexattr, 0),
	CALL(lremovexattr, 0),
	CALL(fremovexattr, 0),
	CALL(access, 0),
	CALL(faccessat, 0),
	CALL(faccessat2, 0),
	CALL(chdir, 0),
	CALL(fchdir, 0),
	CALL(mkdir, 0),
	CALL(mkdirat, 0),
	CALL(rmdir, 0),
	CALL(mknod, 0),
	CALL(mknodat, 0),
	CALL(link, 0),
	CALL(linkat, 0),
	CALL(symlink, 0),
	CALL(symlinkat, 0),
	CALL(unlink, 0),
	CALL(unlinkat, 0),
	CALL(rename, 0),
	CALL(renameat, 0),
	CALL(renameat2, 0),
	CALL(truncate, 0),
	CALL(chmod, 0),
	CALL(fchmod, 0),
	CALL(fchmodat, 0),
	CALL(fchmodat2, 0),
	CALL(chown, 0),
	CALL(fchown, 0),
	CALL(lchown, 0),
	CALL(fchownat, 0),
	CALL(umask, 0),
	CALL(utime, 0),
	CALL(utimes, 0),
	CALL(futimesat, 0),
	CALL(utimensat, 0),

	/* Sockets */
	CALL(socket, 0),
	CALL(bind, 0),
	CALL(listen, 0),
	CALL(shutdown, 0),
	CALL(setsockopt, 0),
	CALL(connect, BLOCKS),
	CALL(sendmsg, BLOCKS),
	CALL(socketpair, 0, OUT(3, int[2])),
	CALL(accept, BLOCKS, BUFFER(SIZED, 1, 2)),
	CALL(accept4, BLOCKS, BUFFER(SIZED, 1, 2)),
	CALL(getsockname, 0, BUFFER(SIZED, 1, 2)),
	CALL(getpeername, 0, BUFFER(SIZED, 1, 2)),
	CALL(getsockopt, 0, BUFFER(SIZED, 3, 4)),
	CALL(sendto, BLOCKS, BUFFER(SENT, 1, 2)),
	CALL(sendmmsg, BLOCKS, BUFFER(SENT_MESSAGES, 1, 2)),
	CALL(recvfrom, BLOCKS, BYTES(1, 2), BUFFER(SIZED, 4, 5)),
	CALL(recvmsg, BLOCKS, BUFFER(MESSAGE, 1, 0)),
	CALL(recvmmsg, BLOCKS, BUFFER(MESSAGES, 1, 2), OUT(4, struct timespec)),

	/* Waiting */
	CALL(poll, BLOCKS, ARRAY(0, 1, struct pollfd)),
	CALL(ppoll, BLOCKS, ARRAY(0, 1, struct pollfd), OUT(2, struct timespec)),
	CALL(select, BLOCKS, FD_SETS, OUT(4, struct timeval)),
	CALL(pselect6, BLOCKS, FD_SETS, OUT(4, struct timespec)),
	CALL(epoll_create, 0),
	CALL(epoll_create1, 0),
	CALL(epoll_ctl, 0),
	CALL(epoll_wait, BLOCKS, COUNTED(1, 2, struct epoll_event)),
	CALL(epoll_pwait, BLOCKS, COUNTED(1, 2, struct epoll_event)),
	CALL(epoll_pwait2, BLOCKS, COUNTED(1, 2, struct epoll_event)),
	CALL(pause, BLOCKS),
	CALL(restart_syscall, BLOCKS),
	CALL(futex_waitv, BLOCKS),
	CALL(nanosleep, BLOCKS, OUT(1, struct timespec)),
	CALL(clock_nanosleep, BLOCKS, OUT(3, struct timespec)),
	CHOICE(futex, 1, FUTEX_CMD_MASK, UNSUPPORTED),

	/* Time */
	CALL(time, 0, OUT(0, time_t)),
	CALL(times, 0, OUT(0, struct tms)),
	CALL(gettimeofday, 0, OUT(0, struct timeval), OUT(1, struct timezone)),
	CALL(clock_gettime, 0, OUT(1, struct timespec)),
	CALL(clock_getres, 0, OUT(1, struct timespec)),
	CALL(adjtimex, 0, OUT(0, struct timex)),
	CALL(clock_adjtime, 0, OUT(1, struct timex)),
	CALL(getitimer, 0, OUT(1, struct itimerval)),
	CALL(setitimer, 0, OUT(2, struct itimerval)),
	CALL(timer_create, 0, OUT(2, int)),
	CALL(timer_gettime, 0, OUT(1, struct itimerspec)),
	CALL(timer_settime, 0, OUT(3, struct itimerspec)),
	CALL(timerfd_gettime, 0, OUT(1, struct itimerspec)),
	CALL(timerfd_settime, 0, OUT(3, struct itimerspec)),
	CALL(alarm, 0),
	CALL(timer_delete, 0),
	CALL(timer_getoverrun, 0),
	CALL(timerfd_create, 0),

	/* Signals. The kernel's sigset_t is one word, and its struct sigaction four. */
	CALL(rt_sigaction, 0, OUT(2, uint64_t[4])),
	CALL(rt_sigprocmask, 0, OUT(2, uint64_t)),
	CALL(rt_sigpending, 0, OUT(0, uint64_t)),
	CALL(rt_sigtimedwait, BLOCKS, OUT(1, siginfo_t)),
	CALL(rt_sigsuspend, BLOCKS),
	CALL(sigaltstack, 0, OUT(1, stack_t)),
	CALL(rt_sigreturn, 0),
	CALL(rt_sigqueueinfo, 0),
	CALL(rt_tgsigqueueinfo, 0),
	CALL(kill, 0),
	CALL(tkill, 0),
	CALL(tgkill, 0),
	CALL(signalfd, 0),
	CALL(signalfd4, 0),
	CALL(pidfd_send_signal, 0),

	/* Memory */
	CALL(brk, MAPS),
	CALL(mmap, MAPS),
	CALL(munmap, MAPS),
	CALL(mremap, MAPS),
	CALL(mprotect, MAPS),
	CHOICE(madvise, 2, UINT32_MAX, INVALID),
	CALL(mincore, 0, BUFFER(PAGES, 2, 1)),
	CALL(get_mempolicy, 0, OUT(0, int), BUFFER(FD_SET, 1, 2)),
	CALL(process_vm_readv, 0, BUFFER(VECTOR, 1, 2)),
	CALL(msync, 0),
	CALL(mlock, 0),
	CALL(mlock2, 0),
	CALL(munlock, 0),
	CALL(mlockall, 0),
	CALL(munlockall, 0),
	CALL(mbind, 0),
	CALL(set_mempolicy, 0),
	CALL(membarrier, 0),

	/* Threads and processes */
	CALL(clone, 0),
	CALL(fork, 0),
	CALL(vfork, 0),
	CALL(execve, 0),
	CALL(execveat, 0),
	CALL(exit, 0),
	CALL(exit_group, 0),
	CALL(set_tid_address, 0),
	CALL(set_robust_list, 0),
	CALL(pidfd_open, 0),
	CALL(get_robust_list, 0, OUT(1, void *), OUT(2, size_t)),
	CALL(wait4, BLOCKS, OUT(1, int), OUT(3, struct rusage)),
	CALL(waitid, BLOCKS, OUT(2, siginfo_t), OUT(4, struct rusage)),
	CHOICE(prctl, 0, UINT32_MAX, UNSUPPORTED),
	CHOICE(arch_prctl, 0, UINT32_MAX, INVALID),

	/* Scheduling */
	CALL(sched_getaffinity, 0, BYTES(2, 1)),
	CALL(sched_getparam, 0, OUT(1, int)),
	CALL(sched_getattr, 0, ARRAY(1, 2, char)),
	CALL(sched_rr_get_interval, 0, OUT(1, struct timespec)),
	CALL(getcpu, 0, OUT(0, int), OUT(1, int)),
	CALL(sched_yield, 0),
	CALL(sched_setaffinity, 0),
	CALL(sched_setparam, 0),
	CALL(sched_getscheduler, 0),
	CALL(sched_setscheduler, 0),
	CALL(sched_get_priority_min, 0),
	CALL(sched_get_priority_max, 0),
	CALL(getpriority, 0),
	CALL(setpriority, 0),
	CALL(ioprio_get, 0),
	CALL(ioprio_set, 0),

	/* Identity, limits and the system */
	CALL(getpid, 0),
	CALL(getppid, 0),
	CALL(gettid, 0),
	CALL(getpgrp, 0),
	CALL(getpgid, 0),
	CALL(setpgid, 0),
	CALL(getsid, 0),
	CALL(setsid, 0),
	CALL(getuid, 0),
	CALL(geteuid, 0),
	CALL(getgid, 0),
	CALL(getegid, 0),
	CALL(setuid, 0),
	CALL(setgid, 0),
	CALL(setreuid, 0),
	CALL(setregid, 0),
	CALL(setresuid, 0),
	CALL(setresgid, 0),
	CALL(setfsuid, 0),
	CALL(setfsgid, 0),
	CALL(setgroups, 0),
	CALL(setrlimit, 0),
	CALL(personality, 0),
	CALL(getresuid, 0, OUT(0, uid_t), OUT(1, uid_t), OUT(2, uid_t)),
	CALL(getresgid, 0, OUT(0, gid_t), OUT(1, gid_t), OUT(2, gid_t)),
	CALL(getgroups, 0, COUNTED(1, 0, gid_t)),
	CALL(capget, 0, OUT(0, uint32_t[2]), OUT(1, uint32_t[6])),
	CALL(capset, 0, OUT(0, uint32_t[2])),
	CALL(getrlimit, 0, OUT(1, struct rlimit)),
	CALL(prlimit64, 0, OUT(3, struct rlimit)),
	CALL(getrusage, 0, OUT(1, struct rusage)),
	CALL(uname, 0, OUT(0, struct utsname)),
	CALL(sysinfo, 0, OUT(0, struct sysinfo)),
	CALL(getrandom, 0, BYTES(0, 1)),

	/* Programs do without these. All but clone3 have the kernel act between events. */
	CALL(clone3, ABSENT),
	CALL(rseq, ABSENT),
	CALL(io_uring_setup, ABSENT),
	CALL(io_setup, ABSENT),
	CALL(userfaultfd, ABSENT),
	CALL(pkey_alloc, ABSENT),

	/* Listed only so that the message can name them. */
	CALL(shmget, UNSUPPORTED),
	CALL(shmat, UNSUPPORTED),
	CALL(shmctl, UNSUPPORTED),
	CALL(semget, UNSUPPORTED),
	CALL(semop, UNSUPPORTED),
	CALL(semtimedop, UNSUPPORTED),
	CALL(semctl, UNSUPPORTED),
	CALL(msgget, UNSUPPORTED),
	CALL(msgsnd, UNSUPPORTED),
	CALL(msgrcv, UNSUPPORTED),
	CALL(msgctl, UNSUPPORTED),
	CALL(mq_open, UNSUPPORTED),
	CALL(ptrace, UNSUPPORTED),
	CALL(process_vm_writev, UNSUPPORTED),
	CALL(vmsplice, UNSUPPORTED),
	CALL(remap_file_pages, UNSUPPORTED),
	CALL(pkey_mprotect, UNSUPPORTED),
	CALL(seccomp, UNSUPPORTED),
	CALL(bpf, UNSUPPORTED),
	CALL(perf_event_open, UNSUPPORTED),
	CALL(unshare, UNSUPPORTED),
	CALL(setns, UNSUPPORTED),
	CALL(chroot, UNSUPPORTED),
	CALL(mount, UNSUPPORTED),
	CALL(modify_ldt, UNSUPPORTED),
	CALL(keyctl, UNSUPPORTED),
};

static const struct choice {
	long number;
	uint32_t value;
	struct pv_syscall rule;
} choices[] = {
	WHEN(futex, FUTEX_WAIT, BLOCKS),
	WHEN(futex, FUTEX_WAIT_BITSET, BLOCKS),
	WHEN(futex, FUTEX_WAKE, 0),
	WHEN(futex, FUTEX_WAKE_BITSET, 0),
	WHEN(futex, FUTEX_REQUEUE, 0),
	WHEN(futex, FUTEX_CMP_REQUEUE, 0),
	WHEN(futex, FUTEX_WAKE_OP, 0, OUT(4, int)),

	WHEN(madvise, MADV_DONTNEED, MAPS),
	WHEN(madvise, MADV_FREE, MAPS),
	WHEN(madvise, MADV_NORMAL, 0),
	WHEN(madvise, MADV_RANDOM, 0),
	WHEN(madvise, MADV_SEQUENTIAL, 0),
	WHEN(madvise, MADV_WILLNEED, 0),
	WHEN(madvise, MADV_DONTFORK, 0),
	WHEN(madvise, MADV_DOFORK, 0),
	WHEN(madvise, MADV_WIPEONFORK, 0),
	WHEN(madvise, MADV_KEEPONFORK, 0),
	WHEN(madvise, MADV_MERGEABLE, 0),
	WHEN(madvise, MADV_UNMERGEABLE, 0),
	WHEN(madvise, MADV_HUGEPAGE, 0),
	WHEN(madvise, MADV_NOHUGEPAGE, 0),
	WHEN(madvise, MADV_DONTDUMP, 0),
	WHEN(madvise, MADV_DODUMP, 0),
	WHEN(madvise, MADV_COLD, 0),
	WHEN(madvise, MADV_PAGEOUT, 0),
	WHEN(madvise, MADV_REMOVE, UNSUPPORTED),

	WHEN(fcntl, F_DUPFD, 0),
	WHEN(fcntl, F_DUPFD_CLOEXEC, 0),
	WHEN(fcntl, F_GETFD, 0),
	WHEN(fcntl, F_SETFD, 0),
	WHEN(fcntl, F_GETFL, 0),
	WHEN(fcntl, F_SETFL, 0),
	WHEN(fcntl, F_SETLK, 0),
	WHEN(fcntl, F_OFD_SETLK, 0),
	WHEN(fcntl, F_GETOWN, 0),
	WHEN(fcntl, F_SETOWN, 0),
	WHEN(fcntl, F_SETOWN_EX, 0),
	WHEN(fcntl, F_GETSIG, 0),
	WHEN(fcntl, F_SETSIG, 0),
	WHEN(fcntl, F_GETLEASE, 0),
	WHEN(fcntl, F_SETLEASE, 0),
	WHEN(fcntl, F_NOTIFY, 0),
	WHEN(fcntl, F_GETPIPE_SZ, 0),
	WHEN(fcntl, F_SETPIPE_SZ, 0),
	WHEN(fcntl, F_ADD_SEALS, 0),
	WHEN(fcntl, F_GET_SEALS, 0),
	WHEN(fcntl, F_SETLKW, BLOCKS),
	WHEN(fcntl, F_OFD_SETLKW, BLOCKS),
	WHEN(fcntl, F_GETLK, 0, OUT(2, struct flock)),
	WHEN(fcntl, F_OFD_GETLK, 0, OUT(2, struct flock)),
	WHEN(fcntl, F_GETOWN_EX, 0, OUT(2, struct f_owner_ex)),

	WHEN(ioctl, TCGETS, 0, OUT(2, struct termios)),
	WHEN(ioctl, TCGETS2, 0, OUT(2, struct termios2)),
	WHEN(ioctl, TIOCGWINSZ, 0, OUT(2, struct winsize)),
	WHEN(ioctl, TIOCGPGRP, 0, OUT(2, int)),
	WHEN(ioctl, TIOCGSID, 0, OUT(2, int)),
	WHEN(ioctl, TIOCGPTN, 0, OUT(2, int)),
	WHEN(ioctl, TIOCOUTQ, 0, OUT(2, int)),
	WHEN(ioctl, FIONREAD, 0, OUT(2, int)),
	WHEN(ioctl, FS_IOC_GETFLAGS, 0, OUT(2, int)),
	WHEN(ioctl, SIOCGIFNAME, 0, OUT(2, struct ifreq)),
	WHEN(ioctl, SIOCGIFINDEX, 0, OUT(2, struct ifreq)),
	WHEN(ioctl, SIOCGIFFLAGS, 0, OUT(2, struct ifreq)),
	WHEN(ioctl, SIOCGIFADDR, 0, OUT(2, struct ifreq)),
	WHEN(ioctl, SIOCGIFHWADDR, 0, OUT(2, struct ifreq)),
	WHEN(ioctl, SIOCGIFMTU, 0, OUT(2, struct ifreq)),
	WHEN(ioctl, TCSETSW, BLOCKS),
	WHEN(ioctl, TCSETSF, BLOCKS),
	WHEN(ioctl, TCSETSW2, BLOCKS),
	WHEN(ioctl, TCSETSF2, BLOCKS),
	WHEN(ioctl, TCSBRK, BLOCKS),
	WHEN(ioctl, FICLONE, WRITES),
	WHEN(ioctl, TCSETS, 0),
	WHEN(ioctl, TCSETS2, 0),
	WHEN(ioctl, TCFLSH, 0),
	WHEN(ioctl, TCXONC, 0),
	WHEN(ioctl, TIOCSWINSZ, 0),
	WHEN(ioctl, TIOCSPGRP, 0),
	WHEN(ioctl, TIOCSCTTY, 0),
	WHEN(ioctl, TIOCNOTTY, 0),
	WHEN(ioctl, TIOCSPTLCK, 0),
	WHEN(ioctl, TIOCGPTPEER, 0),
	WHEN(ioctl, FIONBIO, 0),
	WHEN(ioctl, FIOASYNC, 0),
	WHEN(ioctl, FIOCLEX, 0),
	WHEN(ioctl, FIONCLEX, 0),

	WHEN(prctl, PR_GET_NAME, 0, OUT(1, char[16])),
	WHEN(prctl, PR_GET_PDEATHSIG, 0, OUT(1, int)),
	WHEN(prctl, PR_GET_CHILD_SUBREAPER, 0, OUT(1, int)),
	WHEN(prctl, PR_SET_NAME, 0),
	WHEN(prctl, PR_SET_PDEATHSIG, 0),
	WHEN(prctl, PR_SET_CHILD_SUBREAPER, 0),
	WHEN(prctl, PR_GET_DUMPABLE, 0),
	WHEN(prctl, PR_SET_DUMPABLE, 0),
	WHEN(prctl, PR_GET_KEEPCAPS, 0),
	WHEN(prctl, PR_SET_KEEPCAPS, 0),
	WHEN(prctl, PR_CAPBSET_READ, 0),
	WHEN(prctl, PR_CAP_AMBIENT, 0),
	WHEN(prctl, PR_GET_SECUREBITS, 0),
	WHEN(prctl, PR_GET_SECCOMP, 0),
	WHEN(prctl, PR_GET_NO_NEW_PRIVS, 0),
	WHEN(prctl, PR_SET_NO_NEW_PRIVS, 0),
	WHEN(prctl, PR_GET_TIMERSLACK, 0),
	WHEN(prctl, PR_SET_TIMERSLACK, 0),
	WHEN(prctl, PR_GET_THP_DISABLE, 0),
	WHEN(prctl, PR_SET_THP_DISABLE, 0),
	WHEN(prctl, PR_SET_PTRACER, 0),
	WHEN(prctl, PR_SET_VMA, 0),

	WHEN(arch_prctl, ARCH_SET_FS, 0),
	WHEN(arch_prctl, ARCH_SET_GS, 0),
	WHEN(arch_prctl, ARCH_GET_FS, 0, OUT(1, uint64_t)),
	WHEN(arch_prctl, ARCH_GET_GS, 0, OUT(1, uint64_t)),
};

static const struct entry *find_entry(long number)
{
	return (size_t)number < PV_COUNT(calls) && calls[number].name ? &calls[number] : NULL;
}

static uint32_t chosen_value(const struct entry *entry, const uint64_t args[6])
{
	return args[entry->choice_argument] & entry->choice_mask;
}

const struct pv_syscall *pv_syscall_rule(long number, const uint64_t args[6])
{
	static const struct pv_syscall unknown = {.flags = UNSUPPORTED};
	const struct entry *entry = find_entry(number);
	if (!entry)
		return &unknown;
	for (size_t i = 0; entry->choice_mask && i < PV_COUNT(choices); i++)
		if (choices[i].number == number && choices[i].value == chosen_value(entry, args))
			return &choices[i].rule;
	return &entry->rule;
}

char *pv_syscall_describe(long number, const uint64_t args[6])
{
	const struct entry *entry = find_entry(number);
	if (!entry)
		return pv_format("system call %ld", number);
	if (entry->choice_mask)
		return pv_format("%s %#x", entry->name, chosen_value(entry, args));
	return pv_format("%s", entry->name);
}
