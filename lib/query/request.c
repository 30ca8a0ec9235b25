#include "query/request.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

const struct pv_option pv_common_options[] = {
	{"json", NULL, "answer with one JSON document"},
	{"assume-layout", "VERSION",
	 "read an unsupported runtime as this version, if its checks pass"},
	{"help", NULL, "show this help"},
	{0},
};

#define AT_OPTION                                                                                  \
	{                                                                                          \
		"at", "MOMENT", "in a recording: stop, peak, gc:N, break:PLACE[:N], exit or end"   \
	}

static const struct pv_option shell_options[] = {AT_OPTION, {0}};
static const struct pv_option target_options[] = {
	AT_OPTION,
	{"exe", "FILE", "for a core file: the program, if it has moved"},
	{0},
};

const struct pv_option *pv_front_end_options(enum pv_front_end front_end)
{
	if (front_end == PV_FRONT_GDB)
		return NULL;
	return front_end == PV_FRONT_SHELL ? shell_options : target_options;
}

PV_PRINTF(2, 3)
static struct pv_error *misuse(const struct pv_request *request, const char *format, ...)
{
	struct pv_text text = {0};
	va_list args;
	va_start(args, format);
	pv_text_vprintf(&text, format, args);
	va_end(args);
	pv_text_printf(&text, " Usage: ");
	pv_query_usage(request->query, request->front_end, &text);
	struct pv_error *error =
		text.failed ? pv_error_no_memory() : pv_error(PV_ERR_USAGE, "%s", text.data);
	pv_text_deinit(&text);
	return error;
}

const struct pv_option *pv_query_option(const struct pv_query *query, const char *word)
{
	if (!strcmp(word, "-o"))
		word = "--output";
	if (strncmp(word, "--", 2) != 0)
		return NULL;
	const char *name = word + 2;
	size_t length = strcspn(name, "=");
	const struct pv_option *lists[] = {query->options, pv_common_options, target_options};
	for (size_t i = 0; i < PV_COUNT(lists); i++)
		for (const struct pv_option *option = lists[i]; option && option->name; option++)
			if (strlen(option->name) == length && !strncmp(option->name, name, length))
				return option;
	return NULL;
}

static struct pv_error *add_value(struct pv_request *request, const char *name, const char *value)
{
	char *copy = strdup(value);
	if (copy && pv_vec_push(&request->options, (struct pv_given_option){name, copy}))
		return NULL;
	free(copy);
	return pv_error_no_memory();
}

/* `next` is the word after, or NULL. It is set to NULL if the option takes it. */
static struct pv_error *add_option(struct pv_request *request, const char *word, const char **next)
{
	if (!strcmp(word, "-h"))
		word = "--help";
	size_t length = strcspn(word, "=");
	const struct pv_option *option = pv_query_option(request->query, word);
	if (!option)
		return misuse(request, "`%s` has no option %.*s.", request->query->name,
			      (int)length, word);
	const char *value = word[length] ? word + length + 1 : NULL;
	if (value && !option->argument)
		return misuse(request, "--%s takes no value.", option->name);
	if (!value && option->argument) {
		if (!*next || !strncmp(*next, "--", 2))
			return misuse(request, "--%s needs its %s.", option->name,
				      option->argument);
		value = *next;
		*next = NULL;
	}
	return add_value(request, option->name, value ? value : "");
}

static struct pv_error *add_word(struct pv_request *request, const char *word)
{
	bool has_target = request->front_end == PV_FRONT_COMMAND_LINE;
	if (has_target && !request->target) {
		request->target = strdup(word);
		return request->target ? NULL : pv_error_no_memory();
	}
	if (!request->query->operand || (has_target && request->operand.length))
		return misuse(request, "\"%s\" is one word too many.", word);
	pv_text_printf(&request->operand, "%s%s", request->operand.length ? " " : "", word);
	return request->operand.failed ? pv_error_no_memory() : NULL;
}

/* In GDB a single dash is a minus sign. */
static bool is_option(enum pv_front_end front_end, const char *word)
{
	if (word[0] != '-')
		return false;
	if (word[1] == '-')
		return isalpha((unsigned char)word[2]);
	return front_end == PV_FRONT_GDB ? !strcmp(word, "-o") : isalpha((unsigned char)word[1]);
}

static struct pv_error *check_complete(const struct pv_request *request)
{
	const struct pv_query *query = request->query;
	bool in_gdb = request->front_end == PV_FRONT_GDB;
	bool has_target = request->front_end == PV_FRONT_COMMAND_LINE;
	if (in_gdb && pv_request_option(request, "at"))
		return pv_error(
			PV_ERR_USAGE,
			"--at is for the command line: in GDB a query is about the present "
			"stop. Start at a moment with `provenance replay DIR --at MOMENT`.");
	if (in_gdb && pv_request_option(request, "exe"))
		return pv_error(
			PV_ERR_USAGE,
			"--exe is for the command line. In GDB, name the program with `file`.");
	if (request->front_end == PV_FRONT_SHELL && pv_request_option(request, "exe"))
		return pv_error(PV_ERR_USAGE, "Give --exe when you start the shell.");
	if (!in_gdb && query->gdb_only)
		return pv_error(PV_ERR_USAGE,
				"`%s` moves a GDB session, so it works only there. Run `provenance "
				"replay DIR`, and then `provenance %s` at GDB's prompt.",
				query->name, query->name);
	if (has_target && !request->target)
		return misuse(request, "`%s` needs a recording's directory, a core file or pid:N.",
			      query->name);
	if (query->operand && query->operand[0] != '[' && !request->operand.length)
		return misuse(request, "`%s` needs its %s.%s", query->name, query->operand,
			      has_target ? " In a shell, quote a register: '$rdi'." : "");
	return NULL;
}

