#include "symbols/symbols.h"

#include <string.h>

#include "symbols/debug_info.h"
#include "symbols/frames.h"
#include "symbols/table.h"

/* A loaded segment or section, at its link-time address. */
struct extent {
	pv_addr start;
	uint64_t size;
	enum pv_segment kind;
};
typedef PV_VEC(struct extent) extent_vec;

struct module {
	struct pv_image image; /* owns its strings */
	struct pv_elf file;    /* closed if the image is no ELF file */
	struct pv_elf debug;
	pv_addr bias;
	extent_vec segments, sections;
	bool debug_tried, table_read, info_read, frames_read;
	struct pv_symbol_table table;
	struct pv_debug_info *info;
	struct pv_frames *frames, *debug_frames;
};

struct pv_symbols {
	PV_VEC(struct module) modules; /* the program first */
	PV_VEC(struct pv_symbol) restored;
};

static enum pv_segment kind_of(const GElf_Phdr *segment)
{
	if (segment->p_flags & PF_X)
		return PV_SEGMENT_CODE;
	return segment->p_flags & PF_W ? PV_SEGMENT_DATA : PV_SEGMENT_READ_ONLY;
}

static bool read_layout(struct module *module)
{
	GElf_Phdr segment;
	GElf_Shdr header;
	pv_addr anchor = 0;
	for (size_t i = 0; pv_elf_segment(&module->file, i, &segment); i++) {
		if (segment.p_type != PT_LOAD)
			continue;
		if (!module->segments.count)
			anchor = segment.p_vaddr - segment.p_offset;
		if (!pv_vec_push(
			    &module->segments,
			    (struct extent){segment.p_vaddr, segment.p_memsz, kind_of(&segment)}))
			return false;
	}
	for (Elf_Scn *section = NULL; (section = elf_nextscn(module->file.elf, section));)
		if (gelf_getshdr(section, &header) &&
		    (header.sh_flags & (SHF_ALLOC | SHF_TLS)) == SHF_ALLOC &&
		    !pv_vec_push(&module->sections,
				 (struct extent){.start = header.sh_addr, .size = header.sh_size}))
			return false;
	if (module->image.address_is_text && pv_elf_section(&module->file, ".text", &header))
		anchor = header.sh_addr;
	module->bias = module->file.header.e_type == ET_EXEC ? 0 : module->image.address - anchor;
	return true;
}

static bool add_module(struct pv_symbols *symbols, const struct pv_image *image)
{
	if (!pv_vec_push(&symbols->modules, (struct module){.image = *image}))
		return false;
	struct module *module = &symbols->modules.items[symbols->modules.count - 1];
	module->image.path = strdup(image->path);
	module->image.name = strdup(image->name ? image->name : image->path);
	return module->image.path && module->image.name &&
	       (!pv_elf_open(&module->file, image->path) || read_layout(module));
}

struct pv_error *pv_symbols_create(const struct pv_image *images, size_t count,
				   struct pv_symbols **symbols)
{
	struct pv_symbols *made = calloc(1, sizeof(*made));
	bool ok = made;
	for (size_t i = 0; ok && i < count; i++)
		ok = !images[i].is_program || add_module(made, &images[i]);
	for (size_t i = 0; ok && i < count; i++)
		ok = images[i].is_program || add_module(made, &images[i]);
	if (!ok) {
		pv_symbols_destroy(made);
		return pv_error_no_memory();
	}
	*symbols = made;
	return NULL;
}

void pv_symbols_destroy(struct pv_symbols *symbols)
{
	if (!symbols)
		return;
	pv_vec_each(module, &symbols->modules) {
		pv_frames_destroy(module->frames);
		pv_frames_destroy(module->debug_frames);
		pv_debug_info_destroy(module->info);
		pv_symbol_table_deinit(&module->table);
		pv_vec_deinit(&module->segments);
		pv_vec_deinit(&module->sections);
		pv_elf_close(&module->debug);
		pv_elf_close(&module->file);
		free((char *)module->image.path);
		free((char *)module->image.name);
	}
	pv_vec_deinit(&symbols->modules);
	pv_vec_deinit(&symbols->restored);
	free(symbols);
}

static bool has_image(const struct pv_symbols *symbols, const struct pv_image *image)
{
	pv_vec_each(module, &symbols->modules)
		if (module->image.address == image->address &&
		    module->image.is_program == image->is_program &&
		    !strcmp(module->image.path, image->path))
			return !pv_elf_replaced(&module->file, image->path);
	return false;
}

bool pv_symbols_made_from(const struct pv_symbols *symbols, const struct pv_image *images,
			  size_t count)
{
	bool same = symbols->modules.count == count;
	for (size_t i = 0; same && i < count; i++)
		same = has_image(symbols, &images[i]);
	return same;
}

