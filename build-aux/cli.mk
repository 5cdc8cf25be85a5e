noinst_LTLIBRARIES += libcommon.la
libcommon_la_SOURCES = \
	bin/common/flag_value.c bin/common/flag_value.h bin/common/flags.c bin/common/flags.h \
	bin/common/report.c bin/common/report.h bin/common/safe_text.c bin/common/safe_text.h \
	bin/common/suggest.c bin/common/suggest.h

bin_PROGRAMS += pgjobq
pgjobq_LDADD = libcommon.la libpgjobq.la
pgjobq_SOURCES = \
	bin/pgjobq/batch.c bin/pgjobq/batch.h bin/pgjobq/batch_watch.c bin/pgjobq/batch_watch.h \
	bin/pgjobq/cell.c bin/pgjobq/cell.h bin/pgjobq/command.c bin/pgjobq/command.h \
	bin/pgjobq/completion.c bin/pgjobq/confirm.c bin/pgjobq/confirm.h bin/pgjobq/database.c \
	bin/pgjobq/database.h bin/pgjobq/dispatch.c bin/pgjobq/dispatch_lines.c \
	bin/pgjobq/dispatch_lines.h bin/pgjobq/failed.c bin/pgjobq/ids.c bin/pgjobq/ids.h \
	bin/pgjobq/input.c bin/pgjobq/input.h bin/pgjobq/job_flags.c bin/pgjobq/job_flags.h \
	bin/pgjobq/limiter.c bin/pgjobq/main.c bin/pgjobq/make_job.c bin/pgjobq/output.c \
	bin/pgjobq/output.h bin/pgjobq/page.c bin/pgjobq/page.h bin/pgjobq/schedule.c \
	bin/pgjobq/schema.c bin/pgjobq/status.c bin/pgjobq/steer.c bin/pgjobq/table.c \
	bin/pgjobq/table.h bin/pgjobq/why.c

completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = bin/pgjobq/completion/pgjobq
man_sources += man/pgjobq.1.md

cli_tests = tests/cli/common_test tests/cli/usage_test tests/cli/dispatch_test \
	tests/cli/admin_test tests/cli/workflow_test
check_PROGRAMS += $(cli_tests)
TESTS += $(cli_tests)
tests_cli_common_test_LDADD = libcommon.la $(LDADD)
