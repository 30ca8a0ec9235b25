/*
 * Linked with --wrap=newCAF. The runtime's own linker binds newCAF to newRetainedCAF in code that
 * it loads, and this does the same on request, so a CAF lands on revertible_caf_list.
 */
#include <Rts.h>

StgInd *__real_newCAF(StgRegTable *registers, StgIndStatic *caf);

int retain_cafs;

StgInd *__wrap_newCAF(StgRegTable *registers, StgIndStatic *caf)
{
	return retain_cafs ? newRetainedCAF(registers, caf) : __real_newCAF(registers, caf);
}
