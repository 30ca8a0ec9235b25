ACLOCAL_AMFLAGS = -I m4
AM_CPPFLAGS = -D_GNU_SOURCE -include config.h -I$(srcdir)/lib
AM_CFLAGS = -std=gnu11 -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
	-Wno-unused-parameter -fvisibility=hidden -mpopcnt $(WERROR_CFLAGS) $(SANITIZE_CFLAGS)

# The program and the C tests link all of the library's code; the shared library, which GDB
# loads, exports only what is marked PV_EXPORT.
noinst_LTLIBRARIES = libcore.la
libcore_la_SOURCES =
# libtool cannot install under a prefix that has a space, so install-exec-local installs these two.
noinst_LTLIBRARIES += libprovenance.la
libprovenance_la_LDFLAGS = -module -avoid-version -rpath /unused
libprovenance_la_SOURCES =
libprovenance_la_LIBADD = libcore.la

noinst_PROGRAMS = provenance
provenance_SOURCES =
provenance_LDADD = libcore.la $(READLINE_LIBS)

# Each C test is one cmocka program, and links with LDADD.
check_PROGRAMS =
LDADD = libcore.la -lcmocka
TESTS = $(check_PROGRAMS)

EXTRA_DIST = README.md docs examples scripts testprogs tests .ci .clang-format .clang-tidy .flake8
CLEANFILES =

# `make check` is the C tests, and then the Python ones, which use the built program.
check-c: check-TESTS
check-local: check-TESTS $(FUZZ_CHECK)
	$(AM_V_at)$(MAKE) $(AM_MAKEFLAGS) check-python
check-python: all
	$(AM_V_at)PROVENANCE_BUILD='$(abs_builddir)' $(TEST_PYTHON) -B -m pytest -q \
		-p no:cacheprovider $(PYTEST_FLAGS) '$(abs_srcdir)/tests'
check-fuzz: all
	$(AM_V_at)$(TEST_PYTHON) -B '$(srcdir)/tests/fuzz/run.py' . $(FUZZ_EFFORT)
.PHONY: check-c check-python check-fuzz

install-exec-local: provenance libprovenance.la install-api-library
	$(MKDIR_P) "$(DESTDIR)$(bindir)" "$(DESTDIR)$(libdir)"
	$(INSTALL_PROGRAM) provenance "$(DESTDIR)$(bindir)/provenance"
	$(INSTALL_PROGRAM) .libs/libprovenance.so "$(DESTDIR)$(libdir)/libprovenance.so"
install-data-local: install-loader install-api-data
	$(MKDIR_P) "$(DESTDIR)$(docdir)/docs"
	$(INSTALL_DATA) "$(srcdir)/README.md" "$(srcdir)/COPYING" "$(DESTDIR)$(docdir)"
	$(INSTALL_DATA) "$(srcdir)"/docs/* "$(DESTDIR)$(docdir)/docs"
uninstall-local: uninstall-api
	rm -f "$(DESTDIR)$(bindir)/provenance"
	rm -f "$(DESTDIR)$(libdir)/libprovenance.so" "$(DESTDIR)$(pkgdatadir)/provenance.gdb"
	rm -f "$(DESTDIR)$(docdir)/README.md" "$(DESTDIR)$(docdir)/COPYING"
	for page in "$(srcdir)"/docs/*; do rm -f "$(DESTDIR)$(docdir)/docs/$${page##*/}"; done

# Whole folders are distributed, and running or building in them leaves these.
dist-hook:
	chmod -R u+w '$(distdir)'
	find '$(distdir)' \( -name __pycache__ -o -name .deps -o -name .libs -o -name .dirstamp \
		-o -name '*.o' -o -name '*.hi' \) -prune -exec rm -rf {} +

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
include lib/query/page/files.am
include lib/api/files.am
include cli/files.am
include gdbext/files.am
include tests/files.am
