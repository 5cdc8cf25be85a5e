libpgjobq_core_la_SOURCES += \
	lib/db/json_check.c lib/db/json_check.h \
	lib/db/json_parse.c lib/db/json_parse.h \
	lib/client/admin.c \
	lib/client/call.c lib/client/call.h \
	lib/client/discard.c \
	lib/client/dispatch.c \
	lib/client/handle.c lib/client/handle.h \
	lib/client/job.c \
	lib/client/migrate.c \
	lib/client/options.c lib/client/options.h \
	lib/client/run.c \
	lib/client/select.c \
	lib/client/without_database.h

sql_migrate_steps = sql/migrate/1_settings.sql sql/migrate/2_start.sql sql/migrate/3_finish.sql
nodist_libpgjobq_core_la_SOURCES += lib/client/migrate_steps.c

lib/client/migrate_steps.c: $(sql_migrate_steps) build-aux/embed.sh
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(embed) db/sql_files.h sql_file pjq_migrate_steps \
	    $(sql_migrate_steps:%=$(srcdir)/%) >$@.tmp && mv $@.tmp $@

CLEANFILES += lib/client/migrate_steps.c
EXTRA_DIST += $(sql_migrate_steps)

client_tests = \
	tests/client/admin_test \
	tests/client/dispatch_test \
	tests/client/embedded_test \
	tests/client/handle_test \
	tests/client/handler_test \
	tests/client/header_test \
	tests/client/json_check_test \
	tests/client/migrate_test \
	tests/client/run_test \
	tests/client/service_example_test
check_PROGRAMS += $(client_tests)
TESTS += $(client_tests)
threaded_tests += tests/client/embedded_test tests/client/handler_test \
	tests/client/service_example_test
EXTRA_DIST += tests/client/client.h tests/client/every_macro.c tests/client/smtp-server

check_PROGRAMS += examples/service
examples_service_LDADD = libpgjobq.la
examples_service_LDFLAGS = -no-install

if HAVE_CURL
check_LTLIBRARIES += examples/mail.la
examples_mail_la_CPPFLAGS = $(AM_CPPFLAGS) $(CURL_CFLAGS)
examples_mail_la_LDFLAGS = $(module_ldflags)
examples_mail_la_LIBADD = libpgjobq.la $(CURL_LIBS)
check_PROGRAMS += tests/client/mail_example_test
TESTS += tests/client/mail_example_test
endif

EXTRA_DIST += tests/fuzz/run tests/fuzz/fuzz.h \
	tests/fuzz/backoff.c tests/fuzz/backoff.seeds \
	tests/fuzz/duration.c tests/fuzz/duration.seeds \
	tests/fuzz/json.c tests/fuzz/json.seeds

man_sources += \
	man/pgjobq_dispatch.3.md \
	man/pgjobq_job.3.md \
	man/pgjobq_migrate.3.md \
	man/pgjobq_open.3.md \
	man/pgjobq_register.3.md \
	man/pgjobq_retry.3.md \
	man/pgjobq_run.3.md \
	man/pgjobq_worker.3.md
