web_pages = \
	bar.html batch-table.html batch.html batches.html chart-row.html charts.html charts.js \
	failed-filter.html failed.html failure-buttons.html failure-table.html icon.svg \
	job-table.html job.html layout.html limiters.html live.js message.html overview.html \
	queue-table.html queue.html queues.html schedules.html search.html sign-in.html style.css \
	units.js workers.html
web_queries = \
	batch.sql batches.sql charts.sql failed.sql job.sql limiters.sql metrics.sql overview.sql \
	payload.sql queue.sql queues.sql schedules.sql search.sql settings.sql workers.sql
web_files = $(web_pages:%=bin/pgjobq-web/pages/%) $(web_queries:%=sql/web/%)

man_sources += man/pgjobq-web.1.md
EXTRA_DIST += $(web_files) man/pgjobq-web.png tests/web/browser tests/web/webdriver.sh \
	tests/web/sample.sql

if HAVE_MICROHTTPD
bin_PROGRAMS += pgjobq-web
pgjobq_web_SOURCES = \
	bin/pgjobq-web/access.c bin/pgjobq-web/access.h bin/pgjobq-web/actions.c \
	bin/pgjobq-web/actions.h bin/pgjobq-web/database.c bin/pgjobq-web/database.h \
	bin/pgjobq-web/files.c bin/pgjobq-web/files.h bin/pgjobq-web/format.c \
	bin/pgjobq-web/format.h bin/pgjobq-web/listener.c bin/pgjobq-web/listener.h \
	bin/pgjobq-web/main.c bin/pgjobq-web/metrics.c bin/pgjobq-web/metrics.h \
	bin/pgjobq-web/pages.c bin/pgjobq-web/pages.h bin/pgjobq-web/request.c \
	bin/pgjobq-web/request.h bin/pgjobq-web/server.c bin/pgjobq-web/server.h \
	bin/pgjobq-web/template.c bin/pgjobq-web/template.h bin/pgjobq-web/token.c \
	bin/pgjobq-web/token.h
nodist_pgjobq_web_SOURCES = bin/pgjobq-web/embedded.c
pgjobq_web_CPPFLAGS = $(AM_CPPFLAGS) $(MICROHTTPD_CFLAGS)
pgjobq_web_LDADD = libcommon.la libpgjobq.la $(MICROHTTPD_LIBS)

bin/pgjobq-web/embedded.c: $(web_files) build-aux/embed.sh Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
	    $(embed) pgjobq-web/files.h file files $(web_files:%=$(srcdir)/%) >$@.tmp && mv $@.tmp $@
CLEANFILES += bin/pgjobq-web/embedded.c

web_tests = tests/web/access_test tests/web/pages_test tests/web/server_test
check_PROGRAMS += $(web_tests)
TESTS += $(web_tests)
tests_web_access_test_SOURCES = tests/web/access_test.c $(web_test_sources)
tests_web_pages_test_SOURCES = tests/web/pages_test.c $(web_test_sources)
tests_web_server_test_SOURCES = tests/web/server_test.c $(web_test_sources)
web_test_sources = tests/web/web.c tests/web/web.h
endif

.PHONY: check-browser
check-browser: all
	$(uninstalled) && $(srcdir)/tests/web/browser
