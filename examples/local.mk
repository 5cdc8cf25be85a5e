check_PROGRAMS += examples/demo/set-state
examples_demo_set_state_LDADD = libpgjobq.la
examples_demo_set_state_LDFLAGS = -no-install

check_LTLIBRARIES += examples/demo/population.la
examples_demo_population_la_LIBADD = libpgjobq.la
examples_demo_population_la_LDFLAGS = $(module_ldflags)

check_PROGRAMS += examples/service
examples_service_LDADD = libpgjobq.la
examples_service_LDFLAGS = -no-install

if HAVE_CURL
check_LTLIBRARIES += examples/mail.la
examples_mail_la_CPPFLAGS = $(AM_CPPFLAGS) $(CURL_CFLAGS)
examples_mail_la_LDFLAGS = $(module_ldflags)
examples_mail_la_LIBADD = libpgjobq.la $(CURL_LIBS)
endif

check_PROGRAMS += examples/csv/import
examples_csv_import_LDADD = libpgjobq.la
examples_csv_import_LDFLAGS = -no-install

check_LTLIBRARIES += examples/csv/handlers.la
examples_csv_handlers_la_LDFLAGS = $(module_ldflags)
examples_csv_handlers_la_LIBADD = libpgjobq.la

dist_doc_DATA = examples/deploy/crontab examples/deploy/pgjobq-work@.service \
	examples/deploy/supervisor.conf
EXTRA_DIST += examples/demo/demo.sh examples/demo/schema.sql

.PHONY: demo
demo: all examples/demo/set-state examples/demo/population.la
	@echo "== Starting a throw-away PostgreSQL"
	@$(uninstalled); PATH="$(abs_builddir)/examples/demo:$$PATH" \
	    $(srcdir)/tests/support/scratch-postgres run \
	    $(srcdir)/examples/demo/demo.sh examples/demo/.libs/population.so
	@echo "== The server is gone again. To install pgjobq: sudo make -C $(abs_builddir) install"
