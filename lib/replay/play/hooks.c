#include "replay/play/hooks.h"

#include <string.h>

#include "symbols/sorted.h"

#define CALL 0xe8
#define CALL_LENGTH 5
#define PLT_ENTRY 16

struct choice {
	struct pv_hooks *hooks;
	struct pv_target *target;
	const struct pv_call_counter *counter;
	PV_VEC(struct pv_symbol) functions; /* all that have been mapped */
	bool failed;
};

static int by_address(const void *left, const void *right)
{
	return PV_COMPARE(*(const pv_addr *)left, *(const pv_addr *)right);
}

static int in_running_order(const void *left, const void *right)
{
	const struct pv_hook *a = left, *b = right;
	return a->address == b->address ? (int)a->kind - (int)b->kind : by_address(left, right);
}

static size_t counted_index(const struct pv_call_counter *counter, pv_addr address)
{
	const struct pv_counted *found = bsearch(
		&address, counter->functions, counter->function_count, sizeof(*found), by_address);
	return found ? (size_t)(found - counter->functions) : PV_NOT_COUNTED;
}

static bool is_go_between(const struct pv_hooks *hooks, pv_addr address)
{
	return hooks->go_betweens.count &&
	       bsearch(&address, hooks->go_betweens.items, hooks->go_betweens.count,
		       sizeof(address), by_address);
}

static struct pv_code_map *map_at(const struct pv_hooks *hooks, pv_addr address)
{
	pv_vec_each(map, &hooks->maps)
		if (pv_code_has(map, address))
			return map;
	return NULL;
}

static struct pv_error *add_map(struct choice *choice, const struct pv_image *image)
{
	struct pv_hooks *hooks = choice->hooks;
	pv_vec_each(map, &hooks->maps)
		if (map->image == image)
			return NULL;
	if (!image)
		return NULL;
	if (!pv_vec_push(&hooks->maps, (struct pv_code_map){0}))
		return pv_error_no_memory();
	return pv_code_map_init(&hooks->maps.items[hooks->maps.count - 1], choice->counter->symbols,
				image);
}

/* Compilers that put data among their instructions write no .eh_frame for them. */
static bool map_function(void *context, const struct pv_symbol *symbol)
{
	struct choice *choice = context;
	const struct pv_call_counter *counter = choice->counter;
	struct pv_code_map *map = map_at(choice->hooks, symbol->address);
	struct pv_symbol frame;
	unsigned seen = PV_CODE_START | PV_CODE_TARGET;
	if (!map || !symbol->is_function || !symbol->size ||
	    (pv_code_marks(map, symbol->address) & seen) == seen ||
	    !pv_symbols_function(counter->symbols, symbol->address, &frame) ||
	    !pv_code_map_function(map, symbol))
		return true;
	choice->failed = !pv_vec_push(&choice->functions, *symbol) ||
			 (symbol->name && counter->is_go_between(counter->context, symbol) &&
			  !pv_vec_push(&choice->hooks->go_betweens, symbol->address));
	return !choice->failed;
}

/* Functions that have lost their symbols lie between those that have not. */
static void map_nameless(struct choice *choice)
{
	for (size_t i = 0; !choice->failed && i < choice->functions.count; i++) {
		const struct pv_symbol *before = &choice->functions.items[i];
		const struct pv_code_map *map = map_at(choice->hooks, before->address);
		pv_addr at = before->address + before->size;
		struct pv_symbol next;
		while (pv_code_marks(map, at) & PV_CODE_PADDING)
			at++;
		if (!(pv_code_marks(map, at) & PV_CODE_START) &&
		    pv_symbols_function(choice->counter->symbols, at, &next) && next.address == at)
			map_function(choice, &next);
	}
}

/* Where a stub of the PLT now leads. Any other address is given back. */
static pv_addr beyond_plt(const struct pv_hooks *hooks, struct pv_target *target, pv_addr address)
{
	uint8_t bytes[PLT_ENTRY];
	struct pv_step step;
	pv_addr bound;
	if (map_at(hooks, address) ||
	    !pv_succeeded(pv_target_read(target, address, bytes, sizeof(bytes))) ||
	    !pv_step_decode(address, bytes, sizeof(bytes), &step) ||
	    (step.builds_frame && !pv_step_decode(address + step.length, bytes + step.length,
						  sizeof(bytes) - step.length, &step)) ||
	    step.flow != PV_FLOW_JUMP || !step.operand ||
	    !pv_succeeded(pv_target_word(target, step.operand, &bound)))
		return address;
	return bound;
}

