/* `provenance record`: runs a program as it would have run, and saves a recording of it. */
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/text.h"
#include "commands.h"
#include "replay/record/record.h"
#include "rr.h"
#include "runtime/runtime.h"

/* As env and timeout use it: every other status is the program's. */
#define OWN_FAILURE 125
#define KILLED_BY 128

static const char usage[] =
	"Usage: provenance record [-o DIR] [--engine builtin|rr] -- PROGRAM [ARGS]\n"
	"Runs PROGRAM with its own input, output and exit status, and saves a recording of it.\n"
	"\n"
	"  -o DIR           a new directory for the recording (default: PROGRAM-N.recording)\n"
	"  --engine ENGINE  what to record with (default: builtin)\n";

static void say(const char *message)
{
	fprintf(stderr, "provenance: %s\n", message);
}

static int fail(struct pv_error *error)
{
	say(error->message);
	pv_error_free(error);
	return OWN_FAILURE;
}

static struct pv_error *choose_engine(const char *engine, bool *with_rr)
{
	*with_rr = strcmp(engine, "rr") == 0;
	if (*with_rr || strcmp(engine, "builtin") == 0)
		return NULL;
	return pv_error(PV_ERR_USAGE, "There is no engine `%s`. Choose builtin or rr.", engine);
}

/* Leaves `options->argv` NULL if help was asked for. */
static struct pv_error *parse(int argc, char **argv, struct pv_record_options *options,
			      bool *with_rr)
{
	static const struct option known[] = {
		{"engine", required_argument, NULL, 'e'}, {"help", no_argument, NULL, 'h'}, {0}};
	opterr = 0;
	for (int option; (option = getopt_long(argc, argv, "+:o:h", known, NULL)) != -1;) {
		if (option == 'h')
			return NULL;
		if (option == 'o')
			options->directory = optarg;
		else if (option == 'e')
			PV_TRY(choose_engine(optarg, with_rr));
		else
			return pv_error(PV_ERR_USAGE, "`%s` %s. See `provenance record --help`.",
					argv[optind - 1],
					option == ':' ? "needs a value"
						      : "is not an option of record");
	}
	if (optind == argc)
		return pv_error(PV_ERR_USAGE,
				"Name a program to record: `provenance record [-o DIR] "
				"-- PROGRAM [ARGS]`.");
	options->argv = argv + optind;
	return NULL;
}

static char *fresh_directory(const char *program)
{
	const char *slash = strrchr(program, '/');
	for (unsigned number = 1;; number++) {
		struct stat status;
		char *name = pv_format("%s-%u.recording", slash ? slash + 1 : program, number);
		if (!name || lstat(name, &status) != 0)
			return name;
		free(name);
	}
}

static bool is_set(const char *variable)
{
	const char *value = getenv(variable);
	return value && strcmp(value, "1") == 0;
}

static void unblock(int number)
{
	sigset_t only;
	sigemptyset(&only);
	sigaddset(&only, number);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
}

static void catch_segv(void (*handler)(int))
{
	sigaction(SIGSEGV, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESETHAND},
		  NULL);
	unblock(SIGSEGV);
}

static int end_as(int wait_status)
{
	if (WIFEXITED(wait_status))
		return WEXITSTATUS(wait_status);
	int fatal = WTERMSIG(wait_status);
	/* A core of ours would replace the program's. */
	setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
	signal(fatal, SIG_DFL);
	unblock(fatal);
	raise(fatal);
	return KILLED_BY + fatal;
}

int pv_command_record(int argc, char **argv)
{
	struct pv_record_options options = {.check_all_memory =
						    is_set("PROVENANCE_CHECK_ALL_MEMORY"),
					    .native_cpuid = is_set("PROVENANCE_NATIVE_CPUID"),
					    .notice = say,
					    .language_of = pv_runtime_language_of,
					    .catch_segv = catch_segv};
	bool with_rr = false;
	struct pv_error *error = parse(argc, argv, &options, &with_rr);
	if (error)
		return fail(error);
	if (!options.argv) {
		fputs(usage, stdout);
		return 0;
	}
	char *chosen = NULL;
	if (!options.directory) {
		options.directory = chosen = fresh_directory(options.argv[0]);
		if (!chosen)
			return fail(pv_error_no_memory());
		fprintf(stderr, "provenance: Recording to %s\n", chosen);
	}
	struct pv_record_result result;
	error = (with_rr ? pv_record_with_rr : pv_record)(&options, &result);
	if (!error && !result.saved)
		error = pv_error(PV_ERR_SYSTEM, "Nothing was recorded, so there is no %s.",
				 options.directory);
	free(chosen);
	return error ? fail(error) : end_as(result.wait_status);
}
