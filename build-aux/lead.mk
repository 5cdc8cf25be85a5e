sql_functions += \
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
	lib/db/link.c lib/db/link.h \
	lib/db/params.c lib/db/params.h \
	lib/db/text.c lib/db/text.h \
	lib/job/call.c \
	lib/job/duration.c lib/job/duration.h \
	lib/job/job.c lib/job/job.h \
	lib/job/payload.c \
	lib/job/policy.c lib/job/policy.h \
	lib/job/registry.c lib/job/registry.h \
	lib/job/sized.c lib/job/sized.h
