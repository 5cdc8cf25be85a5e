noinst_LTLIBRARIES += libcommon.la
libcommon_la_SOURCES = \
	bin/common/flag_value.c bin/common/flag_value.h bin/common/flags.c bin/common/flags.h \
	bin/common/report.c bin/common/report.h bin/common/safe_text.c bin/common/safe_text.h \
	bin/common/suggest.c bin/common/suggest.h
