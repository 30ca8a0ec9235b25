#include "runtime/ruby/code.h"

#include <string.h>

#include "runtime/ruby/names.h"

#define LINE_EVENT 1
#define MOST_LOCALS 65536

/* In the table of lines, and in one of its entries. */
enum {
	ENTRIES = 0,
	ENTRY_COUNT = 16,
	RANKS = 24,
	ENTRY_EVENTS = 8,
	ENTRY_SIZE = 12
};

/*
 * The first words' entries are found by ranks of 7 bits, nine to a word. Then come blocks, each a
 * rank, a word of 9-bit ranks for its parts, and a bit for each word that starts an entry.
 */
enum {
	FIRST_WORDS = 54,
	BLOCK_WORDS = 512,
	BLOCK_SIZE = 80
};

pv_addr pv_ruby_body_of(struct pv_ruby *ruby, uint64_t iseq)
{
	return pv_ruby_is_memo(ruby, iseq, RUBY_MEMO_ISEQ) ? pv_ruby_word(ruby, iseq + RUBY_BODY)
							   : 0;
}

struct pv_ruby_span pv_ruby_bytecode(struct pv_ruby *ruby, pv_addr body)
{
	return (struct pv_ruby_span){pv_ruby_word(ruby, body + RUBY_ISEQ_CODE),
				     pv_ruby_int(ruby, body + RUBY_ISEQ_SIZE)};
}

const char *pv_ruby_path(struct pv_ruby *ruby, pv_addr body, bool resolved)
{
	uint64_t path = pv_ruby_word(ruby, body + RUBY_ISEQ_PATH);
	if (pv_ruby_kind(ruby, path) == RUBY_ARRAY)
		path = pv_ruby_word(ruby, pv_ruby_items(ruby, path).start + RUBY_AT(resolved));
	return pv_ruby_text(ruby, path);
}

/* How many entries start at or before the word. */
static uint64_t rank_of(struct pv_ruby *ruby, pv_addr table, uint64_t index)
{
	pv_addr ranks = pv_ruby_word(ruby, table + RANKS);
	uint32_t count = pv_ruby_int(ruby, table + ENTRY_COUNT);
	if (count <= 1 || !ranks)
		return count == 1;
	if (index < FIRST_WORDS)
		return pv_ruby_word(ruby, ranks + RUBY_AT(index / 9)) >> index % 9 * 7 & 0x7f;
	index -= FIRST_WORDS;
	pv_addr block = ranks + RUBY_AT(FIRST_WORDS / 9) + index / BLOCK_WORDS * BLOCK_SIZE;
	uint64_t part = index % BLOCK_WORDS / 64;
	uint64_t earlier =
		part ? pv_ruby_word(ruby, block + RUBY_WORD) >> (part - 1) * 9 & 0x1ff : 0;
	uint64_t bits = pv_ruby_word(ruby, block + RUBY_AT(2 + part)) << (63 - index % 64);
	uint64_t rank = pv_ruby_int(ruby, block) + earlier + (uint64_t)__builtin_popcountll(bits);
	return rank <= count ? rank : 0;
}

static uint32_t entry_field(struct pv_ruby *ruby, pv_addr table, uint64_t rank, unsigned offset)
{
	pv_addr entries = pv_ruby_word(ruby, table + ENTRIES);
	return rank ? pv_ruby_int(ruby, entries + (rank - 1) * ENTRY_SIZE + offset) : 0;
}

/* `eval` may be given a line below 1, which is then no line. */
unsigned pv_ruby_line(struct pv_ruby *ruby, pv_addr body, uint64_t index)
{
	pv_addr table = body + ruby->layout->iseq.lines;
	uint32_t line = entry_field(ruby, table, rank_of(ruby, table, index), 0);
	return line <= INT32_MAX ? line : 0;
}

