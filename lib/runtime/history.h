/*
 * What a runtime knows about how objects come to be where they are, so that an analysis can make
 * sense of the stores that it sees on a timeline.
 */
#ifndef PV_RUNTIME_HISTORY_H
#define PV_RUNTIME_HISTORY_H

#include "runtime/runtime.h"

/*
 * A word of the allocator's that tells one occupant of an address from the next. It is given a
 * value outside low..high before the address is handed out, and no new one outside that range from
 * then until the occupant has gone. So after the last such store, the first store to the address is
 * the one that made the present occupant, whether or not that changed what the address held.
 *
 * An allocator that keeps no such word has gates instead: stops at which the runtime can tell
 * whether the occupant is there. After the last at which it is not, the first store that the
 * runtime takes for a making is the one.
 */
struct pv_fence {
	pv_addr word;
	uint64_t mask;	    /* the low bits that count */
	uint64_t low, high; /* the range may wrap around */
	/*
	 * The word comes into the range just before the address is handed out, and leaves it only
	 * some time after the occupant has gone. Then that store is the one to go back to.
	 */
	bool closes_first;
	/* The next collection ends the stay, though the word may say so only later. */
	bool until_next_collection;
	/* The entry of a routine that slides objects about unseen by the fence, or 0. */
	pv_addr compactor;
	/*
	 * Its moves cannot be foreseen. So `slid_from` is asked at the gate that ends it, and
	 * `gone_to` there stands in for `slides_to`. Then the entry may also be passed without a
	 * move.
	 */
	bool tells_afterwards;

	struct pv_probe_list gates; /* their meanings are the runtime's own */
	uint64_t header;	    /* the occupant's */
	bool is_doomed;		    /* it has been found dead, and has yet to be swept */
	uint64_t note;		    /* for the runtime */
};

/* What a gate shows. */
enum pv_tenancy {
	PV_TENANT_STAYS,  /* it is there, or this hit says nothing */
	PV_TENANT_ABSENT, /* it is not yet made, or has been found dead */
	PV_TENANT_SLID /* it is there as a compaction ends, which began at the fence's `compactor`
			*/
};

static inline bool pv_fence_holds(const struct pv_fence *fence, uint64_t value)
{
	return ((value - fence->low) & fence->mask) <= ((fence->high - fence->low) & fence->mask);
}

/* A store to one word, as seen going forward. */
struct pv_store {
	pv_addr address;
	uint64_t before, after;
};

/* The collector's copying of one object. `from` and `slot` are 0 until they have been seen. */
struct pv_copy {
	pv_addr to;
	uint64_t header;
	pv_addr from;
	pv_addr slot; /* the pointer through which the collector reached the object */
};

struct pv_history_ops {
	struct pv_error *(*fence)(struct pv_runtime *runtime, pv_addr address,
				  struct pv_fence *fence);
	/* At the compactor's entry: the object that it will leave at `to`, which may be there
	 * already. */
	struct pv_error *(*slid_from)(struct pv_runtime *runtime, pv_addr to, pv_addr *from);
	/*
	 * These four come only with gates. The first judges a hit, going either way; `stored` is
	 * what a data probe's word became.
	 */
	struct pv_error *(*at_gate)(struct pv_runtime *runtime, const struct pv_fence *fence,
				    pv_addr address, unsigned gate, uint64_t stored,
				    enum pv_tenancy *tenancy);
	/* Just after a store to the header's word. */
	bool (*is_making)(struct pv_runtime *runtime, const struct pv_fence *fence,
			  const struct pv_thread *thread, const struct pv_store *store);
	/* At the compactor's entry: where it will leave the object that is at `from`. */
	struct pv_error *(*slides_to)(struct pv_runtime *runtime, pv_addr from, pv_addr *to);
	/* Going forward, at a gate that shows it absent: where it has been copied to; else 0. */
	struct pv_error *(*gone_to)(struct pv_runtime *runtime, pv_addr address, pv_addr *to);

	/* At the first store to an object's header: whether the collector is making it. */
	struct pv_error *(*is_copy)(struct pv_runtime *runtime, pv_addr address, bool *is_copy);
	/* NULL if that is no header. */
	const char *(*type_of_header)(struct pv_runtime *runtime, uint64_t header);
	/*
	 * These two are NULL where blame need not pass through lazy objects. The first gives the
	 * code that a lazy object with this header will run, and 0 for any other.
	 */
	pv_addr (*lazy_code)(struct pv_runtime *runtime, uint64_t header);
	/* Whether an object with this header stands for a global's value, and is made by its code.
	 */
	bool (*is_for_global)(struct pv_runtime *runtime, uint64_t header);
	/* Whether an object made with one header can later have the other, without moving. */
	bool (*can_become)(struct pv_runtime *runtime, uint64_t first, uint64_t later);

	/* Learns from a store just after the copy's header. NULL if the collector only slides. */
	void (*observe)(struct pv_runtime *runtime, const struct pv_thread *thread,
			struct pv_copy *copy, const struct pv_store *store);
	/* Where an object has gone, if its header now says so; else 0. NULL with gates. */
	pv_addr (*forwarded)(struct pv_runtime *runtime, uint64_t header);
	/*
	 * If the thread is in a routine that copies the object that one of its arguments leads to:
	 * a probe for the entry of this very call, and the register that has the slot there. NULL
	 * with gates.
	 */
	bool (*copier)(struct pv_runtime *runtime, const struct pv_thread *thread,
		       struct pv_probe *entry, enum pv_reg *slot);
	pv_addr (*untag)(uint64_t pointer);
	/* Why the program may have a static object where it made a new one; NULL if it does not. */
	const char *(*explain_static)(struct pv_runtime *runtime, pv_addr address);
	/* Why the collector may drop such an object though the program holds it; NULL if it does
	 * not. */
	const char *(*explain_death)(struct pv_runtime *runtime, uint64_t header);
};

#endif
