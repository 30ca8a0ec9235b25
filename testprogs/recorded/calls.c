/* System calls that write to the program's memory, and what the program inherits. */
#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/times.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/utsname.h>
#include <time.h>

#include "modes.h"

static void files(void)
{
	char first[5], second[100], name[4096];
	struct stat status;
	int fd = open("input", O_RDONLY);
	struct iovec parts[] = {{first, sizeof(first)}, {second, sizeof(second)}};
	CHECK(fstat(fd, &status) == 0 && readv(fd, parts, 2) == status.st_size);
	CHECK(pread(fd, first, 3, 2) == 3 && getcwd(name, sizeof(name)));
	CHECK(readlink("/proc/self/exe", name, sizeof(name)) > 0);
	struct flock lock = {.l_type = F_WRLCK};
	CHECK(fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type == F_UNLCK);
	DIR *folder = opendir("/usr");
	CHECK(folder && readdir(folder) && closedir(folder) == 0);
	printf("%.3s %.4s\n", first, second);
}

static void pass_descriptor(const int pair[2])
{
	char control[CMSG_SPACE(sizeof(int))] = {0}, reply[sizeof(control)], text[8];
	struct msghdr message = {.msg_iov = &(struct iovec){"hello", 6},
				 .msg_iovlen = 1,
				 .msg_control = control,
				 .msg_controllen = sizeof(control)};
	*CMSG_FIRSTHDR(&message) = (struct cmsghdr){CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
	CHECK(sendmsg(pair[0], &message, 0) == 6);
	message.msg_iov = &(struct iovec){text, sizeof(text)};
	message.msg_control = reply;
	CHECK(recvmsg(pair[1], &message, 0) == 6 && message.msg_controllen);
	say(text);
}

static void sockets(void)
{
	int pair[2], waiting;
	char text[2][8];
	struct sockaddr_un address;
	socklen_t size = sizeof(address);
	CHECK(socketpair(AF_UNIX, SOCK_DGRAM, 0, pair) == 0);
	pass_descriptor(pair);
	CHECK(getsockname(pair[0], (struct sockaddr *)&address, &size) == 0);
	struct mmsghdr messages[2] = {0};
	struct iovec parts[] = {{text[0], sizeof(text[0])}, {text[1], sizeof(text[1])}};
	for (int i = 0; i < 2; i++) {
		messages[i].msg_hdr = (struct msghdr){.msg_iov = &parts[i], .msg_iovlen = 1};
		CHECK(send(pair[0], i ? "two" : "one", 4, 0) == 4);
	}
	CHECK(ioctl(pair[1], FIONREAD, &waiting) == 0 &&
	      recvmmsg(pair[1], messages, 2, 0, NULL) == 2);
	printf("%d %s %s\n", waiting, text[0], text[1]);
}

static void waiting(void)
{
	int timer = timerfd_create(CLOCK_MONOTONIC, 0), counter = eventfd(7, 0);
	int epoll = epoll_create1(0);
	struct epoll_event event = {EPOLLIN, {.u64 = 42}}, fired[4];
	CHECK(timerfd_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1000000}, NULL) ==
	      0);
	CHECK(epoll_ctl(epoll, EPOLL_CTL_ADD, timer, &event) == 0);
	CHECK(epoll_wait(epoll, fired, 4, -1) == 1 && fired[0].data.u64 == 42);
	struct pollfd polled[] = {{counter, POLLIN, 0}, {epoll, POLLOUT, 0}};
	CHECK(poll(polled, 2, -1) == 1 && polled[0].revents == POLLIN);
	eventfd_t value;
	CHECK(eventfd_read(counter, &value) == 0 && value == 7);
	fd_set set;
	FD_ZERO(&set);
	FD_SET(counter, &set);
	CHECK(select(counter + 1, &set, NULL, NULL, &(struct timeval){0, 1000}) == 0);
	CHECK(!FD_ISSET(counter, &set));
}

static void facts(void)
{
	struct timespec now;
	struct rusage usage;
	struct utsname names;
	struct tms ticks;
	char bytes[300];
	CHECK(clock_gettime(CLOCK_REALTIME, &now) == 0 && time(NULL) >= now.tv_sec - 1);
	CHECK(getrusage(RUSAGE_SELF, &usage) == 0 && uname(&names) == 0 && times(&ticks) != -1);
	CHECK(getrandom(bytes, sizeof(bytes), 0) == sizeof(bytes));
	CHECK(prctl(PR_GET_NAME, bytes) == 0 && sched_getcpu() >= 0);
	CHECK(syscall(9999) == -1 && errno == ENOSYS);
	say(bytes);
}

static void inherited(void)
{
	cpu_set_t cpus;
	sigset_t mask;
	struct sigaction action;
	CHECK(sched_getaffinity(0, sizeof(cpus), &cpus) == 0 && sigprocmask(0, NULL, &mask) == 0);
	printf("%d cpus\n", CPU_COUNT(&cpus));
	for (int signal = 1; signal < 32; signal++)
		if (sigaction(signal, NULL, &action) == 0)
			printf("signal %d %d %d\n", signal, sigismember(&mask, signal),
			       action.sa_handler == SIG_IGN);
	for (int fd = 0; fd < 32; fd++)
		if (fcntl(fd, F_GETFD) >= 0)
			printf("fd %d\n", fd);
	for (char **variable = environ; *variable; variable++)
		say(*variable);
}

/* What it reads is never in a register at a system call. */
static void relay(void)
{
	static char bytes[1024];
	CHECK(read(STDIN_FILENO, bytes, sizeof(bytes)) > 0);
	CHECK(write(STDOUT_FILENO, bytes, sizeof(bytes)) == sizeof(bytes));
}

static void *set_flag(void *flag)
{
	*(volatile int *)flag = 1;
	return NULL;
}

static void unsupported(void)
{
	int id = shmget(IPC_PRIVATE, 4096, 0600);
	CHECK(id >= 0 && shmctl(id, IPC_RMID, NULL) == 0);
	/* Only threads that run freely get through this. */
	volatile int flag = 0;
	start_thread(set_flag, (void *)&flag);
	while (!flag)
		continue;
}

static void unknown_ioctl(void)
{
	int pair[2], owner;
	CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
	CHECK(ioctl(pair[0], SIOCGPGRP, &owner) == 0);
}

static void read_noise(void)
{
	static char noise[65536];
	for (int i = 0; i < 200; i++)
		CHECK(getrandom(noise, sizeof(noise), 0) > 0);
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{"files", files},
		{"sockets", sockets},
		{"waiting", waiting},
		{"facts", facts},
		{"inherited", inherited},
		{"relay", relay},
		{"unsupported", unsupported},
		{"unknown-ioctl", unknown_ioctl},
		{"read-noise", read_noise},
		{0},
	};
	return run_mode(modes, argc, argv);
}
