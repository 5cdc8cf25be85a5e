libpgjobq_core_la_SOURCES += lib/client/limiter.c
man_sources += man/pgjobq-limits.7.md man/pgjobq_set_limiter.3.md

sql_migrations += sql/migrations/003_limits.sql
sql_functions += \
	sql/functions/dedupe.sql \
	sql/functions/gate.sql \
	sql/functions/gate_admit.sql \
	sql/functions/gate_open.sql \
	sql/functions/limiter.sql \
	sql/functions/views_limiter.sql

limits_tests = \
	tests/limits/debounce_test \
	tests/limits/limiter_calls_test \
	tests/limits/limiter_test \
	tests/limits/overlap_test \
	tests/limits/unique_test
check_PROGRAMS += $(limits_tests)
TESTS += $(limits_tests)
EXTRA_DIST += tests/limits/scenario.h