/* What is known of a function, part of the way through it. */
struct walk {
	const struct pv_symbol *function;
	size_t counted;
	pv_addr body; /* a call of itself that is made a jump keeps the frame, and so comes here */
	pv_addr growth; /* the code at its end that makes room on the stack; else the end */
	pv_addr retry;	/* the jump by which that code goes back to just past the check; else 0 */
	bool is_go_between;
	bool is_first_call; /* nothing else can have run since the entry */
	struct pv_step earlier[2];
};

/* The jump that ends the straight run from one address, if it leads to the other. Else 0. */
static pv_addr jump_back(const struct pv_code_map *map, pv_addr from, pv_addr to)
{
	struct pv_step step;
	for (pv_addr at = from; pv_code_step(map, at, &step); at += step.length)
		if (step.flow != PV_FLOW_ON && step.flow != PV_FLOW_CALL)
			return step.flow == PV_FLOW_JUMP && step.target == to ? at : 0;
	return 0;
}

static void read_prologue(const struct pv_code_map *map, struct walk *walk)
{
	struct pv_step step, test, branch;
	walk->body = walk->function->address;
	walk->growth = walk->function->address + walk->function->size;
	while (pv_code_step(map, walk->body, &step)) {
		if (step.checks_stack && pv_code_step(map, walk->body + step.length, &test) &&
		    pv_code_step(map, test.address + test.length, &branch) &&
		    branch.flow == PV_FLOW_BRANCH) {
			step = branch;
			walk->growth = branch.target;
			walk->retry = jump_back(map, branch.target, branch.address + branch.length);
		} else if (!step.builds_frame) {
			break;
		}
		walk->body = step.address + step.length;
	}
}

/* Whether the function might come back to an instruction once it has run it. */
static bool may_repeat(const struct pv_code_map *map, const struct walk *walk, pv_addr address)
{
	struct pv_step step;
	for (pv_addr at = address; at < walk->growth && pv_code_step(map, at, &step);
	     at += step.length)
		if (step.flow != PV_FLOW_CALL && step.target >= walk->function->address &&
		    step.target <= address)
			return true;
	return false;
}

static void add_hook(struct choice *choice, struct pv_hook hook)
{
	choice->failed |= !pv_vec_push(&choice->hooks->all, hook);
}

static void consider(struct choice *choice, const struct walk *walk, const struct pv_step *step)
{
	struct pv_hook hook = {.address = step->address,
			       .kind = walk->is_go_between ? PV_HOOK_PASSING_JUMP : PV_HOOK_JUMP,
			       .function = PV_NOT_COUNTED,
			       .step = *step};
	if (step->flow == PV_FLOW_CALL) {
		hook.kind = PV_HOOK_PASSING_CALL;
		if (walk->is_first_call && !step->target &&
		    !may_repeat(map_at(choice->hooks, step->address), walk, step->address))
			add_hook(choice, hook);
	} else if (walk->is_go_between && step->address >= walk->growth) {
		/* The stack has moved and other threads may have run, so this is a new entry. */
		add_hook(choice, (struct pv_hook){.address = step->address,
						  .kind = PV_HOOK_GO_BETWEEN,
						  .function = PV_NOT_COUNTED});
	} else if (!step->target) {
		if (!walk->earlier[0].adds_registers || !walk->earlier[1].loads_offset)
			add_hook(choice, hook);
	} else if (step->target == walk->body && walk->body != walk->function->address) {
		hook.kind = PV_HOOK_COUNT;
		hook.function = walk->counted;
		hook.is_loop = true;
		/* With no frame to build, the body starts just past the check of the stack. */
		if (walk->counted != PV_NOT_COUNTED && step->address != walk->retry)
			add_hook(choice, hook);
	} else {
		hook.step.target = beyond_plt(choice->hooks, choice->target, step->target);
		hook.is_loop = step->target == walk->function->address;
		if (counted_index(choice->counter, hook.step.target) != PV_NOT_COUNTED ||
		    is_go_between(choice->hooks, hook.step.target))
			add_hook(choice, hook);
	}
}

