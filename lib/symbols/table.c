#include "symbols/table.h"

#include <xxhash.h>

#include "symbols/sorted.h"

/* In .gnu.version: not the version that a program linked today would get. */
#define VERSION_HIDDEN 0x8000

/* One SHT_SYMTAB or SHT_DYNSYM section. */
struct source {
	Elf *elf;
	Elf_Data *symbols, *versions;
	size_t count, names;
};

static struct source find_source(const struct pv_elf *file, const char *name)
{
	GElf_Shdr header, ignored;
	Elf_Scn *section = file->elf ? pv_elf_section(file, name, &header) : NULL;
	Elf_Data *symbols = section ? elf_getdata(section, NULL) : NULL;
	if (!symbols || !symbols->d_buf)
		return (struct source){0};
	Elf_Scn *versions = header.sh_type == SHT_DYNSYM
				    ? pv_elf_section(file, ".gnu.version", &ignored)
				    : NULL;
	return (struct source){
		.elf = file->elf,
		.symbols = symbols,
		.versions = versions ? elf_getdata(versions, NULL) : NULL,
		.count = PV_MIN(symbols->d_size / sizeof(Elf64_Sym), INT32_MAX / 4),
		.names = header.sh_link,
	};
}

static unsigned rank_of(const struct source *source, int index, const GElf_Sym *raw)
{
	GElf_Versym version;
	bool old = source->versions && gelf_getversym(source->versions, index, &version) &&
		   version & VERSION_HIDDEN;
	unsigned binding = GELF_ST_BIND(raw->st_info);
	return (old ? 0 : 8) + (raw->st_size ? 4 : 0) + (binding != STB_LOCAL) +
	       (binding == STB_GLOBAL);
}

static bool read_entry(const struct source *source, int index, struct pv_table_entry *entry)
{
	GElf_Sym raw;
	GElf_Shdr section;
	if (!gelf_getsym(source->symbols, index, &raw) || raw.st_shndx == SHN_UNDEF ||
	    raw.st_shndx >= SHN_LORESERVE)
		return false;
	unsigned type = GELF_ST_TYPE(raw.st_info);
	const char *name = elf_strptr(source->elf, source->names, raw.st_name);
	/* A name with a version in it is also in .dynsym, without one. */
	if (type == STT_SECTION || type == STT_FILE || type == STT_TLS || !name || !*name ||
	    strchr(name, '@') || !gelf_getshdr(elf_getscn(source->elf, raw.st_shndx), &section) ||
	    !(section.sh_flags & SHF_ALLOC))
		return false;
	entry->rank = rank_of(source, index, &raw);
	entry->symbol = (struct pv_symbol){
		.name = name,
		.address = raw.st_value,
		.size = raw.st_size,
		.is_function = type == STT_FUNC || type == STT_GNU_IFUNC,
		.is_global = GELF_ST_BIND(raw.st_info) != STB_LOCAL,
		.in_code = section.sh_flags & SHF_EXECINSTR,
		.is_resolver = type == STT_GNU_IFUNC,
	};
	return true;
}

/* The slot that has `name`, or the empty one where it belongs. */
static uint32_t *slot_of(const struct pv_symbol_table *table, const char *name)
{
	for (size_t i = XXH3_64bits(name, strlen(name));; i++) {
		uint32_t *slot = &table->by_name[i & (table->slots - 1)];
		if (!*slot || !strcmp(table->entries.items[*slot - 1].symbol.name, name))
			return slot;
	}
}

static void add_source(struct pv_symbol_table *table, const struct source *source)
{
	for (size_t i = 0; i < source->count; i++) {
		struct pv_table_entry entry;
		if (!read_entry(source, (int)i, &entry))
			continue;
		uint32_t *slot = slot_of(table, entry.symbol.name);
		const struct pv_table_entry *known =
			*slot ? &table->entries.items[*slot - 1] : NULL;
		if (known && known->symbol.address == entry.symbol.address)
			continue;
		table->entries.items[table->entries.count++] = entry;
		if (!known || known->rank < entry.rank)
			*slot = (uint32_t)table->entries.count;
	}
}

void pv_symbol_table_init(struct pv_symbol_table *table, const struct pv_elf *file,
			  const struct pv_elf *debug)
{
	struct source exported = find_source(file, ".dynsym");
	struct source all = find_source(file, ".symtab");
	if (!all.count)
		all = find_source(debug, ".symtab");
	size_t count = exported.count + all.count;
	table->slots = 1;
	while (table->slots <= 2 * count)
		table->slots *= 2;
	table->by_name = calloc(table->slots, sizeof(*table->by_name));
	if (!table->by_name || !pv_vec_reserve(&table->entries, count) || !table->entries.items)
		return;
	add_source(table, &exported);
	add_source(table, &all);
}

void pv_symbol_table_deinit(struct pv_symbol_table *table)
{
	pv_vec_deinit(&table->entries);
	pv_vec_deinit(&table->by_address);
	free(table->by_name);
}

const struct pv_symbol *pv_symbol_table_find(const struct pv_symbol_table *table, const char *name)
{
	uint32_t found = table->entries.count ? *slot_of(table, name) : 0;
	return found ? &table->entries.items[found - 1].symbol : NULL;
}

/* The best of several at one address comes last, where a search ends. */
static int compare_positions(const void *left, const void *right)
{
	const struct pv_table_position *a = left, *b = right;
	if (a->address != b->address)
		return PV_COMPARE(a->address, b->address);
	return a->rank != b->rank ? PV_COMPARE(a->rank, b->rank) : PV_COMPARE(b->entry, a->entry);
}

const struct pv_symbol *pv_symbol_table_near(struct pv_symbol_table *table, pv_addr address,
					     bool after)
{
	if (!table->by_address.count && pv_vec_reserve(&table->by_address, table->entries.count)) {
		for (uint32_t i = 0; i < table->entries.count; i++) {
			const struct pv_table_entry *entry = &table->entries.items[i];
			table->by_address.items[i] =
				(struct pv_table_position){entry->symbol.address, entry->rank, i};
		}
		table->by_address.count = table->entries.count;
		pv_vec_sort(&table->by_address, compare_positions);
	}
	size_t index = pv_vec_count_up_to(&table->by_address, address) - !after;
	return index < table->by_address.count
		       ? &table->entries.items[table->by_address.items[index].entry].symbol
		       : NULL;
}
