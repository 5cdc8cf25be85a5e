# A suite needs no variables of its own: tests/NAME_test is built from tests/NAME_test.c and these.
LDADD = tests/support/libsupport.la libpgjobq_core.la $(CHECK_LIBS)

# Without -rpath, libtool would not make a shared object of a module that is never installed.
module_ldflags = -module -avoid-version -shared -rpath /nowhere

# Lets a recipe run the programs themselves, which libtool keeps in .libs behind wrapper scripts.
uninstalled = export PATH="$(abs_builddir)/.libs:$$PATH" LD_LIBRARY_PATH="$(abs_builddir)/.libs"

scripted_sources = tests/support/scripted.c tests/support/scripted.h \
	tests/support/record.c tests/support/record.h

check_LTLIBRARIES += tests/support/libsupport.la
tests_support_libsupport_la_SOURCES = tests/support/main.c tests/support/support.h \
	tests/support/test.c tests/support/test.h \
	tests/support/database.c tests/support/database.h \
	tests/support/program.c tests/support/program.h \
	tests/support/server.c tests/support/server.h \
	$(scripted_sources)
tests_support_libsupport_la_CPPFLAGS = $(AM_CPPFLAGS) \
	-DSOURCE_DIR='"$(abs_srcdir)"' -DBUILD_DIR='"$(abs_builddir)"'

check_LTLIBRARIES += tests/support/scripted.la
tests_support_scripted_la_SOURCES = $(scripted_sources)
tests_support_scripted_la_LDFLAGS = $(module_ldflags)
tests_support_scripted_la_LIBADD = libpgjobq.la

check_PROGRAMS += tests/support/support_test
TESTS += tests/support/support_test

EXTRA_DIST += tests/support/scratch-postgres tests/support/scripted.sql