static void hook_transfers(struct choice *choice, const struct pv_symbol *function)
{
	const struct pv_code_map *map = map_at(choice->hooks, function->address);
	struct walk walk = {.function = function,
			    .counted = counted_index(choice->counter, function->address),
			    .is_go_between = is_go_between(choice->hooks, function->address)};
	struct pv_step step;
	read_prologue(map, &walk);
	walk.is_first_call = walk.is_go_between;
	if (walk.is_go_between)
		add_hook(choice, (struct pv_hook){.address = function->address,
						  .kind = PV_HOOK_GO_BETWEEN,
						  .function = walk.counted});
	for (pv_addr at = function->address;
	     at - function->address < function->size && pv_code_step(map, at, &step);
	     at += step.length) {
		if (step.flow != PV_FLOW_ON && step.flow != PV_FLOW_END)
			consider(choice, &walk, &step);
		walk.is_first_call &= step.flow != PV_FLOW_CALL;
		walk.earlier[1] = walk.earlier[0];
		walk.earlier[0] = step;
	}
}

static void hook_entries(struct choice *choice)
{
	for (size_t i = 0; i < choice->counter->function_count; i++) {
		const struct pv_counted *counted = &choice->counter->functions[i];
		struct pv_code_map *map = map_at(choice->hooks, counted->address);
		if (map && !(pv_code_marks(map, counted->address) & PV_CODE_START))
			pv_code_map_stretch(map, counted->address);
		if (map)
			pv_code_mark(map, counted->address, PV_CODE_TARGET);
		if (!is_go_between(choice->hooks, counted->address))
			add_hook(choice,
				 (struct pv_hook){.address = counted->address,
						  .kind = counted->hides_caller ? PV_HOOK_COUNT
										: PV_HOOK_ENTRY,
						  .function = i});
	}
}

struct pv_error *pv_hooks_choose(struct pv_hooks *hooks, struct pv_target *target,
				 const struct pv_call_counter *counter)
{
	struct choice choice = {.hooks = hooks, .target = target, .counter = counter};
	bool wants_callers = false;
	PV_TRY(add_map(&choice, pv_symbols_image(counter->symbols, 0)));
	for (size_t i = 0; i < counter->function_count; i++) {
		const struct pv_image *image;
		pv_symbols_segment(counter->symbols, counter->functions[i].address, &image);
		PV_TRY(add_map(&choice, image));
		wants_callers |= !counter->functions[i].hides_caller;
	}
	if (wants_callers)
		pv_symbols_each(counter->symbols, map_function, &choice);
	map_nameless(&choice);
	pv_vec_sort(&hooks->go_betweens, by_address);
	pv_vec_each(function, &choice.functions)
		hook_transfers(&choice, function);
	pv_vec_deinit(&choice.functions);
	hook_entries(&choice);
	pv_vec_sort(&hooks->all, in_running_order);
	return choice.failed ? pv_error_no_memory() : NULL;
}

void pv_hooks_deinit(struct pv_hooks *hooks)
{
	pv_vec_each(map, &hooks->maps)
		pv_code_map_deinit(map);
	pv_vec_deinit(&hooks->maps);
	pv_vec_deinit(&hooks->all);
	pv_vec_deinit(&hooks->go_betweens);
}

size_t pv_hooks_from(const struct pv_hooks *hooks, pv_addr address)
{
	return pv_vec_count_up_to(&hooks->all, address - 1);
}

bool pv_hooks_explain(const struct pv_hooks *hooks, struct pv_target *target,
		      struct pv_symbols *symbols, pv_addr return_address, pv_addr function)
{
	uint8_t bytes[CALL_LENGTH];
	int32_t distance;
	struct pv_symbol callee;
	if (!pv_succeeded(pv_target_read(target, return_address - CALL_LENGTH, bytes, CALL_LENGTH)))
		return false;
	memcpy(&distance, bytes + 1, sizeof(distance));
	if (bytes[0] != CALL)
		return true;
	/* The bytes may instead be the end of something else, and an indirect call. */
	pv_addr called = beyond_plt(hooks, target, return_address + distance);
	return called == function || is_go_between(hooks, called) ||
	       !pv_symbols_function(symbols, called, &callee) || callee.address != called;
}
