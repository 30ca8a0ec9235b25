/* Gathers effects into events, and ends the recording, on time or early. */
#include "replay/record/recorder.h"

#include <elf.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "base/file.h"

/* Set by a fault. Left set, it would hide a breakpoint on the next instruction. */
#define RESUME_FLAG (1U << 16)

/* Takes the effect's bytes, which came from malloc. */
void pv_log_effect(struct pv_recorder *recorder, struct pv_effect effect)
{
	if (recorder->recording && pv_vec_push(&recorder->log.effects, effect))
		return;
	free((void *)effect.bytes);
	if (recorder->recording)
		pv_go_on_unless(recorder, pv_error_no_memory());
}

void pv_log_drop_effects(struct pv_recorder *recorder)
{
	pv_vec_each(effect, &recorder->log.effects)
		free((void *)effect->bytes);
	recorder->log.effects.count = 0;
}

/* NULL if there is no need to go on. */
static uint8_t *allocate(struct pv_recorder *recorder, size_t size)
{
	if (!recorder->recording || !size)
		return NULL;
	uint8_t *bytes = malloc(size);
	if (!bytes)
		pv_go_on_unless(recorder, pv_error_no_memory());
	return bytes;
}

void pv_log_memory(struct pv_recorder *recorder, pv_addr address, uint64_t size)
{
	uint8_t *bytes = allocate(recorder, size);
	size = bytes ? pv_read_at(recorder->space.memory, bytes, size, address) : 0;
	if (size)
		pv_log_effect(recorder, (struct pv_effect){PV_EFFECT_WRITE, .address = address,
							   size, .bytes = bytes});
	else
		free(bytes);
}

static struct pv_regs logged_regs(const struct pv_tracee *thread)
{
	struct pv_regs regs;
	pv_regs_from_kernel(&regs, &thread->regs);
	regs.r[PV_EFLAGS] &= ~(uint64_t)RESUME_FLAG;
	return regs;
}

void pv_log_regs(struct pv_recorder *recorder, const struct pv_tracee *thread)
{
	pv_log_effect(recorder, (struct pv_effect){PV_EFFECT_REGS, .thread = thread->tid,
						   .regs = logged_regs(thread)});
}

void pv_log_xstate(struct pv_recorder *recorder, const struct pv_tracee *thread)
{
	struct iovec area = {allocate(recorder, PV_XSTATE_MAX_SIZE), PV_XSTATE_MAX_SIZE};
	if (!area.iov_base)
		return;
	if (ptrace(PTRACE_GETREGSET, thread->tid, (long)NT_X86_XSTATE, &area) == 0) {
		pv_log_effect(recorder,
			      (struct pv_effect){PV_EFFECT_XSTATE, .size = area.iov_len,
						 .bytes = area.iov_base, .thread = thread->tid});
		return;
	}
	if (errno != ESRCH)
		pv_go_on_unless(recorder, pv_error_errno("Cannot read the XSAVE registers"));
	free(area.iov_base);
}

void pv_log_event(struct pv_recorder *recorder, const struct pv_tracee *thread,
		  enum pv_event_kind kind, int signal)
{
	struct pv_log *log = &recorder->log;
	if (!recorder->recording)
		return;
	log->last_event_ns = pv_clock_ns();
	struct pv_event event = {.effects = log->effects.items,
				 .effect_count = log->effects.count,
				 .kind = kind,
				 .thread = thread->tid,
				 .signal = signal,
				 .was_spinning = thread->was_spinning,
				 .time_ns = log->last_event_ns - log->start_ns,
				 .regs = logged_regs(thread)};
	if (kind == PV_EVENT_SYSCALL)
		event.regs.r[PV_RAX] = thread->regs.orig_rax;
	pv_checks_take(recorder, thread, &event);
	if (recorder->recording)
		pv_go_on_unless(recorder, pv_writer_add_event(log->writer, &event));
	pv_log_drop_effects(recorder);
	if (log->flush_next)
		pv_log_flush(recorder);
}

void pv_log_flush(struct pv_recorder *recorder)
{
	recorder->log.flush_next = false;
	if (recorder->recording)
		pv_go_on_unless(recorder, pv_writer_flush(recorder->log.writer));
}

static uint64_t nanoseconds(struct timeval time)
{
	return time.tv_sec * 1000 * PV_MILLISECOND + time.tv_usec * 1000;
}

void pv_log_finish(struct pv_recorder *recorder)
{
	if (!recorder->recording)
		return;
	recorder->recording = false;
	pv_offspring_log(recorder);
	struct rusage usage;
	if (getrusage(RUSAGE_CHILDREN, &usage) == 0)
		pv_note_cpu_time(pv_writer_notes(recorder->log.writer), nanoseconds(usage.ru_utime),
				 nanoseconds(usage.ru_stime));
	int status = recorder->wait_status;
	struct pv_ending_note ending = {PV_ENDING_SIGNAL, .status = WTERMSIG(status)};
	if (WIFEXITED(status))
		ending = (struct pv_ending_note){PV_ENDING_EXIT, .status = WEXITSTATUS(status)};
	struct pv_error *error = pv_writer_finish(recorder->log.writer, &ending);
	if (error)
		pv_notice(recorder, "%s The end of the run is not recorded.", error->message);
	pv_error_free(error);
}

bool pv_go_on_unless(struct pv_recorder *recorder, struct pv_error *error)
{
	if (!error)
		return true;
	if (recorder->recording) {
		recorder->recording = false;
		struct pv_ending_note ending = {PV_ENDING_CUT_SHORT, 0, error->message};
		/* If this fails too, the log opens as one whose recorder was killed. */
		pv_error_free(pv_writer_finish(recorder->log.writer, &ending));
		pv_notice(recorder, "%s The recording ends here, and the program runs on.",
			  error->message);
		pv_vec_each(thread, &recorder->threads)
			pv_signals_send_again(*thread);
	}
	pv_error_free(error);
	return false;
}

void pv_cannot_record(struct pv_recorder *recorder, const char *format, ...)
{
	struct pv_text what = {0};
	va_list args;
	va_start(args, format);
	pv_text_vprintf(&what, format, args);
	va_end(args);
	pv_go_on_unless(recorder,
			what.failed
				? pv_error_no_memory()
				: pv_error(PV_ERR_UNSUPPORTED,
					   "The program %s, which cannot be recorded.", what.data));
	pv_text_deinit(&what);
}

void pv_notice(const struct pv_recorder *recorder, const char *format, ...)
{
	struct pv_text message = {0};
	va_list args;
	va_start(args, format);
	pv_text_vprintf(&message, format, args);
	va_end(args);
	if (!message.failed && recorder->options->notice)
		recorder->options->notice(message.data);
	pv_text_deinit(&message);
}
