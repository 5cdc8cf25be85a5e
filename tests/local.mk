# A suite needs no variables of its own: tests/NAME_test is built from tests/NAME_test.c and these.
LDADD = tests/support/libsupport.la libpgjobq_core.la $(CHECK_LIBS)

TESTS = \
	tests/demo_test \
	tests/admin/access_test \
	tests/admin/cron_test \
	tests/admin/failed_test \
	tests/admin/schedule_test \
	tests/admin/steer_test \
	tests/admin/views_test \
	tests/batch/batches_test \
	tests/batch/chains_test \
	tests/batch/concurrency_test \
	tests/batch/csv_example_test \
	tests/batch/library_test \
	tests/batch/random_test \
	tests/cli/admin_test \
	tests/cli/common_test \
	tests/cli/dispatch_test \
	tests/cli/usage_test \
	tests/cli/workflow_test \
	tests/client/admin_test \
	tests/client/dispatch_test \
	tests/client/embedded_test \
	tests/client/handle_test \
	tests/client/handler_test \
	tests/client/header_test \
	tests/client/json_check_test \
	tests/client/migrate_test \
	tests/client/run_test \
	tests/client/service_example_test \
	tests/docs/manual_test \
	tests/docs/steps_test \
	tests/faults/database_test \
	tests/faults/outage_test \
	tests/faults/plans_test \
	tests/faults/pooler_test \
	tests/faults/proxy_test \
	tests/faults/shortage_test \
	tests/limits/debounce_test \
	tests/limits/limiter_calls_test \
	tests/limits/limiter_test \
	tests/limits/overlap_test \
	tests/limits/unique_test \
	tests/support/support_test \
	tests/unit/pace_test \
	tests/unit/policy_test \
	tests/unit/slots_test \
	tests/work/basics_test \
	tests/work/console_test \
	tests/work/crashes_test \
	tests/work/handlers_test \
	tests/work/modules_test \
	tests/work/retries_test \
	tests/work/shortcut_test \
	tests/work/shutdown_test
check_PROGRAMS += $(TESTS)
tests_cli_common_test_LDADD = libcommon.la $(LDADD)

# The suites that .ci/run also runs under ThreadSanitizer.
threaded_tests = tests/client/embedded_test tests/client/handler_test \
	tests/client/service_example_test

if HAVE_CURL
TESTS += tests/client/mail_example_test
endif

if HAVE_MICROHTTPD
TESTS += tests/web/access_test tests/web/pages_test tests/web/server_test
tests_web_access_test_SOURCES = tests/web/access_test.c $(web_test_sources)
tests_web_pages_test_SOURCES = tests/web/pages_test.c $(web_test_sources)
tests_web_server_test_SOURCES = tests/web/server_test.c $(web_test_sources)
web_test_sources = tests/web/web.c tests/web/web.h
endif

EXTRA_DIST += \
	tests/batch/batches.h tests/client/client.h tests/client/every_macro.c \
	tests/client/smtp-server tests/docs/follow tests/faults/faults.h tests/fuzz/backoff.c \
	tests/fuzz/backoff.seeds tests/fuzz/duration.c tests/fuzz/duration.seeds tests/fuzz/fuzz.h \
	tests/fuzz/json.c tests/fuzz/json.seeds tests/fuzz/run tests/limits/scenario.h \
	tests/soak/check.sql tests/soak/load.sql tests/support/scratch-postgres \
	tests/support/scripted.sql tests/web/browser tests/web/sample.sql tests/web/webdriver.sh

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

check_LTLIBRARIES += tests/faults/failing_malloc.la
tests_faults_failing_malloc_la_LDFLAGS = $(module_ldflags)

check_PROGRAMS += tests/faults/proxy
tests_faults_proxy_LDADD =

# Lets the pages' own pkg-config commands build against this tree, with warnings as errors.
EXTRA_tests_docs_steps_test_DEPENDENCIES = tests/docs/pgjobq.pc
CLEANFILES += tests/docs/pgjobq.pc

tests/docs/pgjobq.pc: pgjobq.pc Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && sed -e 's|^libdir=.*|libdir=$(abs_builddir)/.libs|' \
	    -e 's|^includedir=.*|includedir=$(abs_srcdir)/include|' \
	    -e 's|^Cflags:.*|& -Wall -Werror $(CHECKING_CFLAGS)|' pgjobq.pc >$@

.PHONY: check-browser
check-browser: all
	$(uninstalled) && $(srcdir)/tests/web/browser

check_PROGRAMS += tests/soak/endurance tests/soak/soak

SOAK_SEED = 1
SOAK_SECONDS = 30
SOAK_SHORTCUT = 1

.PHONY: soak
soak: all
	@$(MAKE) $(AM_MAKEFLAGS) tests/soak/soak tests/faults/proxy tests/support/scripted.la
	@SOAK_SEED=$(SOAK_SEED) SOAK_SECONDS=$(SOAK_SECONDS) SOAK_SHORTCUT=$(SOAK_SHORTCUT) \
	    CK_TIMEOUT_MULTIPLIER=0 tests/soak/soak

.PHONY: endurance
endurance: all
	@$(MAKE) $(AM_MAKEFLAGS) tests/soak/endurance tests/support/scripted.la
	@CK_TIMEOUT_MULTIPLIER=0 tests/soak/endurance
