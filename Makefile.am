ACLOCAL_AMFLAGS = -I build-aux/autotools

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/include -I$(srcdir)/lib -I$(srcdir)/bin -I$(srcdir)/tests \
	$(DEPS_CFLAGS) $(CHECK_CFLAGS)
warnings = -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wold-style-definition \
	-Wwrite-strings -Wpointer-arith -Wundef -Wvla -Wformat-security -Wno-format-zero-length
AM_CFLAGS = -std=c11 -pthread -fvisibility=hidden $(warnings) $(CHECKING_CFLAGS)
AM_CXXFLAGS = -pthread -Wall -Wextra $(CHECKING_CFLAGS)
# Each file is compiled once: the static library is made from the shared one's objects.
AM_LIBTOOLFLAGS = --tag=disable-static
LIBS = $(DEPS_LIBS) -lm

# Without -rpath, libtool would not make a shared object of a module that is never installed.
module_ldflags = -module -avoid-version -shared -rpath /nowhere

# Lets a recipe run the programs themselves, which libtool keeps in .libs behind wrapper scripts.
uninstalled = export PATH="$(abs_builddir)/.libs:$$PATH" LD_LIBRARY_PATH="$(abs_builddir)/.libs"

embed = $(SHELL) $(srcdir)/build-aux/embed.sh

EXTRA_PROGRAMS =
noinst_LTLIBRARIES =
check_PROGRAMS =
check_LTLIBRARIES =
CLEANFILES =
EXTRA_DIST = bootstrap build-aux/embed.sh .clang-format .clang-tidy

include sql/local.mk
include lib/local.mk
include bin/local.mk
include man/local.mk
include examples/local.mk
include tests/local.mk
include tests/bench/local.mk
include build-aux/package.mk
include build-aux/coverage.mk
