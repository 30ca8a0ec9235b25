/* GHC's symbols: PACKAGE_MODULE_NAME_KIND, with each part in the Z-encoding. */
#ifndef PV_RUNTIME_GHC_MANGLING_H
#define PV_RUNTIME_GHC_MANGLING_H

#include "base/base.h"

#define PV_GHC_NAME_MAX 512

struct pv_ghc_name {
	char module[PV_GHC_NAME_MAX], name[PV_GHC_NAME_MAX];
	bool is_users;	  /* of the program itself, or of a package that cabal built in place */
	const char *kind; /* the suffix, such as "_con_info" */
};

bool pv_ghc_has_prefix(const char *text, const char *prefix);
bool pv_ghc_has_suffix(const char *text, const char *suffix);

/* False unless `symbol` names something in a Haskell module. */
bool pv_ghc_demangle(const char *symbol, struct pv_ghc_name *name);
/* The tail of `name` that the programmer wrote, or NULL if the compiler made all of it up. */
const char *pv_ghc_source_name(const char *name);
/* For any symbol of a module's, of whatever kind: whether that is in no package, or a local one. */
bool pv_ghc_is_users_symbol(const char *symbol);
/* `package` has no version. */
bool pv_ghc_is_of_package(const char *symbol, const char *package);

#endif
