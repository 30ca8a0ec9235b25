/* The target's memory as an emulated function sees it: with a stack, and with its own stores. */
#include "runtime/emulator/cpu.h"

#define MOST_COPIES 4096

static bool fill(struct pv_emulator *cpu, pv_addr start, struct pv_known_page *page)
{
	uint64_t depth = start - (PV_EMULATOR_STACK_TOP - PV_STACK_BYTES);
	uint8_t *own = depth < PV_STACK_BYTES ? cpu->stack + depth : NULL;
	for (size_t i = 0; !own && i < cpu->copied; i++)
		own = cpu->copies.items[i].address == start ? cpu->copies.items[i].bytes : NULL;
	const uint8_t *bytes = own ? own : (const uint8_t *)pv_memory_at(cpu->memory, start);
	if (bytes)
		*page = (struct pv_known_page){start + PV_PAGE_SIZE - 1, bytes, own};
	return bytes;
}

static bool copy(struct pv_emulator *cpu, pv_addr start, struct pv_known_page *page)
{
	if (cpu->copied == MOST_COPIES)
		return false;
	if (cpu->copied == cpu->copies.count) {
		struct pv_copied_page spare = {.bytes = malloc(PV_PAGE_SIZE)};
		if (!spare.bytes || !pv_vec_push(&cpu->copies, spare)) {
			free(spare.bytes);
			pv_memory_fail(cpu->memory, pv_error_no_memory());
			return false;
		}
	}
	struct pv_copied_page *made = &cpu->copies.items[cpu->copied++];
	made->address = start;
	page->bytes = page->writable = memcpy(made->bytes, page->bytes, PV_PAGE_SIZE);
	return true;
}

static struct pv_known_page *page_at(struct pv_emulator *cpu, pv_addr address, bool to_write)
{
	struct pv_known_page *page = pv_cpu_page(cpu, address);
	pv_addr start = address - address % PV_PAGE_SIZE;
	if ((page->address == start + PV_PAGE_SIZE - 1 || fill(cpu, start, page)) &&
	    (!to_write || page->writable || copy(cpu, start, page)))
		return page;
	cpu->failed = true;
	return NULL;
}

void pv_cpu_read(struct pv_emulator *cpu, pv_addr address, void *bytes, size_t size)
{
	const struct pv_known_page *page;
	for (size_t done = 0; done < size && (page = page_at(cpu, address + done, false));) {
		size_t offset = (address + done) % PV_PAGE_SIZE;
		size_t length = PV_MIN(size - done, PV_PAGE_SIZE - offset);
		memcpy((char *)bytes + done, page->bytes + offset, length);
		done += length;
	}
}

void pv_cpu_write(struct pv_emulator *cpu, pv_addr address, const void *bytes, size_t size)
{
	const struct pv_known_page *page;
	for (size_t done = 0; done < size && (page = page_at(cpu, address + done, true));) {
		size_t offset = (address + done) % PV_PAGE_SIZE;
		size_t length = PV_MIN(size - done, PV_PAGE_SIZE - offset);
		memcpy(page->writable + offset, (const char *)bytes + done, length);
		done += length;
	}
}

void pv_cpu_undo_stores(struct pv_emulator *cpu)
{
	while (cpu->copied)
		pv_cpu_page(cpu, cpu->copies.items[--cpu->copied].address)->address = 0;
}

void pv_emulator_forget(struct pv_emulator *emulator)
{
	if (emulator->load_count)
		memset(emulator->known, 0, sizeof(emulator->known));
	emulator->load_count = 0;
	emulator->has_looped = false;
}
