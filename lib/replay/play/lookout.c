#include "replay/play/lookout.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "replay/play/breakpoints.h"

/* A page of code, and one for rax and rcx: a store into running code is slow. */
#define AREA_SIZE (2 * PV_PAGE_SIZE)
#define SPARE_RAX PV_PAGE_SIZE
#define SPARE_RCX (PV_PAGE_SIZE + 8)
#define NEAREST ((int64_t)1 << 20)
#define FARTHEST ((int64_t)1 << 30)
#define JUMP 0xe9

struct assembly {
	pv_addr area;
	uint8_t code[PV_PAGE_SIZE];
	size_t size;
	bool out_of_reach;
};

#define EMIT(assembly, ...)                                                                        \
	emit(assembly, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

static void emit(struct assembly *assembly, const void *bytes, size_t size)
{
	memcpy(assembly->code + assembly->size, bytes, size);
	assembly->size += size;
}

static pv_addr here(const struct assembly *assembly)
{
	return assembly->area + assembly->size;
}

/* The last four bytes of an instruction that refers to `target`. */
static void emit_distance(struct assembly *assembly, pv_addr target)
{
	int32_t distance = (int32_t)(target - here(assembly) - sizeof(distance));
	emit(assembly, &distance, sizeof(distance));
}

static void emit_jump(struct assembly *assembly, pv_addr target)
{
	EMIT(assembly, JUMP);
	emit_distance(assembly, target);
}

static void emit_spares(struct assembly *assembly, uint8_t opcode)
{
	EMIT(assembly, 0x48, opcode, 0x05);
	emit_distance(assembly, assembly->area + SPARE_RAX);
	EMIT(assembly, 0x48, opcode, 0x0d);
	emit_distance(assembly, assembly->area + SPARE_RCX);
}

/* Goes to `miss` unless rax has the value. None of this touches the flags. */
static void emit_test(struct assembly *assembly, uint64_t value, pv_addr miss)
{
	uint64_t negated = -value;
	EMIT(assembly, 0x48, 0xb9); /* movabs $negated, %rcx */
	emit(assembly, &negated, sizeof(negated));
	EMIT(assembly, 0x48, 0x8d, 0x0c, 0x01); /* lea (%rcx,%rax), %rcx */
	EMIT(assembly, 0xe3, PV_JUMP_LENGTH);	/* jrcxz */
	emit_jump(assembly, miss);
}

static void emit_load(struct assembly *assembly, pv_addr address)
{
	EMIT(assembly, 0x48, 0xa1); /* movabs address, %rax */
	emit(assembly, &address, sizeof(address));
}

static void emit_fetch(struct assembly *assembly, enum pv_reg reg)
{
	static const uint8_t first_eight[] = {
		[PV_RDX] = 2, [PV_RBX] = 3, [PV_RSP] = 4, [PV_RBP] = 5, [PV_RSI] = 6, [PV_RDI] = 7};
	if (reg == PV_RAX || reg == PV_RCX) {
		emit_load(assembly, assembly->area + (reg == PV_RAX ? SPARE_RAX : SPARE_RCX));
		return;
	}
	unsigned number = reg < PV_R8 ? first_eight[reg] : reg - PV_R8;
	EMIT(assembly, reg < PV_R8 ? 0x48 : 0x4c, 0x89, 0xc0 | number << 3); /* mov reg, %rax */
}

static void test_regs(struct assembly *assembly, const struct pv_regs *regs, unsigned which,
		      pv_addr miss)
{
	for (enum pv_reg reg = 0; reg < PV_RIP; reg++) {
		if (!(which >> reg & 1))
			continue;
		emit_fetch(assembly, reg);
		emit_test(assembly, regs->r[reg], miss);
	}
}

static void emit_displaced(struct assembly *assembly, pv_addr head, const uint8_t *code,
			   const struct pv_instruction *instruction)
{
	uint8_t *field = assembly->code + assembly->size + instruction->relative_at;
	int64_t shift = (int64_t)(head - here(assembly));
	int32_t distance;
	emit(assembly, code, instruction->length);
	if (instruction->relative_at) {
		memcpy(&distance, field, sizeof(distance));
		assembly->out_of_reach = __builtin_add_overflow(distance, shift, &distance);
		memcpy(field, &distance, sizeof(distance));
	}
	emit_jump(assembly, head + instruction->length);
}

/* The way out for a miss comes first, so that every jump is to a known place. */
static void assemble(struct assembly *assembly, struct pv_lookout *lookout,
		     const struct pv_event *event, const uint8_t *code,
		     const struct pv_instruction *instruction)
{
	const uint8_t load = 0x8b, store = 0x89;
	pv_addr miss = here(assembly);
	emit_spares(assembly, load);
	lookout->displaced = here(assembly);
	emit_displaced(assembly, lookout->head, code, instruction);
	lookout->entry = here(assembly);
	emit_spares(assembly, store);
	lookout->saved = here(assembly);
	test_regs(assembly, &event->regs, event->busy_regs, miss);
	for (size_t i = 0; i < event->clue_count; i++) {
		emit_load(assembly, event->clues[i].address);
		emit_test(assembly, event->clues[i].value, miss);
	}
	test_regs(assembly, &event->regs, ~event->busy_regs, miss);
	EMIT(assembly, PV_INT3);
}

static bool map_at(struct pv_task *task, pv_addr address)
{
	const uint64_t args[6] = {address, AREA_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
				  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1};
	return pv_succeeded(pv_task_call(task, SYS_mmap, args, NULL));
}

static pv_addr map_near(struct pv_task *task, pv_addr head)
{
	pv_addr page = head & -PV_PAGE_SIZE;
	for (int64_t distance = NEAREST; distance <= FARTHEST; distance *= 2) {
		if (page > (uint64_t)distance && map_at(task, page - distance))
			return page - distance;
		if (map_at(task, page + distance))
			return page + distance;
	}
	return 0;
}

struct pv_error *pv_lookout_post(struct pv_lookout *lookout, struct pv_task *task,
				 const struct pv_event *event)
{
	uint8_t code[PV_LONGEST_INSTRUCTION];
	struct pv_instruction instruction;
	*lookout = (struct pv_lookout){.head = event->regs.r[PV_RIP]};
	if (!pv_task_read(task, lookout->head, code, sizeof(code)) ||
	    !pv_instruction_decode(code, sizeof(code), &instruction) || !instruction.is_movable)
		return NULL;
	struct assembly assembly = {.area = map_near(task, lookout->head)};
	if (!assembly.area)
		return NULL;
	lookout->area = assembly.area;
	lookout->length = instruction.length;
	memcpy(lookout->original, code, sizeof(lookout->original));
	assemble(&assembly, lookout, event, code, &instruction);
	if (assembly.out_of_reach ||
	    !pv_task_write(task, assembly.area, assembly.code, assembly.size))
		return pv_lookout_dismiss(lookout, task);
	return NULL;
}

struct pv_error *pv_lookout_dismiss(struct pv_lookout *lookout, struct pv_task *task)
{
	pv_addr area = lookout->area;
	lookout->area = 0;
	return area ? pv_task_call(task, SYS_munmap, (uint64_t[6]){area, AREA_SIZE}, NULL) : NULL;
}

/* Anywhere in the lookout, the program stands at its head or just after it. */
static bool come_out(const struct pv_lookout *lookout, struct pv_task *task)
{
	uint64_t *regs = task->regs.r;
	pv_addr pc = regs[PV_RIP];
	if (pc - lookout->area >= AREA_SIZE)
		return false;
	task->regs_stale = true;
	if (pc == lookout->displaced + lookout->length) {
		regs[PV_RIP] = lookout->head + lookout->length;
		return false;
	}
	if (pc < lookout->displaced || pc >= lookout->saved) {
		pv_task_read(task, lookout->area + SPARE_RAX, &regs[PV_RAX], sizeof(*regs));
		pv_task_read(task, lookout->area + SPARE_RCX, &regs[PV_RCX], sizeof(*regs));
	}
	regs[PV_RIP] = lookout->head;
	return true;
}

struct pv_error *pv_lookout_resume(const struct pv_lookout *lookout, struct pv_task *task,
				   enum pv_task_stop *stop, bool *at_head)
{
	uint8_t jump[PV_JUMP_LENGTH] = {JUMP};
	int32_t distance = (int32_t)(lookout->entry - lookout->head - sizeof(jump));
	memcpy(jump + 1, &distance, sizeof(distance));
	if (!pv_task_write(task, lookout->head, jump, sizeof(jump)))
		return pv_error_errno("Cannot write to the replaying process");
	PV_TRY(pv_task_resume(task, false, stop));
	pv_task_write(task, lookout->head, lookout->original, sizeof(jump));
	*at_head = come_out(lookout, task);
	return NULL;
}
