sql_migrations += \
	sql/migrations/004_schedules.sql \
	sql/migrations/005_access.sql \
	sql/migrations/006_failed_indexes.sql
sql_functions += \
	sql/functions/admin.sql \
	sql/functions/cron.sql \
	sql/functions/failed.sql \
	sql/functions/grant.sql \
	sql/functions/schedule.sql \
	sql/functions/views_counts.sql \
	sql/functions/views_health.sql \
	sql/functions/views_jobs.sql