/* Closed, unless the module's DWARF is in a file of its own. */
static const struct pv_elf *debug_file(struct module *module)
{
	if (!module->debug_tried && module->file.elf && !pv_elf_has_dwarf(&module->file))
		pv_elf_open_debug(&module->file, module->image.name, &module->debug);
	module->debug_tried = true;
	return &module->debug;
}

static struct pv_symbol_table *table_of(struct module *module)
{
	if (!module->table_read)
		pv_symbol_table_init(&module->table, &module->file, debug_file(module));
	module->table_read = true;
	return &module->table;
}

static struct pv_debug_info *info_of(struct module *module)
{
	if (!module->info_read && module->file.elf)
		module->info = pv_debug_info_create(debug_file(module)->elf ? &module->debug
									    : &module->file);
	module->info_read = true;
	return module->info;
}

static const struct extent *extent_at(const extent_vec *extents, pv_addr address)
{
	pv_vec_each(extent, extents)
		if (address - extent->start < extent->size)
			return extent;
	return NULL;
}

static struct module *module_at(struct pv_symbols *symbols, pv_addr address)
{
	pv_vec_each(module, &symbols->modules)
		if (extent_at(&module->segments, address - module->bias))
			return module;
	return NULL;
}

static struct module *program_of(struct pv_symbols *symbols)
{
	struct module *first = symbols->modules.items;
	return first && first->image.is_program && first->file.elf ? first : NULL;
}

static struct pv_symbol loaded(const struct module *module, const struct pv_symbol *linked)
{
	struct pv_symbol symbol = *linked;
	symbol.address += module->bias;
	return symbol;
}

bool pv_symbols_find(struct pv_symbols *symbols, const char *name, struct pv_symbol *symbol)
{
	bool found = false;
	pv_vec_each(restored, &symbols->restored) {
		if (strcmp(restored->name, name) != 0)
			continue;
		*symbol = *restored;
		return true;
	}
	pv_vec_each(module, &symbols->modules) {
		const struct pv_symbol *entry = pv_symbol_table_find(table_of(module), name);
		/* ld.so has private copies of libc's functions, which the program never calls. */
		bool decides = entry && (entry->is_global || module->image.is_program);
		if (decides || (entry && !found)) {
			*symbol = loaded(module, entry);
			found = true;
		}
		if (decides)
			break;
	}
	return found;
}

static bool nearest(struct pv_symbols *symbols, pv_addr address, bool after,
		    struct pv_symbol *symbol)
{
	struct module *module = module_at(symbols, address);
	if (!module)
		return false;
	const struct extent *section = extent_at(&module->sections, address - module->bias);
	const struct pv_symbol *found =
		section ? pv_symbol_table_near(table_of(module), address - module->bias, after)
			: NULL;
	if (!found || found->address - section->start >= section->size)
		return false;
	*symbol = loaded(module, found);
	return true;
}

bool pv_symbols_before(struct pv_symbols *symbols, pv_addr address, struct pv_symbol *symbol)
{
	pv_vec_each(restored, &symbols->restored) {
		if (address - restored->address >= restored->size)
			continue;
		*symbol = *restored;
		return true;
	}
	return nearest(symbols, address, false, symbol);
}

bool pv_symbols_after(struct pv_symbols *symbols, pv_addr address, struct pv_symbol *symbol)
{
	return nearest(symbols, address, true, symbol);
}

bool pv_symbols_restore(struct pv_symbols *symbols, const struct pv_symbol *symbol)
{
	return pv_vec_push(&symbols->restored, *symbol);
}

void pv_symbols_each(struct pv_symbols *symbols,
		     bool (*visit)(void *context, const struct pv_symbol *symbol), void *context)
{
	pv_vec_each(module, &symbols->modules) {
		const struct pv_symbol_table *table = table_of(module);
		pv_vec_each(entry, &table->entries) {
			struct pv_symbol symbol = loaded(module, &entry->symbol);
			if (!visit(context, &symbol))
				return;
		}
	}
}

enum pv_segment pv_symbols_segment(struct pv_symbols *symbols, pv_addr address,
				   const struct pv_image **image)
{
	struct module *module = module_at(symbols, address);
	if (image)
		*image = module ? &module->image : NULL;
	return module ? extent_at(&module->segments, address - module->bias)->kind
		      : PV_SEGMENT_NONE;
}

const struct pv_image *pv_symbols_image(struct pv_symbols *symbols, size_t index)
{
	return index < symbols->modules.count ? &symbols->modules.items[index].image : NULL;
}

/* An image that we have handed out is the first member of its module. */
static struct module *module_of(const struct pv_image *image)
{
	return (struct module *)image;
}

