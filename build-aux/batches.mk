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
