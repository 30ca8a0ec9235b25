/* `provenance serve`: a recording as a GDB remote server, on stdin and stdout. */
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "bridge/service.h"
#include "commands.h"
#include "replay/remote/sysroot.h"

/* GDB copies our stderr to its own. */
static void notify(const char *message)
{
	fprintf(stderr, "%s\n", message);
}

/* The server then finds that GDB has hung up, and ends in the ordinary way. */
static void hang_up(int signal)
{
	int saved = errno;
	close(STDIN_FILENO);
	open("/dev/null", O_RDONLY);
	errno = saved;
}

static void handle_signals(void)
{
	struct sigaction action = {.sa_handler = hang_up, .sa_flags = SA_RESTART};
	sigaction(SIGTERM, &action, NULL);
	sigaction(SIGHUP, &action, NULL);
	sigaction(SIGINT, &action, NULL);
	signal(SIGPIPE, SIG_IGN);
}

static struct pv_error *parse(int argc, char **argv, struct pv_service_options *options)
{
	static const struct option known[] = {{"at", required_argument, NULL, 'a'},
					      {"workspace", required_argument, NULL, 'w'},
					      {0}};
	int option;
	opterr = 0;
	while ((option = getopt_long(argc, argv, "", known, NULL)) == 'a' || option == 'w')
		*(option == 'a' ? &options->moment : &options->sysroot) = optarg;
	if (option != -1 || optind != argc - 1)
		return pv_error(PV_ERR_USAGE,
				"`serve` is for GDB to start. Use `provenance replay DIR`.");
	options->recording = argv[optind];
	return NULL;
}

/* All that GDB learns is that the connection closed, so the reason waits in the workspace. */
static bool leave_failure(const char *workspace, int status, const char *message)
{
	char *path = pv_format("%s/failure", workspace);
	FILE *file = path ? fopen(path, "wx") : NULL;
	free(path);
	if (!file)
		return false;
	fprintf(file, "%d %s\n", status, message);
	return fclose(file) == 0;
}

int pv_command_serve(int argc, char **argv)
{
	struct pv_service_options options = {
		.in = STDIN_FILENO, .out = STDOUT_FILENO, .notify = notify};
	handle_signals();
	struct pv_error *error = parse(argc, argv, &options);
	if (!error)
		error = pv_serve_recording(&options);
	int status = !error ? 0 : error->code == PV_ERR_USAGE ? 2 : 1;
	if (error && error->code != PV_ERR_CANCELLED &&
	    !(options.sysroot && leave_failure(options.sysroot, status, error->message)))
		notify(error->message);
	if (options.sysroot)
		pv_sysroot_remove(options.sysroot);
	pv_error_free(error);
	return status;
}
