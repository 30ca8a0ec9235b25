/* How far the runtime has come, and the places at which a run can be stopped to see it. */
#ifndef PV_RUNTIME_OCAML_STATE_H
#define PV_RUNTIME_OCAML_STATE_H

#include "runtime/ocaml/ocaml.h"

/* Fails, saying what to do, unless the heap can be walked. */
struct pv_error *pv_ocaml_require_heap(struct pv_ocaml *ocaml);
/* Fails unless every place at which a collection starts or ends has been found. */
struct pv_error *pv_ocaml_require_landmarks(struct pv_ocaml *ocaml);
/* How many collections of each kind have finished. Gives their sum. */
uint64_t pv_ocaml_count(struct pv_ocaml *ocaml, uint64_t counts[PV_OCAML_COLLECTIONS]);
/* That of the current thread. */
pv_addr pv_ocaml_pc(struct pv_ocaml *ocaml);

struct pv_error *pv_ocaml_phase(struct pv_runtime *runtime, enum pv_phase *phase);
struct pv_error *pv_ocaml_collections(struct pv_runtime *runtime, uint64_t *count);
struct pv_error *pv_ocaml_milestone(struct pv_runtime *runtime, enum pv_milestone milestone,
				    struct pv_probe_list *probes);
size_t pv_ocaml_limits(struct pv_runtime *runtime, int exit_status,
		       struct pv_limit limits[PV_MAX_LIMITS]);

#endif
