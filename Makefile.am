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

bin_PROGRAMS =
noinst_PROGRAMS =
EXTRA_PROGRAMS =
noinst_LTLIBRARIES =
check_PROGRAMS =
check_LTLIBRARIES =
TESTS =
threaded_tests =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = .clang-format .clang-tidy
sql_migrations = sql/migrations/001_jobs.sql
sql_functions =
man_sources =

include build-aux/library.mk
include build-aux/tests.mk
include build-aux/demo.mk
include build-aux/bench.mk

include build-aux/lead.mk
include build-aux/client.mk
include build-aux/cli.mk
include build-aux/work.mk
include build-aux/batches.mk
include build-aux/limits.mk
include build-aux/admin.mk
include build-aux/web.mk
include build-aux/faults.mk
include build-aux/docs.mk

include build-aux/man.mk
include build-aux/package.mk
include build-aux/coverage.mk
