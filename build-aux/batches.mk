sql_migrations += sql/migrations/002_batches.sql
sql_functions += \
	sql/functions/batch.sql \
	sql/functions/batch_callbacks.sql \
	sql/functions/batch_fold.sql \
	sql/functions/batch_members.sql \
	sql/functions/batch_sweep.sql \
	sql/functions/chain.sql \
	sql/functions/chain_parse.sql \
	sql/functions/follow.sql \
	sql/functions/views_batches.sql

libpgjobq_core_la_SOURCES += lib/client/batch.c lib/client/batch.h lib/client/chain.c
man_sources += man/pgjobq-batches.7.md man/pgjobq_batch_open.3.md

check_PROGRAMS += examples/csv/import
examples_csv_import_LDADD = libpgjobq.la
examples_csv_import_LDFLAGS = -no-install

check_LTLIBRARIES += examples/csv/handlers.la
examples_csv_handlers_la_LDFLAGS = $(module_ldflags)
examples_csv_handlers_la_LIBADD = libpgjobq.la

batch_suites = \
	tests/batch/batches_test \
	tests/batch/chains_test \
	tests/batch/concurrency_test \
	tests/batch/csv_example_test \
	tests/batch/library_test \
	tests/batch/random_test
check_PROGRAMS += $(batch_suites)
TESTS += $(batch_suites)
EXTRA_DIST += tests/batch/batches.h
