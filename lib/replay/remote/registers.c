#include "replay/remote/registers.h"

#include <string.h>

/* Offsets in an XSAVE area. */
enum {
	XSAVE_STATUS = 2,
	XSAVE_TAGS = 4,
	XSAVE_ST = 32,
	XSAVE_XMM = 160,
	XSAVE_IN_USE = 512,
	XSAVE_YMM = 576
};
#define AVX_IN_USE 4

enum source {
	GENERAL,  /* `where` is an enum pv_reg */
	CONSTANT, /* `where` is the value */
	XSAVE,	  /* `where` is an offset */
	XSAVE_16, /* the same, of 16 bits that GDB widens */
	X87_TAGS
};

/* A register, or a numbered run of them, which lie 16 bytes apart in the XSAVE area. */
struct group {
	const char *name, *type;
	unsigned size;
	enum source source;
	int where;
	unsigned count;
	const char *suffix;
};

static const struct group core[] = {
	{"rax", "int64", 8, GENERAL, PV_RAX, 1, ""},
	{"rbx", "int64", 8, GENERAL, PV_RBX, 1, ""},
	{"rcx", "int64", 8, GENERAL, PV_RCX, 1, ""},
	{"rdx", "int64", 8, GENERAL, PV_RDX, 1, ""},
	{"rsi", "int64", 8, GENERAL, PV_RSI, 1, ""},
	{"rdi", "int64", 8, GENERAL, PV_RDI, 1, ""},
	{"rbp", "data_ptr", 8, GENERAL, PV_RBP, 1, ""},
	{"rsp", "data_ptr", 8, GENERAL, PV_RSP, 1, ""},
	{"r8", "int64", 8, GENERAL, PV_R8, 1, ""},
	{"r9", "int64", 8, GENERAL, PV_R9, 1, ""},
	{"r10", "int64", 8, GENERAL, PV_R10, 1, ""},
	{"r11", "int64", 8, GENERAL, PV_R11, 1, ""},
	{"r12", "int64", 8, GENERAL, PV_R12, 1, ""},
	{"r13", "int64", 8, GENERAL, PV_R13, 1, ""},
	{"r14", "int64", 8, GENERAL, PV_R14, 1, ""},
	{"r15", "int64", 8, GENERAL, PV_R15, 1, ""},
	{"rip", "code_ptr", 8, GENERAL, PV_RIP, 1, ""},
	{"eflags", "i386_eflags", 4, GENERAL, PV_EFLAGS, 1, ""},
	{"cs", "int32", 4, CONSTANT, 0x33, 1, ""},
	{"ss", "int32", 4, CONSTANT, 0x2b, 1, ""},
	{"ds", "int32", 4, CONSTANT, 0, 1, ""},
	{"es", "int32", 4, CONSTANT, 0, 1, ""},
	{"fs", "int32", 4, CONSTANT, 0, 1, ""},
	{"gs", "int32", 4, CONSTANT, 0, 1, ""},
	{"st", "i387_ext", 10, XSAVE, XSAVE_ST, 8, ""},
	{"fctrl", "int", 4, XSAVE_16, 0, 1, ""},
	{"fstat", "int", 4, XSAVE_16, XSAVE_STATUS, 1, ""},
	{"ftag", "int", 4, X87_TAGS, XSAVE_TAGS, 1, ""},
	{"fiseg", "int", 4, XSAVE, 12, 1, ""},
	{"fioff", "int", 4, XSAVE, 8, 1, ""},
	{"foseg", "int", 4, XSAVE, 20, 1, ""},
	{"fooff", "int", 4, XSAVE, 16, 1, ""},
	{"fop", "int", 4, XSAVE_16, 6, 1, ""},
};
static const struct group sse[] = {
	{"xmm", "vec128", 16, XSAVE, XSAVE_XMM, 16, ""},
	{"mxcsr", "int", 4, XSAVE, 24, 1, ""},
};
/* -1 says that no system call is to be restarted. GDB writes that value whenever it sets the pc. */
static const struct group kernel[] = {{"orig_rax", "int", 8, CONSTANT, -1, 1, ""}};
static const struct group segments[] = {
	{"fs_base", "int", 8, GENERAL, PV_FS_BASE, 1, ""},
	{"gs_base", "int", 8, GENERAL, PV_GS_BASE, 1, ""},
};
static const struct group avx[] = {{"ymm", "uint128", 16, XSAVE, XSAVE_YMM, 16, "h"}};

static void describe_flags(struct pv_text *out)
{
	static const char *const names[] = {
		[0] = "CF",  [2] = "PF",   [4] = "AF",	 [6] = "ZF",  [7] = "SF",  [8] = "TF",
		[9] = "IF",  [10] = "DF",  [11] = "OF",	 [14] = "NT", [16] = "RF", [17] = "VM",
		[18] = "AC", [19] = "VIF", [20] = "VIP", [21] = "ID"};
	pv_text_printf(out, "<flags id='i386_eflags' size='4'>");
	for (size_t bit = 0; bit < PV_COUNT(names); bit++)
		if (names[bit])
			pv_text_printf(out, "<field name='%s' start='%zu' end='%zu'/>", names[bit],
				       bit, bit);
	pv_text_printf(out, "</flags>");
}

