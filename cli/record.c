/* `provenance record`: runs a program as it would have run, and saves a recording of it. */
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "commands.h"
#include "render/write.h"
#include "replay/record/record.h"
#include "rr.h"
#include "runtime/runtime.h"
#include "runtime/safe_point.h"

/* As env and timeout use it: every other status is the program's. */
#define OWN_FAILURE 125
#define KILLED_BY 128

static void say(const char *message)
{
	struct pv_text safe = {0};
	pv_write_safe_lines(&safe, message);
	fprintf(stderr, "provenance: %s\n", safe.data ? safe.data : "Out of memory.");
	pv_text_deinit(&safe);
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

/* Leaves `options->argv` NULL if help was asked for. `run` has options of its own. */
static struct pv_error *parse(int argc, char **argv, struct pv_record_options *options,
			      bool *with_rr, struct pv_recorded *recorded)
{
	static const struct option for_record[] = {{"engine", required_argument, NULL, 'e'},
						   {"output", required_argument, NULL, 'o'},
						   {"help", no_argument, NULL, 'h'},
						   {0}};
	static const struct option for_run[] = {{"json", no_argument, NULL, 'j'},
						{"mine", required_argument, NULL, 'm'},
						{"output", required_argument, NULL, 'o'},
						{"help", no_argument, NULL, 'h'},
						{0}};
	const char *name = argv[0];
	const struct option *known = strcmp(name, "run") ? for_record : for_run;
	opterr = 0;
	for (int option; (option = getopt_long(argc, argv, "+:o:h", known, NULL)) != -1;) {
		if (option == 'h')
			return NULL;
		if (option == 'o')
			options->directory = optarg;
		else if (option == 'j')
			recorded->json = true;
		else if (option == 'm')
			recorded->mine = optarg;
		else if (option == 'e')
			PV_TRY(choose_engine(optarg, with_rr));
		else
			return pv_error(PV_ERR_USAGE, "`%s` %s. See `provenance %s --help`.",
					argv[optind - 1],
					option == ':' ? "needs a value" : "is not an option here",
					name);
	}
	if (optind == argc)
		return pv_error(PV_ERR_USAGE,
				"Name a program: `provenance %s [-o DIR] -- PROGRAM [ARGS]`.",
				name);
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

struct pv_error *pv_record_command_line(int argc, char **argv, struct pv_recorded *recorded)
{
	struct pv_record_options options = {.check_all_memory =
						    is_set("PROVENANCE_CHECK_ALL_MEMORY"),
					    .native_cpuid = is_set("PROVENANCE_NATIVE_CPUID"),
					    .notice = say,
					    .language_of = pv_runtime_language_of,
					    .find_safe_point = pv_safe_point_find,
					    .catch_segv = catch_segv};
	bool with_rr = false;
	struct pv_record_result result = {0};
	*recorded = (struct pv_recorded){0};
	PV_TRY(parse(argc, argv, &options, &with_rr, recorded));
	if (!options.argv)
		return NULL;
	char *directory =
		options.directory ? strdup(options.directory) : fresh_directory(options.argv[0]);
	if (!directory)
		return pv_error_no_memory();
	char *notice = options.directory ? NULL : pv_format("Recording to %s", directory);
	if (notice)
		say(notice);
	free(notice);
	options.directory = directory;
	/* The document is to be all that is on stdout. */
	if (recorded->json)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	struct pv_error *error = (with_rr ? pv_record_with_rr : pv_record)(&options, &result);
	if (!error && !result.saved)
		error = pv_error(PV_ERR_SYSTEM, "Nothing was recorded, so there is no %s.",
				 directory);
	if (error)
		free(directory);
	else
		recorded->directory = directory;
	recorded->wait_status = result.wait_status;
	return error;
}

int pv_command_record(int argc, char **argv)
{
	struct pv_recorded recorded;
	struct pv_error *error = pv_record_command_line(argc, argv, &recorded);
	if (error)
		return fail(error);
	if (!recorded.directory)
		return pv_command_help("record");
	free(recorded.directory);
	return end_as(recorded.wait_status);
}
