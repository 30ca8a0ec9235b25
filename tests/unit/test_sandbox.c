/* A replaying process can make only the calls that the replayer needs. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "replay/play/task.h"

static void assert_refused(struct pv_task *task, long number, const uint64_t args[6])
{
	struct pv_error *error = pv_task_call(task, number, args, NULL);
	assert_non_null(error);
	assert_non_null(strstr(error->message, "not permitted"));
	pv_error_free(error);
}

static void check_walls(struct pv_task *task, const char *path)
{
	uint64_t fd;
	assert_null(pv_task_stage(task, path, strlen(path) + 1));
	assert_refused(task, SYS_open, (uint64_t[6]){PV_TASK_STAGING, O_WRONLY | O_TRUNC});
	assert_refused(task, SYS_unlink, (uint64_t[6]){PV_TASK_STAGING});
	assert_refused(task, SYS_socket, (uint64_t[6]){AF_UNIX, SOCK_STREAM});
	assert_refused(task, SYS_fork, (uint64_t[6]){0});
	assert_null(pv_task_call(task, SYS_open, (uint64_t[6]){PV_TASK_STAGING, O_RDONLY}, &fd));
	assert_refused(task, SYS_write, (uint64_t[6]){fd, PV_TASK_STAGING, 1});
	assert_refused(task, SYS_mmap, (uint64_t[6]){0, 1, PROT_READ, MAP_SHARED, fd});
	assert_null(pv_task_call(task, SYS_mmap, (uint64_t[6]){0, 1, PROT_READ, MAP_PRIVATE, fd},
				 NULL));
}

static void end(struct pv_task *task)
{
	waitpid(pv_task_kill(task), NULL, __WALL);
}

static void task_and_its_copies_are_walled_in(void **state)
{
	char path[] = "/tmp/provenance-sandbox-XXXXXX";
	struct pv_task task, copy;
	int fd = mkstemp(path);
	assert_int_equal(write(fd, "x", 1), 1);
	assert_null(pv_task_spawn(&task));
	check_walls(&task, path);
	assert_null(pv_task_fork(&task, &copy));
	check_walls(&copy, path);
	end(&copy);
	end(&task);
	assert_int_equal(lseek(fd, 0, SEEK_END), 1);
	assert_int_equal(unlink(path), 0);
	close(fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(task_and_its_copies_are_walled_in)};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
