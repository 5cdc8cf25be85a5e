# The manual is written in Markdown. The tarball carries the pages that lowdown makes of it.
man_sources = \
	man/pgjobq-architecture.7.md \
	man/pgjobq-batches.7.md \
	man/pgjobq-guarantees.7.md \
	man/pgjobq-laravel.7.md \
	man/pgjobq-limits.7.md \
	man/pgjobq-operations.7.md \
	man/pgjobq-performance.7.md \
	man/pgjobq-sql.7.md \
	man/pgjobq-tutorial.7.md \
	man/pgjobq-web.1.md \
	man/pgjobq-work.1.md \
	man/pgjobq.1.md \
	man/pgjobq_batch_open.3.md \
	man/pgjobq_dispatch.3.md \
	man/pgjobq_job.3.md \
	man/pgjobq_migrate.3.md \
	man/pgjobq_open.3.md \
	man/pgjobq_register.3.md \
	man/pgjobq_retry.3.md \
	man/pgjobq_run.3.md \
	man/pgjobq_schedule.3.md \
	man/pgjobq_set_limiter.3.md \
	man/pgjobq_worker.3.md
man_pages = $(man_sources:.md=)
EXTRA_DIST += $(man_sources) man/pgjobq-web.png build-aux/man-page.sh build-aux/man-links.sh

if HAVE_MAN_PAGES
dist_man_MANS = $(man_pages)

man_links = $(SHELL) $(srcdir)/build-aux/man-links.sh $(man_sources:%=$(srcdir)/%)

install-data-hook:
	$(man_links) | while read -r page link; do \
	    ln -sf "$$page" "$(DESTDIR)$(mandir)/$$link" || exit; \
	done

uninstall-hook:
	$(man_links) | while read -r page link; do rm -f "$(DESTDIR)$(mandir)/$$link"; done
else
dist-hook:
	@echo "the tarball must carry the manual: install lowdown and configure again" >&2; exit 1
endif

if HAVE_LOWDOWN
CLEANFILES += $(man_pages)

man/%: man/%.md build-aux/man-page.sh
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
	    $(SHELL) $(srcdir)/build-aux/man-page.sh $< '$(PACKAGE_STRING)' >$@.tmp && mv $@.tmp $@
endif
