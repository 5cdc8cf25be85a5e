# A test program needs no variables of its own: tests/NAME is built from tests/NAME.c and these.
LDADD = libpgjobq_core.la $(CHECK_LIBS)

# Without -rpath, libtool would not make a shared object of a module that is never installed.
module_ldflags = -module -avoid-version -shared -rpath /nowhere
