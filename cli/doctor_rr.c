/* Whether rr works here, and if not, which of its needs is not met. */
#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "doctor.h"
#include "rr.h"

#define BUILT_IN " The built-in recorder does without."

/* Gives an errno, or 0. */
static int try_counter(void)
{
	struct perf_event_attr counter = {.type = PERF_TYPE_HARDWARE,
					  .size = sizeof(counter),
					  .config = PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
					  .exclude_kernel = 1,
					  .exclude_hv = 1};
	long fd = syscall(SYS_perf_event_open, &counter, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	if (fd < 0)
		return errno;
	close((int)fd);
	return 0;
}

static void check_counters(json_t *checks, int cause)
{
	if (!cause)
		pv_doctor_note(checks, (struct pv_finding){.name = "counters"},
			       "The CPU's performance counters can be read.");
	else if (cause == EACCES || cause == EPERM)
		pv_doctor_note(
			checks,
			(struct pv_finding){"counters", PV_HEALTH_LIMITED, "counters-forbidden",
					    "Run `sudo sysctl kernel.perf_event_paranoid=1`. In a "
					    "container, add --security-opt seccomp=unconfined."},
			"Performance counters are forbidden, and rr needs them." BUILT_IN);
	else
		pv_doctor_note(checks,
			       (struct pv_finding){"counters", PV_HEALTH_LIMITED, "no-counters",
						   "For rr, use real hardware, or turn on the "
						   "hypervisor's virtual PMU."},
			       "This machine has no hardware performance counters, which rr "
			       "needs." BUILT_IN);
}

static struct pv_error *run_rr(const char *command, const char *const *arguments,
			       struct pv_text *output, int *status)
{
	struct pv_child child = {.output = output};
	PV_TRY(pv_rr_command(command, &child));
	pv_words_extend(&child.words, arguments);
	return pv_child_run(&child, status);
}

static struct pv_error *try_rr(struct pv_text *output, int *status)
{
	char *directory = pv_scratch_create();
	char *trace = directory ? pv_format("%s/trace", directory) : NULL;
	struct pv_error *error =
		trace ? run_rr("record", (const char *[]){"-o", trace, "true", NULL}, output,
			       status)
		      : pv_error_errno("Cannot make a directory in $TMPDIR");
	if (!error && !*status)
		error = run_rr("replay", (const char *[]){"-a", trace, NULL}, output, status);
	free(trace);
	pv_scratch_remove(directory);
	return error;
}

/* "Intel CPU type 0xa06d0 unknown", "AMD CPU type 0xf10 (ext family 0xb) unknown", and the like. */
static bool says_unknown_cpu(const char *output)
{
	const char *type = strstr(output, "CPU type 0x");
	return (type && memmem(type, strcspn(type, "\n"), "unknown", strlen("unknown"))) ||
	       strstr(output, "Unknown CPU");
}

static struct pv_finding diagnose(const char *output, bool may_trace, int counter_cause)
{
	struct pv_finding finding = {"rr", PV_HEALTH_LIMITED, "rr-failed", "See rr's own message."};
	if (!may_trace) {
		finding.cause = "ptrace-forbidden";
		finding.fix = "Allow ptrace, as above.";
	} else if (says_unknown_cpu(output)) {
		finding.cause = "unknown-cpu";
		finding.fix = "This rr does not know the CPU. Install a newer one, or name the "
			      "nearest that it knows, as in RR='rr -A \"AMD Zen\"'.";
	} else if (counter_cause) {
		finding.cause = counter_cause == EACCES || counter_cause == EPERM
					? "counters-forbidden"
					: "no-counters";
		finding.fix = "Provide performance counters, as above, or leave out `--engine rr`.";
	}
	return finding;
}

void pv_doctor_rr(json_t *checks, bool may_trace)
{
	struct pv_text output = {0}, said = {0};
	int status = 0, counter_cause = try_counter();
	check_counters(checks, counter_cause);
	struct pv_error *error = try_rr(&output, &status);
	pv_quote_failure(&said, &output);
	for (size_t i = 0; i < said.length; i++)
		said.data[i] = said.data[i] == '\n' ? ' ' : said.data[i];
	if (error)
		pv_doctor_note(checks,
			       (struct pv_finding){"rr", PV_HEALTH_LIMITED, "no-rr",
						   "None is needed, unless you want rr: the "
						   "built-in recorder is the default."},
			       "%s", error->message);
	else if (status)
		pv_doctor_note(checks,
			       diagnose(output.data ? output.data : "", may_trace, counter_cause),
			       "rr cannot record and replay `true`.%s", said.data ? said.data : "");
	else
		pv_doctor_note(checks, (struct pv_finding){.name = "rr"},
			       "rr recorded and replayed a trial run.");
	pv_error_free(error);
	pv_text_deinit(&output);
	pv_text_deinit(&said);
}
