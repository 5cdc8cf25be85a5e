/* Exit statuses, and the one line on standard error that goes with them. */
#ifndef COMMON_REPORT_H
#define COMMON_REPORT_H

enum { EXIT_OK = 0, EXIT_FAULT = 1, EXIT_USAGE = 2 };

/* Each program defines this. It starts every message. */
extern const char program_name[];

/* Prints "PROGRAM: MESSAGE" as one safe line and returns `status`, for the caller to return. */
int report(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* On a terminal, shows a line that stays until the next one, a report or end_progress(). */
void report_progress(const char *format, ...) __attribute__((format(printf, 1, 2)));
void end_progress(void);
/* Returns `memory`, or ends the program with a message if it is NULL. */
void *allocated(void *memory) __attribute__((returns_nonnull));

#endif
