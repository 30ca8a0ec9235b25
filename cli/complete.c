/*
 * Completion for bash, through cli/provenance.bash. The first line is "files" if bash should offer
 * those too. Types are not offered, since finding them would replay a recording, and so run its
 * code.
 */
#include "query/complete.h"

#include <string.h>

#include "commands.h"
#include "terminal.h"

static void complete_command(const struct pv_command *command, const char *previous,
			     struct pv_completion *completion)
{
	const char *awaited = NULL;
	for (const struct pv_option *option = command->options; option->name; option++)
		if (!strncmp(previous, "--", 2) && !strcmp(previous + 2, option->name))
			awaited = option->argument;
	if (!awaited && *completion->prefix == '-')
		pv_complete_options(command->options, completion);
	else
		pv_complete_value(awaited ? awaited : "FILE", completion);
}

int pv_command_complete(int argc, char **argv)
{
	struct pv_completion completion = {.prefix = argc > 1 ? argv[argc - 1] : ""};
	struct pv_reply reply = {0};
	const char *const *words = (const char *const *)argv + 1;
	int count = PV_MAX(argc - 2, 0);
	if (!count)
		pv_completion_offer(&completion, "help");
	if (count == 1 && !strcmp(words[0], "help"))
		count = 0;
	for (const struct pv_command *command = pv_commands; command->summary; command++) {
		if (!count)
			pv_completion_offer(&completion, command->name);
		else if (!strcmp(words[0], command->name))
			complete_command(command, words[count - 1], &completion);
	}
	pv_complete(PV_FRONT_COMMAND_LINE, count, words, &completion);
	pv_text_printf(&reply.out, "%s\n", completion.need == PV_NEEDS_FILES ? "files" : "words");
	pv_vec_each(word, &completion.words)
		pv_text_printf(&reply.out, "%s\n", *word);
	pv_completion_deinit(&completion);
	return pv_terminal_reply(&reply);
}
