/*
 * Errors are returned objects, and NULL is success. A message names the cause and the next step,
 * in whole sentences. Whoever receives an error returns it or frees it.
 */
#ifndef PV_BASE_ERROR_H
#define PV_BASE_ERROR_H

#include "base/base.h"

/* The names are the JSON `error.code` values: add to them, never rename. */
#define PV_ERROR_CODES(X)                                                                          \
	X(PV_ERR_USAGE, "usage")                                                                   \
	X(PV_ERR_NO_MEMORY, "out-of-memory")                                                       \
	X(PV_ERR_SYSTEM, "system")                                                                 \
	X(PV_ERR_CANCELLED, "cancelled")                                                           \
	X(PV_ERR_FAULT, "unreadable-memory")                                                       \
	X(PV_ERR_NO_TARGET, "no-target")                                                           \
	X(PV_ERR_BAD_FILE, "bad-file")                                                             \
	X(PV_ERR_NO_RECORDING, "no-recording")                                                     \
	X(PV_ERR_DIVERGED, "diverged")                                                             \
	X(PV_ERR_NO_MOMENT, "no-such-moment")                                                      \
	X(PV_ERR_NO_RUNTIME, "no-runtime")                                                         \
	X(PV_ERR_UNSUPPORTED, "unsupported")                                                       \
	X(PV_ERR_HEAP_UNAVAILABLE, "heap-unavailable")                                             \
	X(PV_ERR_BAD_HEAP, "bad-heap")                                                             \
	X(PV_ERR_NOT_OBJECT, "not-an-object")                                                      \
	X(PV_ERR_UNKNOWN_TYPE, "unknown-type")                                                     \
	X(PV_ERR_UNKNOWN_FUNCTION, "unknown-function")                                             \
	X(PV_ERR_AMBIGUOUS, "ambiguous")                                                           \
	X(PV_ERR_CANNOT_TELL, "cannot-tell")                                                       \
	X(PV_ERR_DEBUGGER, "debugger")

enum pv_error_code {
#define PV_ERROR_ENUM(code, name) code,
	PV_ERROR_CODES(PV_ERROR_ENUM)
#undef PV_ERROR_ENUM
};

struct pv_error {
	enum pv_error_code code;
	char *message;
};

#define PV_MAKES_ERROR __attribute__((returns_nonnull, warn_unused_result))

PV_MAKES_ERROR PV_PRINTF(2, 3) struct pv_error *pv_error(enum pv_error_code code,
							 const char *format, ...);
/* "WHAT: strerror(errno)." */
PV_MAKES_ERROR PV_PRINTF(1, 2) struct pv_error *pv_error_errno(const char *format, ...);
PV_MAKES_ERROR struct pv_error *pv_error_no_memory(void);
void pv_error_free(struct pv_error *error);
const char *pv_error_code_name(enum pv_error_code code);

/* clang's analyzer heeds returns_nonnull only from version 15, and would see errors succeed. */
#ifdef __clang_analyzer__
static inline struct pv_error *pv_never_null(struct pv_error *error)
{
	if (!error)
		__builtin_unreachable();
	return error;
}
#define pv_error(...) pv_never_null(pv_error(__VA_ARGS__))
#define pv_error_errno(...) pv_never_null(pv_error_errno(__VA_ARGS__))
#define pv_error_no_memory() pv_never_null(pv_error_no_memory())
#endif

/* For a failure that the caller can do without: frees the error, and says if there was none. */
static inline bool pv_succeeded(struct pv_error *error)
{
	if (!error)
		return true;
	pv_error_free(error);
	return false;
}

/* Returns the call's error, if any. Only for code that has nothing to release. */
#define PV_TRY(call)                                                                               \
	do {                                                                                       \
		struct pv_error *pv_tried = (call);                                                \
		if (pv_tried)                                                                      \
			return pv_tried;                                                           \
	} while (0)

#endif
