#include "replay/play/tally.h"

#include <sys/mman.h>
#include <sys/syscall.h>

#include "replay/play/breakpoints.h"

/* The state, by offset. It opens with a `pv_tally_notes`. */
#define STATE 0x6e0040000000
#define DESTINATION 0
#define CALLER 8
#define PASSED_CALLER 16
#define USED 24	       /* bytes of rows */
#define FRAMES 0x1000  /* 4096 pairs: a go-between's frame, and its caller */
#define CHAINS 0x20000 /* 2^18 pointers to rows */
#define ROWS 0x220000
#define STATE_SIZE 0x10000000

/* A base is a page of data, whose end is the hooks' stack, and then a page for the routines. */
#define SAVED_RAX (PV_PAGE_SIZE - 16)
#define SAVED_RSP (PV_PAGE_SIZE - 8)
#define BASE_SIZE (2 * PV_PAGE_SIZE)
/* A base, and a page for hooks that are reached by a trap. */
#define TRAP_BASE ((pv_addr)STATE + STATE_SIZE)
#define TRAP_SIZE (BASE_SIZE + PV_PAGE_SIZE)

#define QUOTED(text) #text
#define DEFINE(name) ".set .L" #name ", " QUOTED(name) "\n"

/*
 * A routine is called on the hooks' stack, with the hook's index pushed and an address in rax: the
 * hook's own for an entry, and the destination for a transfer. The table at the start has the
 * offset of each kind's routine, and then the size of the whole.
 */
extern const uint32_t pv_tally_routines[PV_HOOK_KINDS + 1] __attribute__((visibility("hidden")));
/* clang-format off */
__asm__(DEFINE(STATE) DEFINE(DESTINATION) DEFINE(CALLER) DEFINE(PASSED_CALLER) DEFINE(USED)
	DEFINE(FRAMES) DEFINE(CHAINS) DEFINE(ROWS)
	".set .Lindex, 48\n"
	".set .Lprograms_rsp, 64\n"

	/* Leaves the address in rsi, and the state in rdx. */
	".macro pv_begin\n"
	"	push %rcx; push %rdx; push %rsi; push %rdi\n"
	"	mov %rax, %rsi\n"
	"	lahf; seto %al; push %rax\n"
	"	movabs $.LSTATE, %rdx\n"
	".endm\n"
	/* Leaves the return address in rcx, a name for the frame in rax, and its pair in rdi. */
	".macro pv_frame\n"
	"	mov .Lprograms_rsp(%rsp), %rdi\n"
	"	mov (%rdi), %rcx\n"
	"	mov %rcx, %rax; rol $32, %rax; xor %rdi, %rax\n"
	"	and $0x7ff8, %edi\n"
	"	lea .LFRAMES(%rdx,%rdi,2), %rdi\n"
	".endm\n"
	/* A note for this entry takes the place of the return address. */
	".macro pv_take_note\n"
	"	cmp %rsi, .LDESTINATION(%rdx)\n"
	"	cmove .LCALLER(%rdx), %rcx\n"
	"	movq $0, .LDESTINATION(%rdx)\n"
	".endm\n"

	".pushsection .rodata\n"
	".balign 4\n"
	".globl pv_tally_routines; .hidden pv_tally_routines\n"
	"pv_tally_routines:\n"
	".irp label, .Lentry, .Lgo_between, .Lcount, .Ljump, .Lpassing_jump, .Lpassing_call, .Lend\n"
	"	.long \\label - pv_tally_routines\n"
	".endr\n"

	".Lgo_between:\n"
	"	pv_begin; pv_frame; pv_take_note\n"
	"	mov %rcx, .LPASSED_CALLER(%rdx)\n"
	"	mov %rax, (%rdi); mov %rcx, 8(%rdi)\n"
	"	jmp .Ltally\n"
	".Lcount:\n"
	"	pv_begin\n"
	"	xor %ecx, %ecx\n"
	"	jmp .Ltally\n"
	".Lentry:\n"
	"	pv_begin\n"
	"	mov .Lprograms_rsp(%rsp), %rdi; mov (%rdi), %rcx\n"
	"	pv_take_note\n"
	".Ltally:\n"
	"	mov .Lindex(%rsp), %rsi\n"
	"	imul $0x2545f491, %esi, %eax; add %ecx, %eax\n"
	"	imul $0x61c88647, %eax, %eax; shr $14, %eax\n"
	"	lea .LCHAINS(%rdx,%rax,8), %rdi\n"
	"1:	mov %rdi, %rax; mov (%rax), %rdi\n"
	"	test %rdi, %rdi; jz .Lnew_row\n"
	"	cmp %rcx, 8(%rdi); jne 1b\n"
	"	cmp %rsi, 16(%rdi); jne 1b\n"
	".Lfound:\n"
	"	incq 24(%rdi)\n"
	".Lreturn:\n"
	"	pop %rax; add $0x7f, %al; sahf\n"
	"	pop %rdi; pop %rsi; pop %rdx; pop %rcx\n"
	"	ret\n"
	".Lnew_row:\n"
	"	mov .LUSED(%rdx), %rdi; addq $32, .LUSED(%rdx)\n"
	"	lea .LROWS(%rdx,%rdi), %rdi\n"
	"	mov %rdi, (%rax); mov %rcx, 8(%rdi); mov %rsi, 16(%rdi)\n"
	"	jmp .Lfound\n"

	".Lpassing_call:\n"
	"	pv_begin\n"
	"	mov .LPASSED_CALLER(%rdx), %rcx\n"
	"	jmp .Lleave_note\n"
	".Lpassing_jump:\n"
	"	pv_begin; pv_frame\n"
	"	mov .Lindex(%rsp), %rcx; not %rcx\n"
	"	cmp %rax, (%rdi); cmove 8(%rdi), %rcx\n"
	"	jmp .Lleave_note\n"
	".Ljump:\n"
	"	pv_begin\n"
	"	mov .Lindex(%rsp), %rcx; not %rcx\n"
	".Lleave_note:\n"
	"	mov %rsi, .LDESTINATION(%rdx); mov %rcx, .LCALLER(%rdx)\n"
	"	jmp .Lreturn\n"
	".Lend:\n"
	".popsection\n");
