/* Declaring tests, waiting, and text. Check's own ck_assert_* macros work as usual. */
#ifndef SUPPORT_TEST_H
#define SUPPORT_TEST_H

#include <check.h>
#include <stdarg.h>
#include <stdbool.h>

#define PRINTF(n) __attribute__((format(printf, n, n + 1)))
#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

/* A DB_TEST has a freshly migrated database, and no other test uses its server meanwhile. */
#define TEST(name) DECLARE_TEST(name, false, 1)
#define DB_TEST(name) DECLARE_TEST(name, true, 1)
/* These run once for each element of `table`, with its index in `_i`. */
#define TEST_EACH(name, table) DECLARE_TEST(name, false, COUNT(table))
#define DB_TEST_EACH(name, table) DECLARE_TEST(name, true, COUNT(table))

/* Waits until `condition` holds. Like every wait here, it fails the test after DEADLINE seconds. */
#define DEADLINE 30
#define await(condition)                                                                           \
    for (double await_began = seconds_now(); !(condition);)                                        \
    keep_waiting(await_began) ? (void)0 : HERE_FAIL("waited in vain for %s", #condition)
#define HERE_FAIL(...) (test_is_at(__FILE__, __LINE__), fail_test(__VA_ARGS__))

void assert_contains(const char *text, const char *part);
const char *formatted(const char *format, ...) PRINTF(1);
const char *repeated(const char *text, size_t times);
const char *read_file(const char *path);
void write_file(const char *path, const char *text);
double seconds_now(void); /* monotonic */

/* ---- For writing helpers ---- */

/* Pauses briefly. False once the deadline of a wait that `began` then has passed. */
bool keep_waiting(double began);

_Noreturn void fail_test(const char *format, ...) PRINTF(1);
void test_is_at(const char *file, int line);
/* Holds on to allocated memory for the rest of the test. Aborts on NULL. */
void *kept(void *memory);
const char *formatted_list(const char *format, va_list arguments);
/* In a variadic function: its last named parameter, formatted with those that follow. */
#define FORMATTED(format)                                                                          \
    __extension__({                                                                                \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        const char *result = formatted_list(format, arguments);                                    \
        va_end(arguments);                                                                         \
        result;                                                                                    \
    })

struct test {
    TTest check;
    bool uses_database;
    int rounds;
    struct test *next;
};

void register_test(struct test *test);

#define DECLARE_TEST(name, uses_database, rounds)                                                  \
    static void test_##name(int _i);                                                               \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        static struct test test = {                                                                \
            {#name, test_##name, __FILE__, __LINE__}, uses_database, rounds, NULL};                \
        register_test(&test);                                                                      \
    }                                                                                              \
    static void test_##name(int _i __attribute__((unused)))

#endif
