debian_files = build-aux/debian/control build-aux/debian/copyright build-aux/debian/rules \
	build-aux/debian/libpgjobq0.install build-aux/debian/libpgjobq-dev.install \
	build-aux/debian/pgjobq.install build-aux/debian/pgjobq.docs
EXTRA_DIST += $(debian_files)

EXTRA_DIST += tests/install/tarball tests/install/installed

.PHONY: check-install
check-install: dist
	$(srcdir)/tests/install/tarball $(distdir).tar.gz

# Builds Debian packages from the tarball, and leaves them in deb/.
.PHONY: deb
deb: dist
	rm -rf deb
	mkdir deb
	tar -C deb -xzf $(distdir).tar.gz
	cd deb/$(distdir) && cp -R build-aux/debian . && \
	printf '%s (%s) unstable; urgency=medium\n\n  * See NEWS.\n\n -- %s  %s\n' \
	    $(PACKAGE) $(VERSION) "$$(sed -n 's/^Maintainer: //p' debian/control)" "$$(date -R)" \
	    >debian/changelog && \
	MAKEFLAGS= dpkg-buildpackage --build=binary --no-sign
	rm -rf deb/$(distdir)

clean-local:
	rm -rf deb