/* clang-format on */

static struct pv_error *no_access(void)
{
	return pv_error_errno("Cannot reach the counters in the replaying process");
}

struct pv_range pv_tally_range(void)
{
	return (struct pv_range){STATE, STATE_SIZE + TRAP_SIZE};
}

static struct pv_error *map(struct pv_task *task, pv_addr address, uint64_t size, int protection)
{
	return pv_task_call(
		task, SYS_mmap,
		(uint64_t[6]){address, size, protection,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE,
			      -1},
		NULL);
}

void pv_tally_emit_base(struct pv_assembler *assembler)
{
	static const uint8_t zeros[PV_PAGE_SIZE];
	size_t size = pv_tally_routines[PV_HOOK_KINDS];
	pv_text_append(&assembler->code, zeros, sizeof(zeros));
	pv_text_append(&assembler->code, pv_tally_routines, size);
	pv_text_append(&assembler->code, zeros, sizeof(zeros) - size);
}

struct pv_error *pv_tally_load(struct pv_task *task, const struct pv_assembler *assembler)
{
	const struct pv_text *code = &assembler->code;
	if (code->failed)
		return pv_error_no_memory();
	PV_TRY(map(task, assembler->origin, code->length + 1, PROT_READ | PROT_WRITE | PROT_EXEC));
	return pv_task_write(task, assembler->origin, code->data, code->length) ? NULL
										: no_access();
}

struct pv_error *pv_tally_create(struct pv_task *task)
{
	struct pv_assembler assembler = {.origin = TRAP_BASE};
	/* The last page is left out, so that a full table is a fault. */
	PV_TRY(map(task, STATE, STATE_SIZE - PV_PAGE_SIZE, PROT_READ | PROT_WRITE));
	pv_tally_emit_base(&assembler);
	struct pv_error *error = pv_tally_load(task, &assembler);
	pv_text_deinit(&assembler.code);
	return error;
}

