ACLOCAL_AMFLAGS = -I m4
AM_CPPFLAGS = -D_GNU_SOURCE -include config.h -I$(srcdir)/lib
AM_CFLAGS = -std=gnu11 -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
	-Wno-unused-parameter -fvisibility=hidden $(SANITIZE_CFLAGS)

# The program and the C tests link all of the library's code; the shared library, which GDB
# loads, exports only what is marked PV_EXPORT.
noinst_LTLIBRARIES = libcore.la
libcore_la_SOURCES =
lib_LTLIBRARIES = libprovenance.la
libprovenance_la_SOURCES =
libprovenance_la_LIBADD = libcore.la

bin_PROGRAMS = provenance
provenance_SOURCES =
provenance_LDADD = libcore.la

# Each C test is one cmocka program, and links with LDADD.
check_PROGRAMS =
LDADD = libcore.la -lcmocka
TESTS = $(check_PROGRAMS)
# Programs that only the Python tests run.
noinst_PROGRAMS =

EXTRA_DIST = README.md docs scripts testprogs
CLEANFILES =

include lib/base/files.am
include lib/symbols/files.am
include lib/target/files.am
include lib/timeline/files.am
include lib/replay/files.am
include lib/runtime/files.am
include lib/analysis/files.am
include lib/session/files.am
include lib/render/files.am
include lib/query/files.am
include cli/files.am
include gdbext/files.am
include tests/files.am
