/* `provenance doctor`: what works on this machine and for a target, and the fix for what does not.
 */
#include "doctor.h"

#include <ftw.h>
#include <getopt.h>
#include <stdio.h>
#include <string.h>

#include "commands.h"
#include "render/write.h"
#include "terminal.h"

#define OPEN_FOLDERS 16

static const char *const health_names[] = {"ok", "limited", "failed"};

void pv_doctor_note(json_t *checks, struct pv_finding finding, const char *format, ...)
{
	struct pv_text detail = {0};
	va_list args;
	va_start(args, format);
	pv_text_vprintf(&detail, format, args);
	va_end(args);
	json_array_append_new(checks, json_pack("{ss ss so so so}", "name", finding.name, "status",
						health_names[finding.health], "cause",
						pv_json_string(finding.cause), "detail",
						pv_json_string(detail.data), "fix",
						pv_json_string(finding.fix)));
	pv_text_deinit(&detail);
}

char *pv_scratch_create(void)
{
	const char *folder = getenv("TMPDIR");
	char *directory = pv_format("%s/provenance-XXXXXX", folder && *folder ? folder : "/tmp");
	if (directory && mkdtemp(directory))
		return directory;
	free(directory);
	return NULL;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	remove(path);
	return 0;
}

void pv_scratch_remove(char *directory)
{
	if (directory)
		nftw(directory, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
	free(directory);
}

static bool has_failed(const json_t *checks)
{
	for (size_t i = 0; i < json_array_size(checks); i++)
		if (!strcmp(pv_json_get_string(json_array_get(checks, i), "status"), "failed"))
			return true;
	return false;
}

static void write_text(const json_t *checks, struct pv_text *out)
{
	for (size_t i = 0; i < json_array_size(checks); i++) {
		const json_t *check = json_array_get(checks, i);
		pv_text_printf(out, "%-8s%-13s", pv_json_get_string(check, "status"),
			       pv_json_get_string(check, "name"));
		pv_write_key(out, check, "detail");
		if (pv_json_get_string(check, "fix")) {
			pv_text_printf(out, "\n%21sFix: ", "");
			pv_write_key(out, check, "fix");
		}
		pv_text_printf(out, "\n");
	}
}

static int examine(const char *target, const char *exe, bool json)
{
	struct pv_reply reply = {0};
	json_t *checks = json_array();
	bool may_trace = pv_doctor_builtin(checks);
	pv_doctor_gdb(checks);
	pv_doctor_rr(checks, may_trace);
	if (target)
		pv_doctor_target(checks, target, exe);
	reply.status = has_failed(checks);
	if (json)
		pv_reply_document(&reply,
				  json_pack("{sb sO}", "ok", !reply.status, "checks", checks));
	else
		write_text(checks, &reply.out);
	json_decref(checks);
	return pv_terminal_reply(&reply);
}

int pv_command_doctor(int argc, char **argv)
{
	static const struct option known[] = {{"json", no_argument, NULL, 'j'},
					      {"exe", required_argument, NULL, 'e'},
					      {"help", no_argument, NULL, 'h'},
					      {0}};
	bool json = pv_arguments_want_json(argc, (const char *const *)argv);
	const char *exe = NULL;
	int option;
	opterr = 0;
	while ((option = getopt_long(argc, argv, "h", known, NULL)) == 'j' || option == 'e')
		exe = option == 'e' ? optarg : exe;
	if (option == 'h')
		return pv_command_help("doctor");
	if (option != -1 || argc - optind > 1)
		return pv_terminal_fail(pv_error(PV_ERR_USAGE,
						 "`doctor` does not take `%s`. Usage: provenance "
						 "doctor [TARGET] [--exe FILE] [--json]",
						 argv[option == -1 ? optind + 1 : optind - 1]),
					json);
	return examine(argv[optind], exe, json);
}
