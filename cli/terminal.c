#include "terminal.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "colour.h"

/* Quick work shows nothing. */
#define QUIET_NS 500000000
#define ERASE_LINE "\r\033[K"

static volatile sig_atomic_t interrupted;
static uint64_t show_after_ns;
static bool showing;

static void on_interrupt(int number)
{
	interrupted = 1;
}

static bool report(void *context, const char *activity, uint64_t done, uint64_t total)
{
	if (pv_now_ns() >= show_after_ns) {
		if (total)
			fprintf(stderr, ERASE_LINE "%s... %.0f%%", activity,
				100.0 * (double)PV_MIN(done, total) / (double)total);
		else
			fprintf(stderr, ERASE_LINE "%s...", activity);
		showing = true;
	}
	return !interrupted;
}

static void notice(void *context, const char *message)
{
	fprintf(stderr, "%s%s\n", showing ? ERASE_LINE : "", message);
	showing = false;
}

struct pv_progress *pv_terminal_progress(void)
{
	static struct pv_progress progress = {.report = report, .notice = notice};
	const char *terminal = getenv("TERM");
	bool visible = isatty(STDERR_FILENO) && (!terminal || strcmp(terminal, "dumb") != 0);
	show_after_ns = visible ? pv_now_ns() + QUIET_NS : UINT64_MAX;
	interrupted = 0;
	struct sigaction action = {.sa_handler = on_interrupt,
				   .sa_flags = SA_RESTART | SA_RESETHAND};
	sigaction(SIGINT, &action, NULL);
	return &progress;
}

void pv_terminal_hide_progress(void)
{
	show_after_ns = UINT64_MAX;
}

bool pv_terminal_interrupted(void)
{
	return interrupted;
}

static bool print(FILE *stream, const struct pv_text *text)
{
	return !text->length ||
	       (fwrite(text->data, 1, text->length, stream) == text->length && !fflush(stream));
}

int pv_terminal_reply(struct pv_reply *reply)
{
	int status = reply->status;
	if (showing)
		fputs(ERASE_LINE, stderr);
	showing = false;
	/* A reader that has had enough, such as `head`, is no failure. */
	signal(SIGPIPE, SIG_IGN);
	if (!pv_reply_is_json(reply) && pv_wants_colour(STDOUT_FILENO))
		pv_colour_answer(&reply->out);
	if (pv_wants_colour(STDERR_FILENO))
		pv_colour_complaints(&reply->err);
	if (!print(stdout, &reply->out) && errno != EPIPE) {
		fprintf(stderr, "Cannot write the answer: %s.\n", strerror(errno));
		status = 1;
	}
	print(stderr, &reply->err);
	pv_reply_deinit(reply);
	return status;
}

int pv_terminal_fail(struct pv_error *error, bool json)
{
	struct pv_reply reply = {0};
	pv_reply_failure(&reply, error, json);
	return pv_terminal_reply(&reply);
}
