/* The man page, made from the same tables as the help. */
#include <string.h>

#include "commands.h"
#include "terminal.h"

static const char opening[] =
	".TH PROVENANCE 1 \"\" \"Provenance " PACKAGE_VERSION "\"\n"
	".ad l\n.nh\n"
	".SH NAME\n"
	"provenance \\- find who allocated a garbage-collected object, and why it is still alive\n"
	".SH SYNOPSIS\n"
	".B provenance\n.I COMMAND\n.RI [ ARGS ]\n.br\n"
	".B provenance\n.I QUERY TARGET\n.RI [ ARGS ]\n.RB [ \\-\\-at\n.IR MOMENT ]\n.RB [ "
	"\\-\\-json ]\n"
	".SH DESCRIPTION\n"
	"Provenance records a program as it was shipped, and replays it through every move that "
	"the\n"
	"collector made. Each query also works in GDB, with no TARGET, under\n.BR \"provenance "
	"replay\" .\n"
	"A recording holds everything that the program read, and replaying one runs its code.\n";

static const char *const terms[][2] = {
	{"TARGET", "A recording's directory, an rr trace, a core file, or pid:N."},
	{"OBJECT", "An address, a register ('$rdi'), or TYPE@N, the Nth live instance."},
	{"TYPE", "A name that census prints, or a short form of one."},
	{"MOMENT", "stop, peak, gc:N, break:NAME[:N], break:FILE:LINE[:N], exit or end. The "
		   "default is stop if the run was cut short, and otherwise peak."},
	{0}};

static const char *const statuses[][2] = {
	{"0", "Answered."},
	{"1", "Could not answer."},
	{"2", "Wrong usage."},
	{"3", "Live bytes grew by more than --max-growth."},
	{"125", "record itself failed. Otherwise its status is the program's."},
	{0}};

static const char *const variables[][2] = {
	{"GDB, RR", "Another gdb, and another rr with its flags."},
	{"NO_COLOR", "Turns colour off."},
	{"PROVENANCE_CHECKPOINT_MEMORY", "The budget for a replay's snapshots, such as 512M."},
	{"PROVENANCE_NO_CACHE", "If 1, a recording's cache is neither read nor written."},
	{0}};

static void write_line(struct pv_text *out, const char *text)
{
	pv_text_printf(out, "\\&");
	for (; *text; text++) {
		const char *escape = *text == '-'    ? "\\-"
				     : *text == '\\' ? "\\e"
				     : *text == '\'' ? "\\(aq"
				     : *text == '`'  ? "\\(ga"
						     : NULL;
		pv_text_append(out, escape ? escape : text, escape ? strlen(escape) : 1);
	}
	pv_text_printf(out, "\n");
}

static void write_item(struct pv_text *out, const char *term, const char *meaning)
{
	pv_text_printf(out, ".TP\n.B\n");
	write_line(out, term);
	write_line(out, meaning);
}

static void write_list(struct pv_text *out, const char *title, const char *const (*items)[2])
{
	pv_text_printf(out, ".SH %s\n", title);
	for (; (*items)[0]; items++)
		write_item(out, (*items)[0], (*items)[1]);
}

/* The help has a summary, the usage, a table of options, and an example. Empties it. */
static void write_entry(struct pv_text *out, const char *name, struct pv_text *help)
{
	char *rest = NULL;
	pv_text_printf(out, ".SS %s\n", name);
	for (char *line = help->data ? strtok_r(help->data, "\n", &rest) : NULL; line;
	     line = strtok_r(NULL, "\n", &rest)) {
		char *gap = *line == ' ' ? strstr(line + 2, "  ") : NULL;
		if (gap) {
			*gap++ = '\0';
			write_item(out, line + 2, gap + strspn(gap, " "));
		} else {
			pv_text_printf(out, "%s", line == help->data ? "" : ".PP\n");
			write_line(out, line);
		}
	}
	pv_text_deinit(help);
}

int pv_command_manual(int argc, char **argv)
{
	struct pv_reply reply = {0};
	struct pv_text help = {0}, *out = &reply.out;
	pv_text_printf(out, "%s", opening);
	write_list(out, "ARGUMENTS", terms);
	pv_text_printf(out, ".SH COMMANDS\n");
	for (const struct pv_command *command = pv_commands; command->summary; command++) {
		pv_write_command_help(command, &help);
		write_entry(out, command->name, &help);
	}
	pv_text_printf(out, ".SH QUERIES\n");
	for (const struct pv_query *const *query = pv_queries; *query; query++) {
		pv_query_help(*query, PV_FRONT_COMMAND_LINE, &help);
		write_entry(out, (*query)->name, &help);
	}
	write_list(out, "EXIT STATUS", statuses);
	write_list(out, "ENVIRONMENT", variables);
	pv_text_printf(out, ".SH SEE ALSO\n.BR gdb (1),\n.BR rr (1).\nThe full manual is in\n.IR "
			    "share/doc/provenance ,\nunder the same prefix as this page.\n");
	return pv_terminal_reply(&reply);
}
