#include "runtime/runtime.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/gambit/detect.h"
#include "runtime/ghc/detect.h"
#include "runtime/ocaml/detect.h"
#include "runtime/ocaml/safe_point.h"
#include "runtime/ruby/detect.h"
#include "runtime/safe_point.h"

static const struct {
	const char *language;
	/* Leaves `runtime` NULL if the program is not its own, and fails if it is but is unusable.
	 */
	struct pv_error *(*detect)(struct pv_target *target, struct pv_symbols *symbols,
				   const char *assumed, struct pv_runtime **runtime);
	/* NULL if each collection makes system calls anyway. */
	bool (*safe_point)(struct pv_symbols *symbols, struct pv_safe_point *point);
	/* Strings that such a program has, however it is linked or stripped. */
	const char *markers[2];
} runtimes[] = {
	{"Haskell", pv_ghc_detect, NULL, {"GHCRTS", "libHSrts"}},
	{"OCaml", pv_ocaml_detect, pv_ocaml_safe_point, {"OCAMLRUNPARAM", "libasmrun"}},
	{"Ruby", pv_ruby_detect, NULL, {"ruby_run_node", "RUBY_GC_HEAP_"}},
	{"Scheme", pv_gambit_detect, NULL, {"libgambit.so", "___gstate0"}},
};

struct pv_error *pv_runtime_detect(struct pv_target *target, struct pv_symbols *symbols,
				   const char *assumed, struct pv_runtime **runtime)
{
	*runtime = NULL;
	for (size_t i = 0; i < PV_COUNT(runtimes); i++) {
		PV_TRY(runtimes[i].detect(target, symbols, assumed, runtime));
		if (*runtime)
			return NULL;
	}
	return pv_error(
		PV_ERR_NO_RUNTIME,
		"This is not a Haskell program, nor a native OCaml, Ruby or Gambit one: it has the "
		"runtime system of none, and so no heap to examine. If it is a launcher, use the "
		"command that it starts.");
}

bool pv_safe_point_find(struct pv_symbols *symbols, struct pv_safe_point *point)
{
	for (size_t i = 0; i < PV_COUNT(runtimes); i++) {
		*point = (struct pv_safe_point){0};
		if (runtimes[i].safe_point && runtimes[i].safe_point(symbols, point))
			return true;
	}
	return false;
}

static const char *language_in(const void *bytes, size_t size)
{
	for (size_t i = 0; i < PV_COUNT(runtimes); i++) {
		for (size_t j = 0; j < PV_COUNT(runtimes[i].markers); j++) {
			const char *marker = runtimes[i].markers[j];
			if (memmem(bytes, size, marker, strlen(marker)))
				return runtimes[i].language;
		}
	}
	return NULL;
}

const char *pv_runtime_language_of(const char *path)
{
	struct stat status;
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return NULL;
	void *bytes = fstat(fd, &status)
			      ? MAP_FAILED
			      : mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	close(fd);
	if (bytes == MAP_FAILED)
		return NULL;
	const char *language = language_in(bytes, status.st_size);
	munmap(bytes, status.st_size);
	return language;
}
