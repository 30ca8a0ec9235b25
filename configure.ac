AC_INIT([Provenance], [0.1.0], [], [provenance])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_SRCDIR([lib/base/error.h])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
LT_INIT([disable-static])

AC_CANONICAL_HOST
AS_CASE([$host], [x86_64-*linux*], [], [AC_MSG_ERROR([Provenance runs on x86-64 Linux only, not on $host])])

dnl PV_REQUIRE(HEADER, LIBRARY, FUNCTION, DEBIAN-PACKAGE)
missing=
AC_DEFUN([PV_REQUIRE], [
  AC_CHECK_HEADER([$1], [AC_SEARCH_LIBS([$3], [$2], [], [missing="$missing $4"])],
                  [missing="$missing $4"])])
PV_REQUIRE([gelf.h], [elf], [elf_begin], [libelf-dev])
dnl Later releases of libdwarf have a .pc file, and keep their headers in a folder that it names.
CPPFLAGS="$CPPFLAGS $(pkg-config --cflags libdwarf 2>/dev/null)"
AC_CHECK_HEADERS([libdwarf.h], [dwarf_header=libdwarf.h], [dwarf_header=libdwarf/libdwarf.h])
PV_REQUIRE([$dwarf_header], [dwarf], [dwarf_finish], [libdwarf-dev])
PV_REQUIRE([zstd.h], [zstd], [ZSTD_compress], [libzstd-dev])
PV_REQUIRE([zlib.h], [z], [deflate], [zlib1g-dev])
PV_REQUIRE([xxhash.h], [xxhash], [XXH3_64bits], [libxxhash-dev])
PV_REQUIRE([jansson.h], [jansson], [json_pack], [libjansson-dev])
PV_REQUIRE([Zydis/Zydis.h], [Zydis], [ZydisDecoderDecodeFull], [libzydis-dev])
PV_REQUIRE([math.h], [m], [log], [libc6-dev])
dnl For the program alone: GDB has a readline of its own, which the library must not disturb.
library_libs=$LIBS
PV_REQUIRE([readline/readline.h], [readline], [rl_check_signals], [libreadline-dev])
AC_SUBST([READLINE_LIBS], [-lreadline])
LIBS=$library_libs
AS_IF([test -n "$missing"], [AC_MSG_ERROR([missing libraries. On Debian: apt-get install$missing])])

dnl The charts of `report`. The file is copied into the library, and from there into each page.
AC_ARG_WITH([chartjs],
  [AS_HELP_STRING([--with-chartjs=FILE], [the browser build of Chart.js, for report])],
  [], [with_chartjs=check])
AC_MSG_CHECKING([for Chart.js])
CHARTJS=
AS_CASE([$with_chartjs], [no], [],
  [yes|check],
  [for file in chart.umd.min.js chart.umd.js chart.min.js; do
     file=/usr/share/javascript/chart.js/$file
     test -n "$CHARTJS" || test ! -r "$file" || CHARTJS=$file
   done],
  [CHARTJS=$(realpath -e -- "$with_chartjs") || AC_MSG_ERROR([there is no file $with_chartjs])])
AC_MSG_RESULT([${CHARTJS:-no}])
AS_IF([test -n "$CHARTJS" && grep -qiE '</script|<!--' "$CHARTJS"],
  [AC_MSG_ERROR([$CHARTJS has HTML tags in it, so it cannot go into a page])])
AS_CASE([$CHARTJS:$with_chartjs],
  [:yes], [AC_MSG_ERROR([Chart.js is missing. On Debian: apt-get install libjs-chart.js])],
  [:check], [AC_MSG_WARN([Chart.js is missing, so reports will have no charts.
On Debian: apt-get install libjs-chart.js. Elsewhere: --with-chartjs=FILE])])
AC_SUBST([CHARTJS])

dnl What lib/symbols/dwarf_compat.c needs to know.
dnl PV_DWARF_CALL(MACRO, DESCRIPTION, CALL)
AC_DEFUN([PV_DWARF_CALL], [
  AC_MSG_CHECKING([whether $2])
  AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[#include <$dwarf_header>]], [[$3;]])],
                    [AC_MSG_RESULT([yes]); AC_DEFINE([$1], [1], [Define if $2.])],
                    [AC_MSG_RESULT([no])])])
PV_DWARF_CALL([HAVE_DWARF_INIT_ACCESS], [dwarf_init_b takes an access mode],
              [dwarf_init_b(0, 0, 0, 0, 0, 0, 0)])
PV_DWARF_CALL([HAVE_DWARF_FINISH_ERROR], [dwarf_finish takes an error], [dwarf_finish(0, 0)])
AC_CHECK_FUNCS([dwarf_dealloc_ranges dwarf_dealloc_fde_cie_list])
AC_CHECK_MEMBERS([Dwarf_Regtable_Entry3.dw_offset], [], [], [[#include <$dwarf_header>]])

AC_ARG_ENABLE([sanitizers],
  [AS_HELP_STRING([--enable-sanitizers], [build with ASan and UBSan, for the C tests])])
AS_IF([test "$enable_sanitizers" = yes],
  [SANITIZE_CFLAGS="-fsanitize=address,undefined -fno-sanitize-recover=all"])
AC_ARG_ENABLE([fuzzers],
  [AS_HELP_STRING([--enable-fuzzers], [also build tests/fuzz with libFuzzer; needs CC=clang])])
AS_IF([test "$enable_fuzzers" = yes], [SANITIZE_CFLAGS="$SANITIZE_CFLAGS -fsanitize=fuzzer-no-link"])
AM_CONDITIONAL([FUZZERS], [test "$enable_fuzzers" = yes])
AC_SUBST([SANITIZE_CFLAGS])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AS_IF([test "$enable_werror" = yes], [WERROR_CFLAGS=-Werror])
AC_SUBST([WERROR_CFLAGS])

dnl The system's own first: that is the one to which its packages add pytest.
AC_ARG_VAR([TEST_PYTHON], [the Python, with pytest and pexpect, that runs the tests])
AC_PATH_PROG([TEST_PYTHON], [python3], [python3], [/usr/bin$PATH_SEPARATOR$PATH])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
