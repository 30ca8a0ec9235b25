/*
 * Ground truth for Origins.hs, from inside the runtime: after each collection, prints its number
 * and where each chosen object now is. Weak pointers find them without keeping them alive.
 */
#include <Rts.h>
#include <stdio.h>
#include <sys/random.h>

#define MOST_CHOSEN 8

extern RtsConfig rtsConfig;

static StgStablePtr chosen[MOST_CHOSEN];
static unsigned collections;

static void report(int index)
{
	/* A stable pointer to the box `Weak w`. */
	const StgClosure *box = UNTAG_CLOSURE((StgClosure *)deRefStablePtr(chosen[index]));
	const StgWeak *weak = (const StgWeak *)box->payload[0];
	if (weak->header.info == &stg_WEAK_info)
		printf("at %d %u %p\n", index, collections, (void *)UNTAG_CLOSURE(weak->key));
	else
		printf("dead %d %u\n", index, collections);
	fflush(stdout);
}

static void after_collection(const struct GCDetails_ *details)
{
	(void)details;
	collections++;
	for (int index = 0; index < MOST_CHOSEN; index++)
		if (chosen[index])
			report(index);
}

void start_counting(void)
{
	rtsConfig.gcDoneHook = after_collection;
}

void choose(HsInt index, StgStablePtr weak)
{
	chosen[index] = weak;
	report((int)index);
}

HsInt toss(void)
{
	unsigned char byte = 0;
	return getrandom(&byte, 1, 0) == 1 ? byte : 0;
}
