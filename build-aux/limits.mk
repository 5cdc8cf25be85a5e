sql_migrations += sql/migrations/003_limits.sql
sql_functions += \
	sql/functions/dedupe.sql \
	sql/functions/gate.sql \
	sql/functions/gate_admit.sql \
	sql/functions/gate_open.sql \
	sql/functions/limiter.sql \
	sql/functions/views_limiter.sql
