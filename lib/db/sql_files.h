/* The files of sql/, which the build embeds in the library. */
#ifndef PGJOBQ_DB_SQL_FILES_H
#define PGJOBQ_DB_SQL_FILES_H

#include <stddef.h>

struct sql_file {
    const char *name; /* without its folder, as "001_jobs.sql" */
    const char *text; /* ends in a NUL, which `size` does not count */
    size_t size;
};

/* Each is sorted by name, and ends in an entry whose name is NULL. */
extern const struct sql_file pjq_migrations[];
extern const struct sql_file pjq_functions[];
extern const struct sql_file pjq_migrate_steps[];

#endif
