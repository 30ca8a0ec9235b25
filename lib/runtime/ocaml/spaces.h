/* The parts of the heap: each domain's minor heap, and the major heap, which differs by version. */
#ifndef PV_RUNTIME_OCAML_SPACES_H
#define PV_RUNTIME_OCAML_SPACES_H

#include "runtime/ocaml/ocaml.h"
#include "runtime/usage.h"

enum pv_ocaml_space {
	PV_OCAML_NOWHERE, /* a number, or a pointer that the collector ignores */
	PV_OCAML_STATIC,
	PV_OCAML_YOUNG,
	PV_OCAML_OLD
};

enum pv_ocaml_finding {
	PV_OCAML_OUTSIDE,
	PV_OCAML_UNUSED,
	PV_OCAML_UNCLEAR, /* the headers there do not add up */
	PV_OCAML_FOUND
};

/* In words, as Gc.stat has them. */
struct pv_ocaml_occupancy {
	uint64_t heap, top_heap, used;
	uint64_t live, live_blocks, free, fragments; /* only from `survey` */
};

/* Blocks that a compaction moves by the same distance. */
struct pv_ocaml_slide {
	pv_addr from, to;
	uint64_t size;
};
typedef PV_VEC(struct pv_ocaml_slide) pv_ocaml_slide_vec;

struct pv_ocaml_major {
	enum pv_ocaml_finding (*locate)(struct pv_ocaml *ocaml, pv_addr pointer, pv_addr *block);
	/* By the runtime's counters alone. */
	void (*measure)(struct pv_ocaml *ocaml, struct pv_ocaml_occupancy *occupancy);
	/* Also appends the regions, if `usage` is not NULL. */
	void (*survey)(struct pv_ocaml *ocaml, struct pv_ocaml_occupancy *occupancy,
		       struct pv_usage *usage);
	/* Whether marking has found it dead, so that only the sweep is left. */
	bool (*is_doomed)(struct pv_ocaml *ocaml, pv_addr block, uint64_t header);
	/* At the compactor's entry: appends its moves, or with a `state` just that domain's. */
	void (*plan)(struct pv_ocaml *ocaml, pv_addr state, pv_ocaml_slide_vec *slides);
};
extern const struct pv_ocaml_major pv_ocaml_chunks, pv_ocaml_pools;

/* These fill in `now`. The second includes the first. */
void pv_ocaml_find_domains(struct pv_ocaml *ocaml);
void pv_ocaml_find_spaces(struct pv_ocaml *ocaml);
/* Appends OCaml 4's chunks, in the runtime's order. */
void pv_ocaml_list_chunks(struct pv_ocaml *ocaml, pv_ocaml_range_vec *chunks);

enum pv_ocaml_space pv_ocaml_other_space(struct pv_ocaml *ocaml, uint64_t value);

/* Needs the spaces. */
static inline enum pv_ocaml_space pv_ocaml_space(struct pv_ocaml *ocaml, uint64_t value)
{
	if (value % OCAML_WORD)
		return PV_OCAML_NOWHERE;
	if (pv_ocaml_in(ocaml->now.recent, value))
		return PV_OCAML_OLD;
	return pv_ocaml_in(ocaml->now.young, value) ? PV_OCAML_YOUNG
						    : pv_ocaml_other_space(ocaml, value);
}

/* The domain whose minor heap has this address, or NULL. */
const struct pv_ocaml_domain *pv_ocaml_young_owner(struct pv_ocaml *ocaml, pv_addr address);
/* The lowest header that the domain has written since its minor heap was emptied. */
pv_addr pv_ocaml_youngest(struct pv_ocaml *ocaml, const struct pv_ocaml_domain *domain);
/* Among blocks that lie end to end. One with no header is taken for a word of filling. */
enum pv_ocaml_finding pv_ocaml_block_among(struct pv_ocaml *ocaml, struct pv_ocaml_range blocks,
					   pv_addr pointer, pv_addr *block);
/* The heap block that a pointer leads into. */
enum pv_ocaml_finding pv_ocaml_find_block(struct pv_ocaml *ocaml, pv_addr pointer, pv_addr *block);
/* For a word that may be stale or raw: the heap block that it is the value of, or 0. */
pv_addr pv_ocaml_likely_block(struct pv_ocaml *ocaml, uint64_t word);

struct pv_error *pv_ocaml_locate(struct pv_runtime *runtime, pv_addr pointer,
				 struct pv_object *object);

#endif
