bin_PROGRAMS += pgjobq-work
pgjobq_work_SOURCES = bin/pgjobq-work/main.c bin/pgjobq-work/clock.h \
	bin/pgjobq-work/command.c bin/pgjobq-work/command.h \
	bin/pgjobq-work/handlers.c bin/pgjobq-work/handlers.h \
	bin/pgjobq-work/log.c bin/pgjobq-work/log.h \
	bin/pgjobq-work/module.c bin/pgjobq-work/module.h \
	bin/pgjobq-work/outlet.c bin/pgjobq-work/outlet.h \
	bin/pgjobq-work/settings.c bin/pgjobq-work/settings.h \
	bin/pgjobq-work/signals.c bin/pgjobq-work/signals.h \
	bin/pgjobq-work/statement.c bin/pgjobq-work/statement.h \
	bin/pgjobq-work/systemd.c bin/pgjobq-work/systemd.h \
	bin/pgjobq-work/title.c bin/pgjobq-work/title.h \
	bin/pgjobq-work/watch.c bin/pgjobq-work/watch.h
pgjobq_work_LDADD = libcommon.la libpgjobq.la

work_tests = tests/work/basics_test tests/work/retries_test tests/work/crashes_test \
	tests/work/shutdown_test tests/work/handlers_test tests/work/modules_test \
	tests/work/console_test
check_PROGRAMS += $(work_tests)
TESTS += $(work_tests)

man_sources += man/pgjobq-work.1.md man/pgjobq-operations.7.md
dist_doc_DATA = examples/deploy/crontab examples/deploy/pgjobq-work@.service \
	examples/deploy/supervisor.conf
