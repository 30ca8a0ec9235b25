#include "runtime/ruby/ruby.h"

#include "runtime/ruby/state.h"
#include "runtime/ruby/threads.h"

#define LONGEST_NAME 128

void pv_ruby_forget(struct pv_ruby *ruby)
{
	struct pv_ruby_now *now = &ruby->now;
	pv_memory_clear(&ruby->memory);
	if (ruby->emulator)
		pv_emulator_forget(ruby->emulator);
	pv_vec_deinit(&now->pages);
	pv_vec_deinit(&now->threads);
	pv_vec_deinit(&now->roots);
	pv_map_deinit(&now->variables, NULL);
	pv_map_deinit(&now->named, NULL);
	pv_map_deinit(&now->stacked, NULL);
	pv_map_deinit(&now->page_index, NULL);
	pv_map_deinit(&now->markings, free);
	pv_map_deinit(&now->ivar_names, NULL);
	*now = (struct pv_ruby_now){0};
	ruby->epoch = ruby->runtime.target->epoch;
}

void pv_ruby_forget_window(struct pv_ruby *ruby)
{
	pv_map_deinit(&ruby->window.classes, free);
	pv_map_deinit(&ruby->window.places, free);
	ruby->window = (struct pv_ruby_window){0};
}

const char *pv_ruby_format(struct pv_ruby *ruby, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	const char *string = pv_pool_vprintf(&ruby->strings, format, args);
	va_end(args);
	return pv_ruby_allocated(ruby, string != NULL) ? string : "?";
}

const char *pv_ruby_c_string(struct pv_ruby *ruby, pv_addr address)
{
	char text[LONGEST_NAME];
	size_t length = pv_memory_read(&ruby->memory, address, text, sizeof(text));
	return pv_ruby_format(ruby, "%.*s", (int)length, text);
}

bool pv_ruby_run(struct pv_ruby *ruby, struct pv_errand errand, uint64_t *result)
{
	pv_addr flags = pv_ruby_space(ruby) + ruby->layout->space.flags;
	pv_addr word = flags - flags % RUBY_WORD;
	uint64_t collecting = (uint64_t)RUBY_IS_COLLECTING << flags % RUBY_WORD * 8;
	pv_ruby_find_host(ruby);
	errand.fs_base = ruby->now.host.regs.r[PV_FS_BASE];
	if (pv_ruby_word(ruby, word) & collecting) {
		errand.pokes[0].address = word;
		errand.pokes[0].value = pv_ruby_word(ruby, word) & ~collecting;
	}
	/* It scans its own stack for roots, from where it stands up to here. */
	if (errand.function == ruby->at.roots && ruby->now.host_ec) {
		errand.pokes[1].address = ruby->now.host_ec + RUBY_EC_MACHINE_STACK;
		errand.pokes[1].value = PV_EMULATOR_STACK_TOP;
	}
	return pv_emulate(ruby->emulator, &errand, result);
}

uint64_t pv_ruby_ask(struct pv_ruby *ruby, pv_addr function, uint64_t argument)
{
	uint64_t result;
	return pv_ruby_run(ruby, (struct pv_errand){.function = function, {argument}}, &result)
		       ? result
		       : 0;
}
