#include "query/complete.h"

#include <ctype.h>
#include <string.h>

#include "query/request.h"
#include "render/write.h"

void pv_completion_deinit(struct pv_completion *completion)
{
	pv_vec_each(word, &completion->words)
		free(*word);
	pv_vec_deinit(&completion->words);
}

PV_PRINTF(2, 3) static void offer(struct pv_completion *completion, const char *format, ...)
{
	struct pv_text text = {0};
	va_list args;
	va_start(args, format);
	pv_text_vprintf(&text, format, args);
	va_end(args);
	char *word = pv_text_take(&text);
	bool fits = word && !strncmp(word, completion->prefix, strlen(completion->prefix));
	if (!fits || !pv_vec_push(&completion->words, word))
		free(word);
}

void pv_completion_offer(struct pv_completion *completion, const char *word)
{
	offer(completion, "%s", word);
}

void pv_complete_moment(struct pv_completion *completion)
{
	static const char *const moments[] = {"stop", "peak", "gc:", "break:", "exit", "end"};
	for (size_t i = 0; i < PV_COUNT(moments); i++)
		pv_completion_offer(completion, moments[i]);
}

void pv_complete_value(const char *kind, struct pv_completion *completion)
{
	if (strstr(kind, "TYPE"))
		completion->need = PV_NEEDS_TYPES;
	else if (strstr(kind, "OBJECT"))
		completion->need = PV_NEEDS_OBJECTS;
	else if (!strcmp(kind, "FILE") || !strcmp(kind, "DIR"))
		completion->need = PV_NEEDS_FILES;
	else if (!strcmp(kind, "MOMENT"))
		pv_complete_moment(completion);
	for (const char *choice = kind; islower((unsigned char)*choice);) {
		size_t length = strcspn(choice, "|");
		offer(completion, "%.*s", (int)length, choice);
		choice += length + (choice[length] == '|');
	}
}

void pv_complete_options(const struct pv_option *options, struct pv_completion *completion)
{
	for (; options && options->name; options++)
		offer(completion, "--%s", options->name);
}

static void complete_options(enum pv_front_end front_end, const struct pv_query *query,
			     struct pv_completion *completion)
{
	pv_complete_options(query->options, completion);
	pv_complete_options(pv_common_options, completion);
	pv_complete_options(pv_front_end_options(front_end), completion);
}

static void complete_name(enum pv_front_end front_end, struct pv_completion *completion)
{
	for (const struct pv_query *const *query = pv_queries; *query; query++)
		if (!(*query)->gdb_only || front_end == PV_FRONT_GDB)
			pv_completion_offer(completion, (*query)->name);
}

void pv_complete(enum pv_front_end front_end, int argc, const char *const *argv,
		 struct pv_completion *completion)
{
	const struct pv_query *query = argc ? pv_query_find(argv[0]) : NULL;
	if (!argc)
		complete_name(front_end, completion);
	if (!query)
		return;
	const char *awaited = NULL;
	int position = front_end == PV_FRONT_COMMAND_LINE ? -1 : 0;
	for (int i = 1; i < argc; i++) {
		const struct pv_option *option = pv_query_option(query, argv[i]);
		position += !awaited && *argv[i] != '-';
		awaited = option && !strchr(argv[i], '=') ? option->argument : NULL;
	}
	if (awaited)
		pv_complete_value(awaited, completion);
	else if (*completion->prefix == '-' || position >= (query->operand ? 1 : 0))
		complete_options(front_end, query, completion);
	else
		pv_complete_value(position < 0 ? "FILE" : query->operand, completion);
}

/* A name from the target is offered only if it is one word that a terminal shows as it is. */
static bool is_plain(const char *name)
{
	struct pv_text shown = {0};
	pv_write_safe(&shown, name);
	bool plain = shown.data && !strcmp(shown.data, name) && !strchr(name, ' ');
	pv_text_deinit(&shown);
	return plain;
}

void pv_complete_types(struct pv_completion *completion, const char *census)
{
	json_t *document = census ? json_loads(census, 0, NULL) : NULL;
	const json_t *types = json_object_get(document, "types");
	const char *mark = completion->need == PV_NEEDS_OBJECTS ? "@" : "";
	for (size_t i = 0; i < json_array_size(types); i++) {
		const char *name = pv_json_get_string(json_array_get(types, i), "type");
		if (!name || !is_plain(name))
			continue;
		offer(completion, "%s%s", name, mark);
		const char *dot = strrchr(name, '.');
		if (*completion->prefix && dot && isupper((unsigned char)dot[1]) &&
		    !strchr(name, ':'))
			offer(completion, "%s%s", dot + 1, mark);
	}
	json_decref(document);
}
