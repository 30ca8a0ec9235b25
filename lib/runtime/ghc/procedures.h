/* The program's compiled Haskell procedures, by the names that its symbols and its DWARF give. */
#ifndef PV_RUNTIME_GHC_PROCEDURES_H
#define PV_RUNTIME_GHC_PROCEDURES_H

#include "runtime/ghc/closure.h"

struct pv_ghc_procedure {
	const char *module;
	const char *name;  /* the compiler's ($whandle), or from DWARF the source's (handle.go) */
	const char *label; /* its symbol, or the one that it had in the assembler's input */
	pv_addr address;
	bool from_dwarf;
	bool is_own; /* in no package, or compiled with -g */
};

struct pv_ghc_procedures {
	PV_VEC(struct pv_ghc_procedure) list; /* one that has both kinds of name is here twice */
	struct pv_pool strings;
};

/* `procedures` starts as {0}. Running out of memory is left for `pv_ghc_leave`. */
void pv_ghc_procedures_init(struct pv_ghc *ghc, struct pv_ghc_procedures *procedures);
void pv_ghc_procedures_deinit(struct pv_ghc_procedures *procedures);

/* Where a procedure that is nothing but a jump leads, or 0. */
pv_addr pv_ghc_jump_target(struct pv_ghc *ghc, pv_addr procedure);
/*
 * The instruction after a procedure's opening stack and heap checks. When one fails the procedure
 * is entered again later, but each call comes here once.
 */
pv_addr pv_ghc_past_checks(struct pv_ghc *ghc, pv_addr procedure);

struct pv_ghc_opening {
	const struct pv_ghc_info *function;
	bool has_check;
};

/* Whether `pc` is in a function that has done nothing yet but its checks. */
bool pv_ghc_opening(struct pv_ghc *ghc, pv_addr pc, struct pv_ghc_opening *opening);

#endif
