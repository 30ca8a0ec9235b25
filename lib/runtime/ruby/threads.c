#include "runtime/ruby/threads.h"

#include <string.h>

#include "runtime/ruby/marking.h"
#include "runtime/ruby/names.h"
#include "runtime/ruby/state.h"

#define MOST_THREADS 1000000
#define LARGEST_STACK ((uint64_t)1 << 32)
/* The main thread notes where its stack starts only after some frames of C. */
#define FIRST_FRAMES 4096
#define MOST_HANDLER_FRAMES 32
#define SAVED_REGISTERS 40 /* in a ucontext_t */

pv_addr pv_ruby_ractor(struct pv_ruby *ruby)
{
	pv_addr vm = pv_ruby_vm(ruby);
	return vm ? pv_ruby_word(ruby, vm + RUBY_VM_MAIN_RACTOR) : 0;
}

static void find_threads(struct pv_ruby *ruby)
{
	struct pv_ruby_now *now = &ruby->now;
	pv_addr head = pv_ruby_ractor(ruby) + ruby->layout->ractor.threads;
	if (now->knows_threads)
		return;
	now->knows_threads = true;
	for (pv_addr at = pv_ruby_word(ruby, head);
	     at && at != head && now->threads.count < MOST_THREADS; at = pv_ruby_word(ruby, at)) {
		struct pv_ruby_thread thread = {at,
						pv_ruby_word(ruby, at + ruby->layout->thread_ec),
						(unsigned)now->threads.count + 1};
		if (pv_ruby_word(ruby, thread.ec + RUBY_EC_THREAD) != at ||
		    !pv_ruby_allocated(ruby, pv_vec_push(&now->threads, thread)))
			break;
	}
}

static bool is_on_stack(struct pv_ruby *ruby, pv_addr ec, const struct pv_thread *thread)
{
	pv_addr start = pv_ruby_word(ruby, ec + RUBY_EC_MACHINE_STACK);
	return start && start + FIRST_FRAMES - thread->regs.r[PV_RSP] <=
				pv_ruby_word(ruby, ec + RUBY_EC_MACHINE_STACK_SIZE) + FIRST_FRAMES;
}

static pv_addr running_context(struct pv_ruby *ruby)
{
	return pv_ruby_word(ruby, pv_ruby_ractor(ruby) + ruby->layout->ractor.running);
}

/* Stacks may adjoin, so the nearest start wins. */
pv_addr pv_ruby_context_of(struct pv_ruby *ruby, const struct pv_thread *thread)
{
	uint64_t least = UINT64_MAX;
	pv_addr found = 0;
	find_threads(ruby);
	pv_vec_each(each, &ruby->now.threads) {
		uint64_t depth = pv_ruby_word(ruby, each->ec + RUBY_EC_MACHINE_STACK) -
				 thread->regs.r[PV_RSP];
		if (is_on_stack(ruby, each->ec, thread) && (!found || depth < least)) {
			found = each->ec;
			least = depth;
		}
	}
	return found;
}

/*
 * Ruby handles a crash on a stack of its own. Unwinding stops at the kernel's frame, which has the
 * registers of the code that crashed.
 */
static void leave_handler(struct pv_ruby *ruby, struct pv_thread *thread)
{
	static const enum pv_reg saved[] = {PV_R8,  PV_R9,  PV_R10, PV_R11, PV_R12, PV_R13,
					    PV_R14, PV_R15, PV_RDI, PV_RSI, PV_RBP, PV_RBX,
					    PV_RDX, PV_RAX, PV_RCX, PV_RSP, PV_RIP};
	for (unsigned i = 0; i < MOST_HANDLER_FRAMES && pv_ruby_unwind(ruby, &thread->regs, !i);)
		i++;
	pv_addr registers = thread->regs.r[PV_RSP] + SAVED_REGISTERS;
	for (size_t i = 0; i < PV_COUNT(saved); i++)
		thread->regs.r[saved[i]] = pv_ruby_word(ruby, registers + RUBY_AT(i));
}

/* The thread that holds the interpreter's lock, or else any that has run Ruby code. */
void pv_ruby_find_host(struct pv_ruby *ruby)
{
	struct pv_target *target = ruby->runtime.target;
	struct pv_ruby_now *now = &ruby->now;
	const struct pv_thread *threads;
	size_t count;
	if (now->knows_host)
		return;
	now->knows_host = true;
	struct pv_error *error = target->ops->threads(target, &threads, &count);
	if (error)
		pv_memory_fail(&ruby->memory, error);
	if (error || !count)
		return;
	pv_addr running = running_context(ruby);
	now->host = threads[0];
	for (size_t i = 0; i < count && (!now->host_ec || now->host_ec != running); i++) {
		pv_addr ec = pv_ruby_context_of(ruby, &threads[i]);
		if (ec && (!now->host_ec || ec == running)) {
			now->host = threads[i];
			now->host_ec = ec;
		}
	}
	struct pv_thread interrupted = threads[0];
	if (now->host_ec == running || !now->threads.count)
		return;
	leave_handler(ruby, &interrupted);
	if (pv_ruby_context_of(ruby, &interrupted) == running) {
		now->host = interrupted;
		now->host_ec = running;
	}
}

/* Every context lies within its fiber's structure, at one offset. */
pv_addr pv_ruby_fiber_context(struct pv_ruby *ruby, pv_addr object)
{
	const char *name = pv_ruby_data_name(ruby, object);
	pv_addr fiber = name && !strcmp(name, "fiber") ? pv_ruby_data_of(ruby, object) : 0;
	pv_addr known = running_context(ruby);
	pv_addr ec = fiber + known - pv_ruby_word(ruby, known + RUBY_EC_FIBER);
	return fiber && pv_ruby_word(ruby, ec + RUBY_EC_FIBER) == fiber ? ec : 0;
}

const char *pv_ruby_thread_name(struct pv_ruby *ruby, const struct pv_ruby_thread *thread)
{
	const char *name =
		pv_ruby_text(ruby, pv_ruby_word(ruby, thread->address + ruby->layout->thread_name));
	if (thread->address == pv_ruby_word(ruby, pv_ruby_vm(ruby) + RUBY_VM_MAIN_THREAD))
		return "main thread";
	return name && !ruby->runtime.hides_values
		       ? pv_ruby_format(ruby, "thread %u (%s)", thread->number, name)
		       : pv_ruby_format(ruby, "thread %u", thread->number);
}

void pv_ruby_frames(struct pv_ruby *ruby, pv_addr ec, pv_addr *first, pv_addr *end)
{
	pv_addr stack = pv_ruby_word(ruby, ec + RUBY_EC_STACK);
	uint64_t words = pv_ruby_word(ruby, ec + RUBY_EC_STACK_SIZE);
	*first = pv_ruby_word(ruby, ec + RUBY_EC_FRAME);
	*end = stack + RUBY_AT(words);
	if (!stack || words > LARGEST_STACK / RUBY_WORD || *first < stack || *first > *end ||
	    (*end - *first) % ruby->layout->frame_size)
		*first = *end = 0;
	else if (*first < *end)
		*end -= ruby->layout->frame_size;
}

static bool read_word(void *ruby, pv_addr address, uint64_t *word)
{
	*word = pv_ruby_word(ruby, address);
	return pv_memory_at(&((struct pv_ruby *)ruby)->memory, address);
}

bool pv_ruby_unwind(struct pv_ruby *ruby, struct pv_regs *regs, bool is_innermost)
{
	return pv_symbols_unwind(ruby->runtime.symbols, regs, is_innermost, read_word, ruby);
}
