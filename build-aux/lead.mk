sql_functions += \
	sql/functions/checkpoint.sql \
	sql/functions/claim.sql \
	sql/functions/dispatch.sql \
	sql/functions/lease.sql \
	sql/functions/options.sql \
	sql/functions/round.sql \
	sql/functions/settle.sql \
	sql/functions/wake.sql
libpgjobq_core_la_SOURCES += \
	lib/db/clock.c lib/db/clock.h \
	lib/db/error.c lib/db/error.h \
	lib/db/explain.c lib/db/explain.h \
	lib/db/link.c lib/db/link.h \
	lib/db/params.c lib/db/params.h \
	lib/db/text.c lib/db/text.h \
	lib/job/call.c \
	lib/job/duration.c lib/job/duration.h \
	lib/job/job.c lib/job/job.h \
	lib/job/policy.c lib/job/policy.h \
	lib/job/registry.c lib/job/registry.h \
	lib/job/sized.c lib/job/sized.h
libpgjobq_core_la_SOURCES += \
	lib/worker/chores.c lib/worker/chores.h \
	lib/worker/claim.c lib/worker/claim.h \
	lib/worker/details.c lib/worker/details.h \
	lib/worker/dispatcher.c lib/worker/dispatcher.h \
	lib/worker/events.c lib/worker/events.h \
	lib/worker/exchange.c lib/worker/exchange.h \
	lib/worker/history.c lib/worker/history.h \
	lib/worker/lease.c lib/worker/lease.h \
	lib/worker/ledger.c lib/worker/ledger.h \
	lib/worker/line.c lib/worker/line.h \
	lib/worker/pace.c lib/worker/pace.h \
	lib/worker/pool.c lib/worker/pool.h \
	lib/worker/round.c lib/worker/round.h \
	lib/worker/runner.c lib/worker/runner.h \
	lib/worker/runs.c lib/worker/runs.h \
	lib/worker/settings.c lib/worker/settings.h \
	lib/worker/settle.c lib/worker/settle.h \
	lib/worker/shutdown.c lib/worker/shutdown.h \
	lib/worker/slots.c lib/worker/slots.h \
	lib/worker/state.h \
	lib/worker/transaction.c lib/worker/transaction.h \
	lib/worker/worker.c
unit_tests = tests/unit/pace_test tests/unit/policy_test tests/unit/slots_test
check_PROGRAMS += $(unit_tests)
TESTS += $(unit_tests)
man_sources += man/pgjobq-architecture.7.md
