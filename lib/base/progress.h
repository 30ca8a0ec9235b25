/*
 * The library never prints or handles signals. Long work calls back instead, about ten times a
 * second, and the front end shows progress and says whether to go on.
 */
#ifndef PV_BASE_PROGRESS_H
#define PV_BASE_PROGRESS_H

#include "base/error.h"

struct pv_progress {
	/* `total` is 0 when unknown. Returns false to cancel. May be NULL. */
	bool (*report)(void *context, const char *activity, uint64_t done, uint64_t total);
	void *context;
	uint64_t next_report_ns;
	/* Shows a sentence at once, for work that will take long. May be NULL. */
	void (*notice)(void *context, const char *message);
};

/*
 * Reports if a report is due, and gives PV_ERR_CANCELLED if told to stop. It reads the clock, so
 * a tight loop calls it every few thousand turns. `progress` may be NULL.
 */
struct pv_error *pv_progress_tick(struct pv_progress *progress, const char *activity, uint64_t done,
				  uint64_t total);

PV_PRINTF(2, 3) void pv_progress_notice(struct pv_progress *progress, const char *format, ...);

/* The monotonic clock. */
uint64_t pv_now_ns(void);

#endif
