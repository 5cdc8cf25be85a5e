check_PROGRAMS += tests/faults/proxy
tests_faults_proxy_LDADD =
EXTRA_DIST += tests/faults/faults.h

check_PROGRAMS += tests/soak/soak
EXTRA_DIST += tests/soak/check.sql tests/soak/load.sql

SOAK_SEED = 1
SOAK_SECONDS = 30
SOAK_SHORTCUT = 1

.PHONY: soak
soak: all tests/soak/soak tests/faults/proxy tests/support/scripted.la
	@SOAK_SEED=$(SOAK_SEED) SOAK_SECONDS=$(SOAK_SECONDS) SOAK_SHORTCUT=$(SOAK_SHORTCUT) \
	    CK_TIMEOUT_MULTIPLIER=0 tests/soak/soak
