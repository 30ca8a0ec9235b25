/* Turns what the user wrote as an OBJECT into the object. */
#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "analysis/census.h"
#include "session/address.h"
#include "session/internal.h"
#include "session/results.h"

#define DIGITS "0123456789"
#define OBJECTS "An object is an address (0x4200012340), a register ($rdi) or TYPE@N."

static bool parse_digits(const char *text, uint64_t *value)
{
	if (!*text || text[strspn(text, DIGITS)])
		return false;
	errno = 0;
	*value = strtoull(text, NULL, 10);
	return !errno;
}

uint64_t pv_parse_ordinal(const char *text)
{
	uint64_t value;
	return parse_digits(text, &value) ? value : 0;
}

static struct pv_error *read_register(struct pv_session *session, const char *text, uint64_t *value)
{
	enum pv_reg reg;
	struct pv_thread thread;
	if (!pv_reg_parse(text + 1, &reg))
		return pv_error(PV_ERR_USAGE, "%s is not a general register. " OBJECTS, text);
	PV_TRY(pv_target_thread(session->host.target, &thread));
	*value = thread.regs.r[reg];
	return NULL;
}

/* The value of the global or the constant that `roots` gives this name, or 0. */
static pv_addr find_variable(struct pv_session *session, const char *text)
{
	struct pv_heap *heap;
	struct pv_graph *graph;
	if (!pv_succeeded(pv_session_heap(session, &heap)) ||
	    !pv_succeeded(pv_heap_graph(heap, &graph)))
		return 0;
	struct pv_runtime *runtime = graph->runtime;
	pv_vec_each(start, &graph->starts) {
		struct pv_root root;
		uint64_t identity;
		const char *kind = runtime->ops->root_kind(runtime, start, &identity);
		if (strcmp(kind, "global") != 0 && strcmp(kind, "constant") != 0)
			continue;
		runtime->ops->name_root(runtime, start, NULL, &root);
		if (root.name && !strcmp(root.name, text))
			return start->target;
	}
	return 0;
}

/* The same, unless there is a type of that name. */
static pv_addr variable_or_zero(struct pv_session *session, struct pv_heap *heap, const char *text)
{
	struct pv_graph *graph;
	struct pv_instances instances;
	if (!session->runtime->has_named_variables || !pv_succeeded(pv_heap_graph(heap, &graph)))
		return 0;
	struct pv_error *error = pv_instances_init(&instances, graph, text);
	bool is_unknown = error && error->code == PV_ERR_UNKNOWN_TYPE;
	if (pv_succeeded(error))
		pv_instances_deinit(&instances);
	return is_unknown ? find_variable(session, text) : 0;
}

static struct pv_error *evaluate(struct pv_session *session, const char *text, uint64_t *value)
{
	const struct pv_host *host = &session->host;
	if (pv_parse_address(text, value))
		return NULL;
	if (pv_names_result(text) && (session->results || !host->evaluate))
		return pv_results_find(session->results, text, session->moment.collections, value);
	if (*text == '$' && !pv_reg_parse(text + 1, &(enum pv_reg){0}) &&
	    session->runtime->has_named_variables && (*value = find_variable(session, text)))
		return NULL;
	if (host->evaluate)
		return host->evaluate(host->context, text, value);
	if (*text == '$')
		return read_register(session, text, value);
	return pv_error(PV_ERR_USAGE, "\"%s\" is not an address. " OBJECTS, text);
}

static struct pv_error *find_instance(struct pv_session *session, struct pv_heap *heap,
				      const char *text, const char *at, struct pv_object *object)
{
	uint64_t n = pv_parse_ordinal(at + 1);
	int length = (int)(at - text);
	if (!n)
		return pv_error(PV_ERR_USAGE, "Instances count from 1: the first is %.*s@1.",
				length, text);
	char *type = strndup(text, (size_t)length);
	struct pv_error *error =
		type ? pv_heap_instance(heap, type, n, object) : pv_error_no_memory();
	free(type);
	struct pv_graph *graph;
	if (error && error->code == PV_ERR_NOT_OBJECT &&
	    pv_succeeded(pv_heap_graph(heap, &graph)) && graph->caveat)
		pv_session_partial(session, "%s", graph->caveat);
	return error;
}

/* Asking whether a text is a type may walk the whole heap, and some never are. */
static bool may_name_type(const char *text)
{
	uint64_t address;
	return *text && *text != '$' && *text != '&' && !isdigit((unsigned char)*text) &&
	       !pv_names_result(text) && !pv_parse_address(text, &address);
}

/* The @ of TYPE@N, or NULL. */
static const char *instance_mark(const char *text)
{
	uint64_t value;
	const char *at = strrchr(text, '@');
	return at && at > text && parse_digits(at + 1, &value) ? at : NULL;
}

struct pv_error *pv_session_is_type(struct pv_session *session, const char *text, bool *is_type)
{
	struct pv_heap *heap;
	PV_TRY(pv_session_heap(session, &heap));
	*is_type = may_name_type(text) && !instance_mark(text) &&
		   (session->host.evaluate ? pv_heap_knows_type(heap, text)
					   : !variable_or_zero(session, heap, text));
	return NULL;
}

struct pv_error *pv_session_pointer(struct pv_session *session, const char *text,
				    struct pv_object *object, uint64_t *pointer)
{
	struct pv_heap *heap;
	*object = (struct pv_object){0};
	PV_TRY(pv_session_heap(session, &heap));
	if (may_name_type(text)) {
		const char *at = instance_mark(text);
		if (at)
			return find_instance(session, heap, text, at, object);
		if (pv_heap_knows_type(heap, text))
			return pv_error(PV_ERR_AMBIGUOUS,
					"%s is a type, and this needs one object. Use %s@1 for the "
					"first, or list them with `provenance objects`.",
					text, text);
		*pointer = variable_or_zero(session, heap, text);
		if (*pointer)
			return NULL;
		/* This fails, saying why the heap is unreadable or which types are near. */
		if (!session->host.evaluate)
			return pv_heap_instance(heap, text, 1, object);
	}
	return evaluate(session, text, pointer);
}

struct pv_error *pv_session_object(struct pv_session *session, const char *text,
				   struct pv_object *object)
{
	struct pv_heap *heap;
	uint64_t pointer = 0;
	PV_TRY(pv_session_heap(session, &heap));
	PV_TRY(pv_session_pointer(session, text, object, &pointer));
	return object->address ? NULL : pv_heap_resolve(heap, pointer, object);
}
