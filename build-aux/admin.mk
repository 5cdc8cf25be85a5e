sql_migrations += sql/migrations/004_schedules.sql sql/migrations/005_access.sql
sql_functions += sql/functions/cron.sql sql/functions/grant.sql sql/functions/schedule.sql
