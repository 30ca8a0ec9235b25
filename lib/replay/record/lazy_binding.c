/*
 * To bind a symbol lazily, glibc's dynamic linker runs XSAVE onto the stack. What that writes for
 * registers in their initial state depends on when the kernel last switched tasks, and would stay
 * behind in later frames' padding. So we patch the linker, in memory, to wipe the area after use.
 */
#include "replay/record/recorder.h"

#include <string.h>

/* The end of _dl_runtime_resolve_xsave and _xsavec. rbx points just above the area. */
static const char restore[] = "\x0f\xae\x6c\x24\x40" /* xrstor 0x40(%rsp) */
			      "\x4c\x8b\x4c\x24\x30" /* mov 0x30(%rsp), %r9 */
			      "\x4c\x8b\x44\x24\x28" /* mov 0x28(%rsp), %r8 */
			      "\x48\x8b\x7c\x24\x20" /* mov 0x20(%rsp), %rdi */
			      "\x48\x8b\x74\x24\x18" /* mov 0x18(%rsp), %rsi */
			      "\x48\x8b\x54\x24\x10" /* mov 0x10(%rsp), %rdx */
			      "\x48\x8b\x4c\x24\x08" /* mov 0x8(%rsp), %rcx */
			      "\x48\x8b\x04\x24"     /* mov (%rsp), %rax */
			      "\x48\x89\xdc";	     /* mov %rbx, %rsp */

static const char restore_and_wipe[] = "\x0f\xae\x6c\x24\x40" /* xrstor 0x40(%rsp) */
				       "\x48\x8d\x7c\x24\x40" /* lea 0x40(%rsp), %rdi */
				       "\x89\xd9\x29\xf9"     /* mov %ebx, %ecx; sub %edi, %ecx */
				       "\xc1\xe9\x03"	      /* shr $3, %ecx */
				       "\x31\xc0\xf3\x48\xab" /* xor %eax, %eax; rep stosq */
				       "\x58\x59\x5a\x5e\x5f" /* pop %rax, %rcx, %rdx, %rsi, %rdi */
				       "\x41\x58\x41\x59"     /* pop %r8, %r9 */
				       "\x0f\x1f\x84\x00\0\0\0\0" /* nop */
				       "\x48\x89\xdc";		  /* mov %rbx, %rsp */

_Static_assert(sizeof(restore) == sizeof(restore_and_wipe), "the patch must fit exactly");

void pv_patch_lazy_binding(struct pv_recorder *recorder, struct pv_range linker_code)
{
	const size_t length = sizeof(restore) - 1;
	char *code = malloc(linker_code.size);
	if (code && pv_peek(recorder, linker_code.address, code, linker_code.size)) {
		const char *found = code, *end = code + linker_code.size;
		for (; (found = memmem(found, end - found, restore, length)); found += length) {
			pv_addr address = linker_code.address + (found - code);
			pv_poke(recorder, address, restore_and_wipe, length);
			pv_log_memory(recorder, address, length);
		}
	}
	free(code);
}
