.PHONY: coverage
if COVERAGE
libpgjobq_core_la_SOURCES += tests/support/coverage.c
libpgjobq_la_LDFLAGS += -Wl,--wrap=_exit

# Runs the tests and prints the line coverage of lib/. Annotated sources are left in coverage.txt.
coverage:
	find . -name '*.gcda' -delete
	$(MAKE) check
	gcov --stdout $$(find lib -name '*.gcno') >coverage.txt
	@awk -F : '$$3 == "Source" { file = $$4; sub(".*/lib/", "lib/", file) } \
	    file ~ /^lib/ && $$1 ~ /[0-9#=]/ && $$2 > 0 { \
	        lines[file]++; lines["total"]++; if ($$1 ~ /[0-9]/) { ran[file]++; ran["total"]++ } } \
	    END { for (file in lines) \
	              printf "%-28s %5.1f%% of %d\n", file, 100 * ran[file] / lines[file], lines[file] }' \
	    coverage.txt | sort
else
coverage:
	@echo "first configure with: --enable-coverage CFLAGS='-O0 -g'" >&2; exit 1
endif
