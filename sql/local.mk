# The library embeds these, and applies each set in the order of the files' names.
sql_migrations = \
	sql/migrations/001_jobs.sql \
	sql/migrations/002_batches.sql \
	sql/migrations/003_limits.sql \
	sql/migrations/004_schedules.sql \
	sql/migrations/005_access.sql
sql_functions = \
	sql/functions/admin.sql \
	sql/functions/batch.sql \
	sql/functions/batch_callbacks.sql \
	sql/functions/batch_fold.sql \
	sql/functions/batch_members.sql \
	sql/functions/batch_sweep.sql \
	sql/functions/chain.sql \
	sql/functions/chain_parse.sql \
	sql/functions/checkpoint.sql \
	sql/functions/claim.sql \
	sql/functions/claim_head.sql \
	sql/functions/claim_row.sql \
	sql/functions/cron.sql \
	sql/functions/dedupe.sql \
	sql/functions/dispatch.sql \
	sql/functions/failed.sql \
	sql/functions/follow.sql \
	sql/functions/gate.sql \
	sql/functions/gate_admit.sql \
	sql/functions/gate_open.sql \
	sql/functions/grant.sql \
	sql/functions/lease.sql \
	sql/functions/limiter.sql \
	sql/functions/options.sql \
	sql/functions/round.sql \
	sql/functions/schedule.sql \
	sql/functions/settle.sql \
	sql/functions/views_batches.sql \
	sql/functions/views_counts.sql \
	sql/functions/views_health.sql \
	sql/functions/views_jobs.sql \
	sql/functions/views_limiter.sql \
	sql/functions/wake.sql
sql_migrate_steps = sql/migrate/1_settings.sql sql/migrate/2_start.sql sql/migrate/3_finish.sql

EXTRA_DIST += $(sql_migrations) $(sql_functions) $(sql_migrate_steps)
