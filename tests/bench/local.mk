bench_programs = tests/bench/bench-client tests/bench/bench-delay
check_PROGRAMS += $(bench_programs)
tests_bench_bench_client_SOURCES = tests/bench/client.c tests/bench/handlers.c tests/bench/clock.h
tests_bench_bench_client_CPPFLAGS = $(AM_CPPFLAGS)
tests_bench_bench_client_LDADD = libpgjobq.la
tests_bench_bench_client_LDFLAGS = -no-install
tests_bench_bench_delay_SOURCES = tests/bench/delay.c tests/bench/clock.h
tests_bench_bench_delay_LDADD =

check_LTLIBRARIES += tests/bench/handlers.la
tests_bench_handlers_la_LIBADD = libpgjobq.la
tests_bench_handlers_la_LDFLAGS = $(module_ldflags)

EXTRA_DIST += tests/bench/run tests/bench/rows.txt tests/bench/table.awk tests/bench/tools.sh \
	tests/bench/admin.sh tests/bench/dispatch.sh tests/bench/drain.sh tests/bench/features.sh \
	tests/bench/peers.sh tests/bench/runners.sh

# The top of tests/bench/run describes ROWS, RUNS, SCALE and PEERS.
.PHONY: bench
bench: all $(bench_programs) tests/bench/handlers.la
	@$(uninstalled); PATH="$(abs_builddir)/tests/bench:$$PATH" \
	    BENCH_MODULE="$(abs_builddir)/tests/bench/.libs/handlers.so" $(srcdir)/tests/bench/run
