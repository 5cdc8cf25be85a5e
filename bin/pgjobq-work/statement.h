/* The handler behind --sql. */
#ifndef WORK_STATEMENT_H
#define WORK_STATEMENT_H

#include <pgjobq.h>

/* Its data is the statement. Register it as transactional. */
pgjobq_handler run_statement;

#endif
