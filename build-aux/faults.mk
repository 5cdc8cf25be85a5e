libpgjobq_core_la_SOURCES += lib/db/hosts.c lib/db/hosts.h

faults_tests = \
	tests/faults/database_test \
	tests/faults/outage_test \
	tests/faults/plans_test \
	tests/faults/pooler_test \
	tests/faults/proxy_test \
	tests/faults/shortage_test
check_PROGRAMS += $(faults_tests)
TESTS += $(faults_tests)

check_LTLIBRARIES += tests/faults/failing_malloc.la
tests_faults_failing_malloc_la_LDFLAGS = $(module_ldflags)

check_PROGRAMS += tests/faults/proxy
tests_faults_proxy_LDADD =
EXTRA_DIST += tests/faults/faults.h

check_PROGRAMS += tests/soak/endurance tests/soak/soak
EXTRA_DIST += tests/soak/check.sql tests/soak/load.sql

SOAK_SEED = 1
SOAK_SECONDS = 30
SOAK_SHORTCUT = 1

.PHONY: soak
soak: all
	@$(MAKE) $(AM_MAKEFLAGS) tests/soak/soak tests/faults/proxy tests/support/scripted.la
	@SOAK_SEED=$(SOAK_SEED) SOAK_SECONDS=$(SOAK_SECONDS) SOAK_SHORTCUT=$(SOAK_SHORTCUT) \
	    CK_TIMEOUT_MULTIPLIER=0 tests/soak/soak

.PHONY: endurance
endurance: all
	@$(MAKE) $(AM_MAKEFLAGS) tests/soak/endurance tests/support/scripted.la
	@CK_TIMEOUT_MULTIPLIER=0 tests/soak/endurance
