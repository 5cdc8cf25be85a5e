include_HEADERS = include/pgjobq.h
pkgconfig_DATA = pgjobq.pc

# Tests link the core directly, to reach what the installed library hides.
noinst_LTLIBRARIES += libpgjobq_core.la
libpgjobq_core_la_SOURCES = lib/version.c lib/db/sql_files.h
nodist_libpgjobq_core_la_SOURCES = lib/db/sql_files.c

lib_LTLIBRARIES = libpgjobq.la
libpgjobq_la_SOURCES =
libpgjobq_la_LIBTOOLFLAGS =
libpgjobq_la_LIBADD = libpgjobq_core.la
libpgjobq_la_LDFLAGS = -version-info 0:0:0 -Wl,--version-script=$(srcdir)/lib/pgjobq.map
EXTRA_libpgjobq_la_DEPENDENCIES = lib/pgjobq.map

# The loader finds a new library in /usr/local/lib only through its cache.
install-exec-hook:
	-test -n "$(DESTDIR)" || test "$$(id -u)" != 0 || PATH="$$PATH:/sbin" ldconfig

embed = $(SHELL) $(srcdir)/build-aux/embed.sh

lib/db/sql_files.c: $(sql_migrations) $(sql_functions) build-aux/embed.sh Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && { \
	    $(embed) db/sql_files.h sql_file pjq_migrations $(sort $(sql_migrations:%=$(srcdir)/%)) && \
	    $(embed) db/sql_files.h sql_file pjq_functions $(sql_functions:%=$(srcdir)/%); \
	} >$@.tmp && mv $@.tmp $@

CLEANFILES += lib/db/sql_files.c
EXTRA_DIST += lib/pgjobq.map build-aux/embed.sh $(sql_migrations) $(sql_functions)
