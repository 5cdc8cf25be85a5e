include_HEADERS = include/pgjobq.h
pkgconfig_DATA = pgjobq.pc

# Tests link the core directly, to reach what the installed library hides.
noinst_LTLIBRARIES += libpgjobq_core.la
libpgjobq_core_la_SOURCES = \
	lib/version.c \
	lib/db/clock.c lib/db/clock.h \
	lib/db/error.c lib/db/error.h \
	lib/db/explain.c lib/db/explain.h \
	lib/db/hosts.c lib/db/hosts.h \
	lib/db/json_check.c lib/db/json_check.h \
	lib/db/json_parse.c lib/db/json_parse.h \
	lib/db/link.c lib/db/link.h \
	lib/db/params.c lib/db/params.h \
	lib/db/sql_files.h \
	lib/db/text.c lib/db/text.h \
	lib/job/call.c \
	lib/job/duration.c lib/job/duration.h \
	lib/job/job.c lib/job/job.h \
	lib/job/policy.c lib/job/policy.h \
	lib/job/registry.c lib/job/registry.h \
	lib/job/sized.c lib/job/sized.h \
	lib/client/admin.c \
	lib/client/batch.c lib/client/batch.h \
	lib/client/call.c lib/client/call.h \
	lib/client/chain.c \
	lib/client/discard.c \
	lib/client/dispatch.c \
	lib/client/handle.c lib/client/handle.h \
	lib/client/job.c \
	lib/client/limiter.c \
	lib/client/migrate.c \
	lib/client/options.c lib/client/options.h \
	lib/client/run.c \
	lib/client/schedule.c \
	lib/client/select.c \
	lib/client/without_database.h \
	lib/worker/chores.c lib/worker/chores.h \
	lib/worker/claim.c lib/worker/claim.h \
	lib/worker/delivery.c lib/worker/delivery.h \
	lib/worker/details.c lib/worker/details.h \
	lib/worker/dispatcher.c lib/worker/dispatcher.h \
	lib/worker/events.c lib/worker/events.h \
	lib/worker/exchange.c lib/worker/exchange.h \
	lib/worker/history.c lib/worker/history.h \
	lib/worker/lease.c lib/worker/lease.h \
	lib/worker/ledger.c lib/worker/ledger.h \
	lib/worker/line.c lib/worker/line.h \
	lib/worker/pace.c lib/worker/pace.h \
	lib/worker/pool.c lib/worker/pool.h \
	lib/worker/round.c lib/worker/round.h \
	lib/worker/runner.c lib/worker/runner.h \
	lib/worker/runs.c lib/worker/runs.h \
	lib/worker/settings.c lib/worker/settings.h \
	lib/worker/settle.c lib/worker/settle.h \
	lib/worker/shutdown.c lib/worker/shutdown.h \
	lib/worker/slots.c lib/worker/slots.h \
	lib/worker/state.h \
	lib/worker/transaction.c lib/worker/transaction.h \
	lib/worker/worker.c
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

lib/db/sql_files.c: $(sql_migrations) $(sql_functions) $(sql_migrate_steps) build-aux/embed.sh Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && { \
	    $(embed) db/sql_files.h sql_file pjq_migrations $(sql_migrations:%=$(srcdir)/%) && \
	    $(embed) db/sql_files.h sql_file pjq_functions $(sql_functions:%=$(srcdir)/%) && \
	    $(embed) db/sql_files.h sql_file pjq_migrate_steps $(sql_migrate_steps:%=$(srcdir)/%); \
	} >$@.tmp && mv $@.tmp $@

CLEANFILES += lib/db/sql_files.c
EXTRA_DIST += lib/pgjobq.map