/* An option that takes several values takes the words up to the next option. */
static const char *list_opened_by(const struct pv_query *query, const char *word)
{
	const struct pv_option *option = pv_query_option(query, word);
	return option && option->argument && strstr(option->argument, "...") ? option->name : NULL;
}

/* If the TARGET is nowhere else, it is the last word that a list took. */
static void reclaim_target(struct pv_request *request, size_t index)
{
	struct pv_given_option *option = &request->options.items[index];
	request->target = option->value;
	memmove(option, option + 1, (--request->options.count - index) * sizeof(*option));
}

static struct pv_error *parse_words(struct pv_request *request, int argc, const char *const *argv)
{
	bool options_ended = false;
	const char *list = NULL;
	size_t last_listed = 0;
	for (int i = 1; i < argc; i++) {
		const char *next = i + 1 < argc ? argv[i + 1] : NULL;
		if (!options_ended && !strcmp(argv[i], "--")) {
			options_ended = true;
			list = NULL;
		} else if (!options_ended && is_option(request->front_end, argv[i])) {
			list = list_opened_by(request->query, argv[i]);
			PV_TRY(add_option(request, argv[i], &next));
			i += !next;
		} else if (list) {
			last_listed = request->options.count;
			PV_TRY(add_value(request, list, argv[i]));
		} else {
			PV_TRY(add_word(request, argv[i]));
		}
	}
	if (last_listed && request->front_end == PV_FRONT_COMMAND_LINE && !request->target)
		reclaim_target(request, last_listed);
	return pv_request_option(request, "help") ? NULL : check_complete(request);
}

struct pv_error *pv_request_parse(enum pv_front_end front_end, int argc, const char *const *argv,
				  struct pv_request **request)
{
	if (argc < 1)
		return pv_error(PV_ERR_USAGE, "Name a query. `provenance help` lists them.");
	const struct pv_query *query = pv_query_find(argv[0]);
	if (!query)
		return pv_query_unknown(argv[0], NULL);
	struct pv_request *made = malloc(sizeof(*made));
	if (!made)
		return pv_error_no_memory();
	*made = (struct pv_request){.front_end = front_end, .query = query};
	struct pv_error *error = parse_words(made, argc, argv);
	if (error)
		pv_request_destroy(made);
	else
		*request = made;
	return error;
}

bool pv_arguments_want_json(int argc, const char *const *argv)
{
	for (int i = 0; i < argc && strcmp(argv[i], "--") != 0; i++)
		if (!strcmp(argv[i], "--json"))
			return true;
	return false;
}

void pv_request_destroy(struct pv_request *request)
{
	if (!request)
		return;
	pv_vec_each(option, &request->options)
		free(option->value);
	pv_vec_deinit(&request->options);
	pv_text_deinit(&request->operand);
	free(request->target);
	free(request);
}

const struct pv_query *pv_request_query(const struct pv_request *request)
{
	return request->query;
}

const char *pv_request_target(const struct pv_request *request)
{
	return request->target;
}

const char *pv_request_operand(const struct pv_request *request)
{
	return request->operand.length ? request->operand.data : NULL;
}

const char *pv_request_option(const struct pv_request *request, const char *name)
{
	const char *last = NULL;
	pv_vec_each(option, &request->options)
		if (!strcmp(option->name, name))
			last = option->value;
	return last;
}

const char *pv_request_nth_option(const struct pv_request *request, const char *name, size_t n)
{
	pv_vec_each(option, &request->options)
		if (!strcmp(option->name, name) && !n--)
			return option->value;
	return NULL;
}

bool pv_request_spans_run(const struct pv_request *request)
{
	return request->query->spans_run && request->query->spans_run(request);
}

const char *pv_request_moment(const struct pv_request *request)
{
	const char *at = pv_request_option(request, "at");
	return at || !pv_request_spans_run(request) ? at : "end";
}

struct pv_error *pv_request_number(const struct pv_request *request, const char *name,
				   uint64_t *value)
{
	const char *text = pv_request_option(request, name);
	if (!text)
		return NULL;
	char *end;
	errno = 0;
	uint64_t number = strtoull(text, &end, 10);
	if (!isdigit((unsigned char)*text) || *end || errno)
		return misuse(request, "--%s needs a whole number, not \"%s\".", name, text);
	*value = number;
	return NULL;
}
