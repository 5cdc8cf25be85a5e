AC_PREREQ([2.69])
AC_INIT([pgjobq], [0.1.0])
AC_CONFIG_SRCDIR([include/pgjobq.h])
AC_CONFIG_AUX_DIR([build-aux/autotools])
AC_CONFIG_MACRO_DIRS([build-aux/autotools])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_CXX
LT_INIT

PKG_CHECK_MODULES([DEPS], [libpq >= 14 json-c >= 0.15])
PKG_INSTALLDIR

dnl OPTIONAL_MODULE(VARIABLE, MODULE, WHAT NEEDS IT) also sets the conditional HAVE_VARIABLE.
AC_DEFUN([OPTIONAL_MODULE], [
    PKG_CHECK_MODULES([$1], [$2], [have_$1=yes],
                      [have_$1=no; AC_MSG_NOTICE([without $2, $3 will not be built])])
    AM_CONDITIONAL([HAVE_$1], [test "$have_$1" = yes])])
OPTIONAL_MODULE([MICROHTTPD], [libmicrohttpd], [pgjobq-web])
OPTIONAL_MODULE([CURL], [libcurl], [the examples and tests that speak HTTP])
OPTIONAL_MODULE([CHECK], [check], [the tests])

AC_CHECK_PROG([LOWDOWN], [lowdown], [lowdown])
AM_CONDITIONAL([HAVE_LOWDOWN], [test -n "$LOWDOWN"])
AM_CONDITIONAL([HAVE_MAN_PAGES], [test -n "$LOWDOWN" || test -f "$srcdir/man/pgjobq.1"])

AC_SUBST([CHECKING_CFLAGS], [])
AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [CHECKING_CFLAGS=-Werror])

AC_ARG_ENABLE([sanitizers],
    [AS_HELP_STRING([--enable-sanitizers=LIST],
                    [build with -fsanitize=LIST @<:@address,undefined@:>@])],
    [], [enable_sanitizers=no])
AS_IF([test "$enable_sanitizers" = yes], [enable_sanitizers=address,undefined])
AS_IF([test "$enable_sanitizers" != no],
    [CHECKING_CFLAGS="$CHECKING_CFLAGS -fsanitize=$enable_sanitizers -fno-sanitize-recover=all"])

AC_ARG_ENABLE([coverage], [AS_HELP_STRING([--enable-coverage], [build for "make coverage"])])
AS_IF([test "$enable_coverage" = yes],
    [CHECKING_CFLAGS="$CHECKING_CFLAGS --coverage -fprofile-update=atomic -DCOVERAGE"])
AM_CONDITIONAL([COVERAGE], [test "$enable_coverage" = yes])

AC_CONFIG_FILES([Makefile pgjobq.pc:lib/pgjobq.pc.in])
AC_OUTPUT
