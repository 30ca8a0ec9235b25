/*
 * Prints what lib/symbols says about an ELF file, for tests to compare with binutils.
 * Usage: symbolize FILE LOAD-ADDRESS, then one request a line: an address, FILE:LINE or a name.
 */
#include <stdio.h>
#include <string.h>

#include "symbols/symbols.h"

static const char *or_unknown(const char *text)
{
	return text ? text : "?";
}

static void print_address(struct pv_symbols *symbols, pv_addr address)
{
	struct pv_symbol symbol = {0};
	struct pv_source source;
	pv_symbols_before(symbols, address, &symbol);
	pv_symbols_source(symbols, address, &source);
	printf("%s %s %s %s %u\n", or_unknown(symbol.name), or_unknown(source.function),
	       or_unknown(source.linkage_name), or_unknown(source.file), source.line);
}

static void print_line(struct pv_symbols *symbols, const char *file, unsigned line)
{
	pv_addr_vec addresses = {0};
	if (pv_succeeded(pv_symbols_line(symbols, file, line, &addresses)))
		pv_vec_each(address, &addresses)
			printf("0x%" PRIx64 " ", *address);
	printf("\n");
	pv_vec_deinit(&addresses);
}

static void answer(struct pv_symbols *symbols, char *request)
{
	struct pv_symbol symbol;
	char *colon = strchr(request, ':');
	if (!strncmp(request, "0x", 2)) {
		print_address(symbols, strtoull(request, NULL, 16));
	} else if (colon) {
		*colon = '\0';
		print_line(symbols, request, (unsigned)strtoul(colon + 1, NULL, 10));
	} else if (pv_symbols_find(symbols, request, &symbol)) {
		printf("0x%" PRIx64 " %" PRIu64 "\n", symbol.address, symbol.size);
	} else {
		printf("?\n");
	}
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	struct pv_image image = {argv[1], argv[1], strtoull(argv[2], NULL, 16), .is_program = true};
	struct pv_symbols *symbols;
	if (!pv_succeeded(pv_symbols_create(&image, 1, &symbols)))
		return 1;
	char request[4096];
	while (fgets(request, sizeof(request), stdin)) {
		request[strcspn(request, "\n")] = '\0';
		answer(symbols, request);
	}
	pv_symbols_destroy(symbols);
	return 0;
}