bool pv_ruby_starts_statement(struct pv_ruby *ruby, pv_addr body, uint64_t index)
{
	pv_addr table = body + ruby->layout->iseq.lines;
	uint64_t rank = rank_of(ruby, table, index);
	return entry_field(ruby, table, rank, ENTRY_EVENTS) & LINE_EVENT &&
	       (!index || rank_of(ruby, table, index - 1) != rank);
}

uint32_t pv_ruby_local_count(struct pv_ruby *ruby, pv_addr body)
{
	uint32_t count = body ? pv_ruby_int(ruby, body + ruby->layout->iseq.local_count) : 0;
	return count <= MOST_LOCALS ? count : 0;
}

const char *pv_ruby_local_at(struct pv_ruby *ruby, pv_addr body, pv_addr ep, pv_addr slot)
{
	uint32_t count = pv_ruby_local_count(ruby, body);
	uint64_t offset = slot - (ep - RUBY_AT(count + RUBY_WORDS_BELOW_EP));
	pv_addr names = pv_ruby_word(ruby, body + ruby->layout->iseq.locals);
	return offset < RUBY_AT(count) ? pv_ruby_id_name(ruby, pv_ruby_word(ruby, names + offset))
				       : NULL;
}

const char *pv_ruby_method_name(struct pv_ruby *ruby, pv_addr method, const char *name)
{
	pv_addr owner = method ? pv_ruby_word(ruby, method + RUBY_METHOD_OWNER) : 0;
	uint64_t attached = pv_ruby_attached(ruby, owner);
	const char *class = pv_ruby_module_name(ruby, attached ? attached : owner);
	return name && class && *class != '#'
		       ? pv_ruby_format(ruby, "%s%c%s", class, attached ? '.' : '#', name)
		       : name;
}

/* A block's label is "block in " and then its method's. */
static const char *function_of(struct pv_ruby *ruby, pv_addr body, pv_addr method)
{
	const char *label = pv_ruby_text(ruby, pv_ruby_word(ruby, body + RUBY_ISEQ_LABEL));
	pv_addr outermost =
		pv_ruby_body_of(ruby, pv_ruby_word(ruby, body + ruby->layout->iseq.outermost));
	if (!label || !outermost || pv_ruby_int(ruby, outermost) != RUBY_ISEQ_OF_METHOD)
		return label;
	const char *name = pv_ruby_text(ruby, pv_ruby_word(ruby, outermost + RUBY_ISEQ_LABEL));
	size_t prefix = name ? strlen(label) - strlen(name) : SIZE_MAX;
	if (prefix > strlen(label) || strcmp(label + prefix, name) != 0)
		return label;
	return pv_ruby_format(ruby, "%.*s%s", (int)prefix, label,
			      pv_ruby_method_name(ruby, method, name));
}

static bool is_a_librarys(const char *path)
{
	static const char *const folders[] = {"/lib/ruby/", "/gems/", "/share/ruby/",
					      "-linux-gnu/ruby/", "/usr/bin/"};
	for (size_t i = 0; i < PV_COUNT(folders); i++)
		if (strstr(path, folders[i]))
			return true;
	return false;
}

void pv_ruby_code_place(struct pv_ruby *ruby, pv_addr body, uint64_t index, pv_addr method,
			struct pv_place *place)
{
	struct pv_ruby_span code = pv_ruby_bytecode(ruby, body);
	uint32_t first_line = pv_ruby_int(ruby, body + RUBY_ISEQ_FIRST_LINE);
	/* 3.1 keeps it as a Ruby integer. */
	first_line >>= !ruby->layout->has_pools;
	*place = (struct pv_place){.function = function_of(ruby, body, method),
				   .file = pv_ruby_path(ruby, body, false),
				   .line = index < code.count ? pv_ruby_line(ruby, body, index)
							      : first_line,
				   .pc = code.start + (index < code.count ? RUBY_AT(index) : 0)};
	place->line = place->file ? place->line : 0;
	place->in_runtime = place->is_builtin =
		place->file && !strncmp(place->file, "<internal:", 10);
	place->is_users = place->file && !place->in_runtime && !is_a_librarys(place->file);
}
