#include "replay/play/assembler.h"

#define MODRM_REG 0x38
#define MODRM_JUMP 0x20

void pv_emit_number(struct pv_assembler *assembler, uint64_t number, size_t size)
{
	pv_text_append(&assembler->code, &number, size);
}

/* `rest` bytes of the instruction come after the distance. */
static void emit_distance(struct pv_assembler *assembler, pv_addr target, size_t rest)
{
	int64_t distance =
		(int64_t)(target - pv_assembler_here(assembler) - sizeof(int32_t) - rest);
	assembler->out_of_reach |= distance != (int32_t)distance;
	pv_emit_number(assembler, distance, sizeof(int32_t));
}

void pv_emit_distance(struct pv_assembler *assembler, pv_addr target)
{
	emit_distance(assembler, target, 0);
}

void pv_emit_jump(struct pv_assembler *assembler, pv_addr target)
{
	PV_EMIT(assembler, 0xe9);
	pv_emit_distance(assembler, target);
}

static void emit_copy(struct pv_assembler *assembler, const struct pv_step *step)
{
	if (!step->operand) {
		pv_text_append(&assembler->code, step->bytes, step->length);
		return;
	}
	size_t after = step->distance_at + sizeof(int32_t);
	pv_text_append(&assembler->code, step->bytes, step->distance_at);
	emit_distance(assembler, step->operand, step->length - after);
	pv_text_append(&assembler->code, step->bytes + after, step->length - after);
}

static void emit_call(struct pv_assembler *assembler, const struct pv_step *step)
{
	/* push, of the word after the jump that follows */
	PV_EMIT(assembler, 0xff, 0x35, step->target ? 5 : step->length, 0, 0, 0);
	size_t modrm = assembler->code.length + step->modrm_at;
	if (step->target) {
		pv_emit_jump(assembler, step->target);
	} else {
		emit_copy(assembler, step);
		if (!assembler->code.failed)
			assembler->code.data[modrm] =
				(char)((step->bytes[step->modrm_at] & ~MODRM_REG) | MODRM_JUMP);
	}
	pv_emit_number(assembler, step->address + step->length, sizeof(pv_addr));
}

void pv_emit_moved(struct pv_assembler *assembler, const struct pv_step *step)
{
	if (step->flow == PV_FLOW_CALL) {
		emit_call(assembler, step);
	} else if (!step->target) {
		emit_copy(assembler, step);
	} else if (step->flow == PV_FLOW_BRANCH) {
		PV_EMIT(assembler, 0x0f, 0x80 | step->condition);
		pv_emit_distance(assembler, step->target);
	} else {
		pv_emit_jump(assembler, step->target);
	}
}

void pv_emit_destination(struct pv_assembler *assembler, const struct pv_step *step)
{
	if (step->target || step->operand) {
		PV_EMIT(assembler, 0x48, step->target ? 0xb8 : 0xa1); /* movabs */
		pv_emit_number(assembler, step->target ? step->target : step->operand,
			       sizeof(pv_addr));
		return;
	}
	for (size_t i = 0; i < step->modrm_at; i++)
		if (step->bytes[i] == 0x64 || step->bytes[i] == 0x65) /* fs and gs */
			PV_EMIT(assembler, step->bytes[i]);
	PV_EMIT(assembler, 0x48 | step->rex, 0x8b, step->bytes[step->modrm_at] & ~MODRM_REG);
	pv_text_append(&assembler->code, step->bytes + step->modrm_at + 1,
		       step->length - step->modrm_at - 1);
}