bool pv_symbols_is_stripped(struct pv_symbols *symbols, const struct pv_image *image)
{
	struct module *module = module_of(image);
	GElf_Shdr header;
	return !module->file.elf ||
	       (!pv_elf_section(&module->file, ".symtab", &header) && !debug_file(module)->elf);
}

bool pv_symbols_section(struct pv_symbols *symbols, const struct pv_image *image, const char *name,
			struct pv_section *section)
{
	const struct module *module = module_of(image);
	GElf_Shdr header;
	const void *bytes = NULL;
	if (!module || !module->file.elf || !pv_elf_section(&module->file, name, &header))
		return false;
	size_t size = header.sh_size;
	if (header.sh_type != SHT_NOBITS &&
	    !pv_elf_section_bytes(&module->file, name, &bytes, &size))
		return false;
	*section = (struct pv_section){header.sh_addr + module->bias, size, bytes};
	return true;
}

uint64_t pv_symbols_initial_word(struct pv_symbols *symbols, pv_addr address)
{
	const struct module *module = module_at(symbols, address);
	struct pv_section data;
	uint64_t word = 0;
	if (!module || !pv_symbols_section(symbols, &module->image, ".data", &data) || !data.bytes)
		return 0;
	uint64_t offset = address - data.address;
	if (offset < data.size && data.size - offset >= sizeof(word))
		memcpy(&word, data.bytes + offset, sizeof(word));
	return word ? word + module->bias : 0;
}

static struct module *with_frames(struct module *module)
{
	if (module && !module->frames_read) {
		module->frames = pv_frames_create(&module->file);
		module->debug_frames = pv_frames_create(debug_file(module));
		module->frames_read = true;
	}
	return module;
}

bool pv_symbols_function(struct pv_symbols *symbols, pv_addr pc, struct pv_symbol *function)
{
	const struct module *module = with_frames(module_at(symbols, pc));
	struct pv_symbol linked = {.is_function = true, .in_code = true};
	if (!module ||
	    !pv_frames_function(module->frames, pc - module->bias, &linked.address, &linked.size))
		return false;
	*function = loaded(module, &linked);
	return true;
}

bool pv_symbols_program_has_dwarf(struct pv_symbols *symbols)
{
	struct module *program = program_of(symbols);
	return program && (pv_elf_has_dwarf(&program->file) || debug_file(program)->elf);
}

bool pv_symbols_source(struct pv_symbols *symbols, pv_addr pc, struct pv_source *source)
{
	*source = (struct pv_source){0};
	struct module *module = module_at(symbols, pc);
	if (!module || !info_of(module) ||
	    !pv_debug_info_source(module->info, pc - module->bias, source))
		return false;
	if (source->function_start) {
		source->function_start += module->bias;
		source->function_end += module->bias;
	}
	return true;
}

void pv_symbols_neighbours(struct pv_symbols *symbols, pv_addr pc, pv_addr entries[2])
{
	struct module *module = module_at(symbols, pc);
	entries[0] = entries[1] = 0;
	if (module && info_of(module))
		pv_debug_info_neighbours(module->info, pc - module->bias, module->bias, entries);
}

void pv_symbols_each_function(struct pv_symbols *symbols, pv_function_visitor *visit, void *context)
{
	struct module *program = program_of(symbols);
	if (program && info_of(program))
		pv_debug_info_each_function(program->info, program->bias, visit, context);
}

void pv_symbols_each_label(struct pv_symbols *symbols, pv_addr pc, pv_label_visitor *visit,
			   void *context)
{
	struct module *module = pc ? module_at(symbols, pc) : program_of(symbols);
	if (module && info_of(module))
		pv_debug_info_each_label(module->info, pc ? pc - module->bias : 0, module->bias,
					 visit, context);
}

struct pv_error *pv_symbols_line(struct pv_symbols *symbols, const char *file, unsigned line,
				 pv_addr_vec *addresses)
{
	size_t before = addresses->count;
	pv_vec_each(module, &symbols->modules) {
		/* Reading every line of the system's libraries is slow, so it is a last resort. */
		if (addresses->count > before && debug_file(module)->elf)
			continue;
		if (info_of(module))
			PV_TRY(pv_debug_info_line(module->info, file, line, module->bias,
						  addresses));
	}
	return NULL;
}

bool pv_symbols_unwind(struct pv_symbols *symbols, struct pv_regs *regs, bool innermost,
		       bool (*read_word)(void *context, pv_addr address, uint64_t *word),
		       void *context)
{
	/* After a call that never returns, the return address is already in the next function. */
	pv_addr pc = regs->r[PV_RIP] - !innermost;
	const struct module *module = with_frames(module_at(symbols, pc));
	if (!module)
		return false;
	pc -= module->bias;
	return pv_frames_unwind(module->frames, pc, regs, read_word, context) ||
	       pv_frames_unwind(module->debug_frames, pc, regs, read_word, context);
}
