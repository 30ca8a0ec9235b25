#include "base/progress.h"

#include <time.h>

#include "base/text.h"

#define REPORT_INTERVAL_NS 50000000

uint64_t pv_now_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

struct pv_error *pv_progress_tick(struct pv_progress *progress, const char *activity, uint64_t done,
				  uint64_t total)
{
	if (!progress || !progress->report || pv_now_ns() < progress->next_report_ns)
		return NULL;
	bool go_on = progress->report(progress->context, activity, done, total);
	progress->next_report_ns = pv_now_ns() + REPORT_INTERVAL_NS;
	return go_on ? NULL : pv_error(PV_ERR_CANCELLED, "Cancelled.");
}

void pv_progress_notice(struct pv_progress *progress, const char *format, ...)
{
	struct pv_text message = {0};
	va_list args;
	va_start(args, format);
	pv_text_vprintf(&message, format, args);
	va_end(args);
	if (progress && progress->notice && message.data)
		progress->notice(progress->context, message.data);
	pv_text_deinit(&message);
}