static void emit_hook(struct pv_assembler *assembler, pv_addr base, const struct pv_hook *hook,
		      size_t index)
{
	struct pv_text *code = &assembler->code;
	bool is_branch = hook->step.flow == PV_FLOW_BRANCH;
	if (is_branch)
		PV_EMIT(assembler, 0x70 | (hook->step.condition ^ 1), 0);
	size_t start = code->length;
	PV_EMIT(assembler, 0x48, 0x89, 0x25); /* mov %rsp, */
	pv_emit_distance(assembler, base + SAVED_RSP);
	PV_EMIT(assembler, 0x48, 0x89, 0x05); /* mov %rax, */
	pv_emit_distance(assembler, base + SAVED_RAX);
	pv_emit_destination(assembler, hook->step.length
					       ? &hook->step
					       : &(struct pv_step){.target = hook->address});
	PV_EMIT(assembler, 0x48, 0x8d, 0x25); /* lea , %rsp */
	pv_emit_distance(assembler, base + SAVED_RAX);
	PV_EMIT(assembler, 0x68); /* push */
	pv_emit_number(assembler, index, sizeof(int32_t));
	PV_EMIT(assembler, 0xe8); /* call */
	pv_emit_distance(assembler, base + PV_PAGE_SIZE + pv_tally_routines[hook->kind]);
	PV_EMIT(assembler, 0x48, 0x8b, 0x05); /* mov , %rax */
	pv_emit_distance(assembler, base + SAVED_RAX);
	PV_EMIT(assembler, 0x48, 0x8b, 0x25); /* mov , %rsp */
	pv_emit_distance(assembler, base + SAVED_RSP);
	if (is_branch && !code->failed)
		code->data[start - 1] = (char)(code->length - start);
}

void pv_tally_emit_hook(struct pv_assembler *assembler, const struct pv_hooks *hooks, size_t index)
{
	emit_hook(assembler, assembler->origin, &hooks->all.items[index], index);
}

/* A fault is one that the program is about to have for itself. */
static struct pv_error *run_aside(struct pv_task *task, const struct pv_assembler *assembler)
{
	const struct pv_regs regs = task->regs;
	enum pv_task_stop stop = PV_TASK_TICK;
	if (assembler->code.failed)
		return pv_error_no_memory();
	if (!pv_task_write(task, assembler->origin, assembler->code.data, assembler->code.length))
		return no_access();
	task->regs.r[PV_RIP] = assembler->origin;
	task->regs_stale = true;
	while (stop == PV_TASK_TICK)
		PV_TRY(pv_task_resume(task, false, &stop));
	task->regs = regs;
	task->regs_stale = true;
	return NULL;
}

struct pv_error *pv_tally_run_hooks(struct pv_task *task, const struct pv_hooks *hooks)
{
	struct pv_assembler assembler = {.origin = TRAP_BASE + BASE_SIZE};
	pv_addr pc = task->regs.r[PV_RIP];
	for (size_t i = pv_hooks_from(hooks, pc);
	     i < hooks->all.count && hooks->all.items[i].address == pc; i++)
		emit_hook(&assembler, TRAP_BASE, &hooks->all.items[i], i);
	PV_EMIT(&assembler, PV_INT3);
	struct pv_error *error = run_aside(task, &assembler);
	pv_text_deinit(&assembler.code);
	return error;
}

struct pv_error *pv_tally_swap_notes(struct pv_task *task, struct pv_tally_notes *notes)
{
	const struct pv_tally_notes given = *notes;
	return pv_task_read(task, STATE, notes, sizeof(*notes)) &&
			       pv_task_write(task, STATE, &given, sizeof(given))
		       ? NULL
		       : no_access();
}

struct pv_error *pv_tally_read(struct pv_task *task, pv_tally_row_vec *rows)
{
	uint64_t used;
	if (!pv_task_read(task, STATE + USED, &used, sizeof(used)) || used > STATE_SIZE - ROWS)
		return no_access();
	if (!pv_vec_reserve(rows, used / sizeof(*rows->items) + 1))
		return pv_error_no_memory();
	rows->count = used / sizeof(*rows->items);
	return pv_task_read(task, STATE + ROWS, rows->items, used) ? NULL : no_access();
}
