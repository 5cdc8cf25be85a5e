check_PROGRAMS += examples/demo/set-state
examples_demo_set_state_LDADD = libpgjobq.la
examples_demo_set_state_LDFLAGS = -no-install

check_LTLIBRARIES += examples/demo/population.la
examples_demo_population_la_LIBADD = libpgjobq.la
examples_demo_population_la_LDFLAGS = $(module_ldflags)

EXTRA_DIST += bootstrap examples/demo/demo.sh examples/demo/schema.sql

.PHONY: demo
demo: all examples/demo/set-state examples/demo/population.la
	@echo "== Starting a throw-away PostgreSQL"
	@$(uninstalled); PATH="$(abs_builddir)/examples/demo:$$PATH" \
	    $(srcdir)/tests/support/scratch-postgres run \
	    $(srcdir)/examples/demo/demo.sh examples/demo/.libs/population.so
	@echo "== The server is gone again. To install pgjobq: sudo make -C $(abs_builddir) install"

check_PROGRAMS += tests/demo_test
TESTS += tests/demo_test
