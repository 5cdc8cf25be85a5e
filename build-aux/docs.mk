man_sources += man/pgjobq-tutorial.7.md man/pgjobq-laravel.7.md

docs_tests = tests/docs/manual_test tests/docs/steps_test
check_PROGRAMS += $(docs_tests)
TESTS += $(docs_tests)
EXTRA_DIST += tests/docs/follow

# Lets the pages' own pkg-config commands build against this tree, with warnings as errors.
EXTRA_tests_docs_steps_test_DEPENDENCIES = tests/docs/pgjobq.pc
CLEANFILES += tests/docs/pgjobq.pc

tests/docs/pgjobq.pc: pgjobq.pc Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && sed -e 's|^libdir=.*|libdir=$(abs_builddir)/.libs|' \
	    -e 's|^includedir=.*|includedir=$(abs_srcdir)/include|' \
	    -e 's|^Cflags:.*|& -Wall -Werror $(CHECKING_CFLAGS)|' pgjobq.pc >$@
