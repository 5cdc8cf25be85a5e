noinst_LTLIBRARIES += libcommon.la
libcommon_la_SOURCES = \
	bin/common/flag_value.c bin/common/flag_value.h \
	bin/common/flags.c bin/common/flags.h \
	bin/common/report.c bin/common/report.h \
	bin/common/safe_text.c bin/common/safe_text.h \
	bin/common/suggest.c bin/common/suggest.h

bin_PROGRAMS = pgjobq pgjobq-work

pgjobq_LDADD = libcommon.la libpgjobq.la
pgjobq_SOURCES = \
	bin/pgjobq/batch.c bin/pgjobq/batch.h \
	bin/pgjobq/batch_watch.c bin/pgjobq/batch_watch.h \
	bin/pgjobq/cell.c bin/pgjobq/cell.h \
	bin/pgjobq/command.c bin/pgjobq/command.h \
	bin/pgjobq/completion.c \
	bin/pgjobq/confirm.c bin/pgjobq/confirm.h \
	bin/pgjobq/database.c bin/pgjobq/database.h \
	bin/pgjobq/dispatch.c \
	bin/pgjobq/dispatch_lines.c bin/pgjobq/dispatch_lines.h \
	bin/pgjobq/failed.c \
	bin/pgjobq/ids.c bin/pgjobq/ids.h \
	bin/pgjobq/input.c bin/pgjobq/input.h \
	bin/pgjobq/job_flags.c bin/pgjobq/job_flags.h \
	bin/pgjobq/limiter.c \
	bin/pgjobq/main.c \
	bin/pgjobq/make_job.c \
	bin/pgjobq/output.c bin/pgjobq/output.h \
	bin/pgjobq/page.c bin/pgjobq/page.h \
	bin/pgjobq/schedule.c \
	bin/pgjobq/schema.c \
	bin/pgjobq/status.c \
	bin/pgjobq/steer.c \
	bin/pgjobq/table.c bin/pgjobq/table.h \
	bin/pgjobq/why.c

completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = bin/pgjobq/completion/pgjobq

pgjobq_work_LDADD = libcommon.la libpgjobq.la
pgjobq_work_SOURCES = \
	bin/pgjobq-work/clock.h \
	bin/pgjobq-work/command.c bin/pgjobq-work/command.h \
	bin/pgjobq-work/handlers.c bin/pgjobq-work/handlers.h \
	bin/pgjobq-work/log.c bin/pgjobq-work/log.h \
	bin/pgjobq-work/main.c \
	bin/pgjobq-work/module.c bin/pgjobq-work/module.h \
	bin/pgjobq-work/outlet.c bin/pgjobq-work/outlet.h \
	bin/pgjobq-work/settings.c bin/pgjobq-work/settings.h \
	bin/pgjobq-work/signals.c bin/pgjobq-work/signals.h \
	bin/pgjobq-work/statement.c bin/pgjobq-work/statement.h \
	bin/pgjobq-work/systemd.c bin/pgjobq-work/systemd.h \
	bin/pgjobq-work/title.c bin/pgjobq-work/title.h \
	bin/pgjobq-work/watch.c bin/pgjobq-work/watch.h

web_pages = \
	bar.html batch-table.html batch.html batches.html chart-row.html charts.html charts.js \
	failed-filter.html failed.html failure-buttons.html failure-table.html icon.svg \
	job-table.html job.html layout.html limiters.html live.js message.html overview.html \
	queue-table.html queue.html queues.html schedules.html search.html sign-in.html style.css \
	units.js workers.html
web_queries = \
	batch.sql batches.sql charts.sql failed.sql job.sql limiters.sql metrics.sql overview.sql \
	payload.sql queue.sql queues.sql schedules.sql search.sql settings.sql workers.sql
web_files = $(web_pages:%=bin/pgjobq-web/pages/%) $(web_queries:%=sql/web/%)
EXTRA_DIST += $(web_files)

if HAVE_MICROHTTPD
bin_PROGRAMS += pgjobq-web
pgjobq_web_SOURCES = \
	bin/pgjobq-web/access.c bin/pgjobq-web/access.h \
	bin/pgjobq-web/actions.c bin/pgjobq-web/actions.h \
	bin/pgjobq-web/database.c bin/pgjobq-web/database.h \
	bin/pgjobq-web/files.c bin/pgjobq-web/files.h \
	bin/pgjobq-web/format.c bin/pgjobq-web/format.h \
	bin/pgjobq-web/listener.c bin/pgjobq-web/listener.h \
	bin/pgjobq-web/main.c \
	bin/pgjobq-web/metrics.c bin/pgjobq-web/metrics.h \
	bin/pgjobq-web/pages.c bin/pgjobq-web/pages.h \
	bin/pgjobq-web/request.c bin/pgjobq-web/request.h \
	bin/pgjobq-web/server.c bin/pgjobq-web/server.h \
	bin/pgjobq-web/template.c bin/pgjobq-web/template.h \
	bin/pgjobq-web/token.c bin/pgjobq-web/token.h
nodist_pgjobq_web_SOURCES = bin/pgjobq-web/embedded.c
pgjobq_web_CPPFLAGS = $(AM_CPPFLAGS) $(MICROHTTPD_CFLAGS)
pgjobq_web_LDADD = libcommon.la libpgjobq.la $(MICROHTTPD_LIBS)

bin/pgjobq-web/embedded.c: $(web_files) build-aux/embed.sh Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
	    $(embed) pgjobq-web/files.h file files $(web_files:%=$(srcdir)/%) >$@.tmp && mv $@.tmp $@
CLEANFILES += bin/pgjobq-web/embedded.c
endif