static void describe_vectors(struct pv_text *out)
{
	static const struct {
		const char *name, *element;
		int count;
	} views[] = {{"v4_float", "ieee_single", 4}, {"v2_double", "ieee_double", 2},
		     {"v16_int8", "int8", 16},	     {"v8_int16", "int16", 8},
		     {"v4_int32", "int32", 4},	     {"v2_int64", "int64", 2}};
	for (size_t i = 0; i < PV_COUNT(views); i++)
		pv_text_printf(out, "<vector id='%s' type='%s' count='%d'/>", views[i].name,
			       views[i].element, views[i].count);
	pv_text_printf(out, "<union id='vec128'>");
	for (size_t i = 0; i < PV_COUNT(views); i++)
		pv_text_printf(out, "<field name='%s' type='%s'/>", views[i].name, views[i].name);
	pv_text_printf(out, "<field name='uint128' type='uint128'/></union>");
}

static const struct feature {
	const char *name;
	const struct group *groups;
	size_t count;
	void (*describe_types)(struct pv_text *out);
} features[] = {
	{"core", core, PV_COUNT(core), describe_flags},
	{"sse", sse, PV_COUNT(sse), describe_vectors},
	{"linux", kernel, PV_COUNT(kernel), NULL},
	{"segments", segments, PV_COUNT(segments), NULL},
	{"avx", avx, PV_COUNT(avx), NULL},
};

static void describe_group(struct pv_text *out, const struct group *group)
{
	for (unsigned i = 0; i < group->count; i++) {
		pv_text_printf(out, "<reg name='%s", group->name);
		if (group->count > 1)
			pv_text_printf(out, "%u%s", i, group->suffix);
		pv_text_printf(out, "' bitsize='%u' type='%s'/>", group->size * 8, group->type);
	}
}

void pv_registers_describe(struct pv_text *out)
{
	pv_text_printf(out, "<target><architecture>i386:x86-64</architecture>"
			    "<osabi>GNU/Linux</osabi>");
	for (const struct feature *f = features; f < features + PV_COUNT(features); f++) {
		pv_text_printf(out, "<feature name='org.gnu.gdb.i386.%s'>", f->name);
		if (f->describe_types)
			f->describe_types(out);
		for (size_t i = 0; i < f->count; i++)
			describe_group(out, &f->groups[i]);
		pv_text_printf(out, "</feature>");
	}
	pv_text_printf(out, "</target>");
}

/* 0 is a normal number, 1 is zero, and 2 is anything else. */
static unsigned x87_class(const uint8_t *number)
{
	uint64_t mantissa;
	memcpy(&mantissa, number, sizeof(mantissa));
	unsigned exponent = (number[9] & 0x7fU) << 8 | number[8];
	if (!exponent)
		return mantissa ? 2 : 1;
	return exponent != 0x7fff && mantissa >> 63 ? 0 : 2;
}

/* XSAVE keeps one bit for each register, where GDB wants the FPU's own two. */
static uint64_t x87_tags(const uint8_t *xstate)
{
	size_t top = xstate[XSAVE_STATUS + 1] >> 3 & 7;
	uint64_t tags = 0;
	for (size_t i = 0; i < 8; i++) {
		bool empty = !(xstate[XSAVE_TAGS] >> i & 1);
		uint64_t tag = empty ? 3 : x87_class(xstate + XSAVE_ST + 16 * ((i - top) & 7));
		tags |= tag << 2 * i;
	}
	return tags;
}

static size_t read_member(const struct pv_register_file *file, const struct group *group,
			  size_t index, uint8_t *bytes)
{
	memset(bytes, 0, PV_REGISTER_BYTES);
	if (group->source == GENERAL || group->source == CONSTANT) {
		uint64_t value = group->source == GENERAL ? file->general->r[group->where]
							  : (uint64_t)(int64_t)group->where;
		memcpy(bytes, &value, group->size);
		return group->size;
	}
	if (!file->xstate || file->xstate_size < XSAVE_IN_USE)
		return 0;
	size_t offset = (size_t)group->where + 16 * index;
	if (group->source == X87_TAGS) {
		uint64_t tags = x87_tags(file->xstate);
		memcpy(bytes, &tags, group->size);
	} else if (offset < XSAVE_YMM || (offset + group->size <= file->xstate_size &&
					  file->xstate[XSAVE_IN_USE] & AVX_IN_USE)) {
		memcpy(bytes, file->xstate + offset, group->source == XSAVE_16 ? 2 : group->size);
	}
	return group->size;
}

size_t pv_register_read(const struct pv_register_file *file, uint64_t number,
			uint8_t bytes[PV_REGISTER_BYTES])
{
	for (const struct feature *f = features; f < features + PV_COUNT(features); f++) {
		for (const struct group *group = f->groups; group < f->groups + f->count; group++) {
			if (number < group->count)
				return read_member(file, group, number, bytes);
			number -= group->count;
		}
	}
	return 0;
}
