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
PV_REQUIRE([libdwarf/libdwarf.h], [dwarf], [dwarf_finish], [libdwarf-dev])
PV_REQUIRE([zstd.h], [zstd], [ZSTD_compress], [libzstd-dev])
PV_REQUIRE([xxhash.h], [xxhash], [XXH3_64bits], [libxxhash-dev])
PV_REQUIRE([jansson.h], [jansson], [json_pack], [libjansson-dev])
PV_REQUIRE([Zydis/Zydis.h], [Zydis], [ZydisDecoderDecodeFull], [libzydis-dev])
AS_IF([test -n "$missing"], [AC_MSG_ERROR([missing libraries. On Debian: apt-get install$missing])])

AC_ARG_ENABLE([sanitizers],
  [AS_HELP_STRING([--enable-sanitizers], [build with ASan and UBSan, for the C tests])])
AS_IF([test "$enable_sanitizers" = yes],
  [SANITIZE_CFLAGS="-fsanitize=address,undefined -fno-sanitize-recover=all"])
AC_SUBST([SANITIZE_CFLAGS])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
