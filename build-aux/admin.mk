libpgjobq_core_la_SOURCES += lib/client/schedule.c
man_sources += man/pgjobq-sql.7.md man/pgjobq_schedule.3.md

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

admin_tests = \
	tests/admin/access_test \
	tests/admin/cron_test \
	tests/admin/failed_test \
	tests/admin/schedule_test \
	tests/admin/steer_test \
	tests/admin/views_test
check_PROGRAMS += $(admin_tests)
TESTS += $(admin_tests)
