/*
 * The one table of queries, for every front end. A query makes a JSON document, and its text is
 * written from that document, so the two cannot disagree.
 */
#ifndef PV_QUERY_QUERY_H
#define PV_QUERY_QUERY_H

#include <jansson.h>

#include "base/text.h"
#include "session/session.h"

enum pv_front_end {
	PV_FRONT_COMMAND_LINE, /* a TARGET follows the query's name */
	PV_FRONT_GDB,	       /* an OBJECT may be an expression of several words */
	PV_FRONT_SHELL
};

struct pv_option {
	const char *name;     /* without the dashes */
	const char *argument; /* such as "N", or "NAME..." for several; NULL for a switch */
	const char *help;
};

struct pv_request;

/* Where the session has yet to go before a request can be answered. */
enum pv_journey {
	PV_JOURNEY_NONE,
	PV_JOURNEY_TO_END,
	PV_JOURNEY_ELSEWHERE /* how far that is will be known only on arrival */
};

struct pv_query {
	const char *name;
	const char *operand; /* "OBJECT", "TYPE" or NULL */
	const char *summary;
	const char *example;		 /* its arguments, with no TARGET */
	const struct pv_option *options; /* its own, up to one with no name; may be NULL */
	int required_options;		 /* how many of those, from the first, have to be given */
	/* Where its document has objects of its own moment, such as "address fields.address". */
	const char *results;
	bool gdb_only;
	bool moves;  /* leaves the target at another moment */
	bool sweeps; /* replays from the start, and has no use for snapshots on the way */
	/* Before any replay: says how long the answer will take, or refuses it. May be NULL. */
	struct pv_error *(*announce)(struct pv_session *session, const struct pv_request *request,
				     enum pv_journey journey);
	/* Adds its keys to `document`. */
	struct pv_error *(*answer)(struct pv_session *session, const struct pv_request *request,
				   json_t *document);
	void (*write_text)(const json_t *document, struct pv_text *out);
	/* The exit status of an answer, if that may be other than 0. */
	int (*status)(const json_t *document);
	/* Whether it is about the run up to the moment and not the heap, if it ever is. */
	bool (*spans_run)(const struct pv_request *request);
};

/* Ends with NULL. */
extern const struct pv_query *const pv_queries[];
/* By its name or an alias. NULL if there is none. */
const struct pv_query *pv_query_find(const char *name);
/* The error for a name that is no query. `others`, which may be NULL, are the front end's own. */
struct pv_error *pv_query_unknown(const char *name, const char *const *others);

/* An object that a line of the answer shows, and the number by which to refer back to it. */
struct pv_numbered {
	size_t line;
	uint64_t number;
	pv_addr address;
};

/* What to print on stdout and on stderr, and the exit status. */
struct pv_reply {
	struct pv_text out, err;
	int status;
	PV_VEC(struct pv_numbered) numbered; /* if the session has been lent results */
};

/* `argv` starts with the query's name. */
struct pv_error *pv_request_parse(enum pv_front_end front_end, int argc, const char *const *argv,
				  struct pv_request **request);
/* For reporting a request that could not be parsed. */
bool pv_arguments_want_json(int argc, const char *const *argv);
void pv_request_destroy(struct pv_request *request);
const struct pv_query *pv_request_query(const struct pv_request *request);
/* NULL in GDB, and with --help. */
const char *pv_request_target(const struct pv_request *request);
const char *pv_request_operand(const struct pv_request *request);
/* NULL if it was not given, and "" for a switch that was. */
const char *pv_request_option(const struct pv_request *request, const char *name);
/* For an option with several values, counting from 0. NULL past the last. */
const char *pv_request_nth_option(const struct pv_request *request, const char *name, size_t n);
/* The MOMENT that it gives or implies, or NULL for the default. */
const char *pv_request_moment(const struct pv_request *request);
/* Leaves `value` alone if the option was not given. */
struct pv_error *pv_request_number(const struct pv_request *request, const char *name,
				   uint64_t *value);
/* The same for "64M" and the like, and for "0.5". */
struct pv_error *pv_request_size(const struct pv_request *request, const char *name,
				 uint64_t *bytes);
struct pv_error *pv_request_seconds(const struct pv_request *request, const char *name,
				    uint64_t *ns);

/*
 * Answers at the session's present moment. A failure is a reply too. `reply` starts as {0}. With
 * --help the reply is the help, and `session` may be NULL.
 */
void pv_request_answer(const struct pv_request *request, struct pv_session *session,
		       struct pv_reply *reply);
/* The same at a MOMENT, or for NULL at the default one. Says whether it got there. */
bool pv_request_answer_at(const struct pv_request *request, struct pv_session *session,
			  const char *moment, struct pv_reply *reply);
/* The same at the request's moment. */
void pv_request_seek_and_answer(const struct pv_request *request, struct pv_session *session,
				struct pv_reply *reply);
/* Opens the request's TARGET, goes to its moment, answers, and lets the target go. */
void pv_request_run(const struct pv_request *request, struct pv_progress *progress,
		    struct pv_reply *reply);
/* The reply for a failure outside `pv_request_answer`. Frees the error. */
void pv_reply_failure(struct pv_reply *reply, struct pv_error *error, bool json);
/* A JSON reply of these keys, whose reference it takes, for an answer that is about no moment. */
void pv_reply_document(struct pv_reply *reply, json_t *keys);
/* The same for a moment that was not reached. `session` may be NULL. */
void pv_reply_seek_failure(struct pv_reply *reply, struct pv_session *session,
			   struct pv_error *error, bool json);
/* The reply that only names the session's moment. */
void pv_reply_moment(struct pv_reply *reply, struct pv_session *session);
bool pv_reply_is_json(const struct pv_reply *reply);
void pv_reply_deinit(struct pv_reply *reply);

void pv_query_help(const struct pv_query *query, enum pv_front_end front_end, struct pv_text *out);
/* A table of these, and of --help. */
void pv_options_help(const struct pv_option *options, struct pv_text *out);
/* A line for each query that the front end has. */
void pv_query_list(enum pv_front_end front_end, struct pv_text *out);

#endif
