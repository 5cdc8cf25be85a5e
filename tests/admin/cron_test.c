/* Cron expressions: examples, refusals, and two seeded tests. */
#include "support/support.h"

#include <time.h>

static const struct {
    const char *cron, *zone, *after, *ticks;
} examples[] = {
    {"*/20 * * * *", "UTC", "2026-01-01 00:20", "01-01 00:40,01-01 01:00,01-01 01:20"},
    {" 0\t9-17/4  * * MON-Fri\r\n", "UTC", "2026-01-02 12:00",
     "01-02 13:00,01-02 17:00,01-05 09:00"},
    {"5/25 0 1 January,jul *", "UTC", "2026-01-01 00:10", "01-01 00:30,01-01 00:55,07-01 00:05"},
    {"0 0 * * 7", "UTC", "2026-01-01", "01-04 00:00,01-11 00:00,01-18 00:00"},
    {"0 0 * * sat-sun", "UTC", "2026-01-01", "01-03 00:00,01-04 00:00,01-10 00:00"},
    {"0 0 13 * fri", "UTC", "2026-01-05", "01-09 00:00,01-13 00:00,01-16 00:00"},
    {"0 0 */2 * fri", "UTC", "2026-01-01", "01-09 00:00,01-23 00:00,02-13 00:00"},
    {"0 0 31 * *", "UTC", "2026-01-01", "01-31 00:00,03-31 00:00,05-31 00:00"},
    {"0 0 29 2 *", "UTC", "2096-03-01", "02-29 00:00,02-29 00:00,02-29 00:00"},
    {"@Daily", "Asia/Kolkata", "2026-01-01", "01-01 18:30,01-02 18:30,01-03 18:30"},
    {"@weekly", "UTC", "2026-01-01", "01-04 00:00,01-11 00:00,01-18 00:00"},
    {"@monthly", "CET", "2026-02-15", "02-28 23:00,03-31 22:00,04-30 22:00"},
    {"120s", "UTC", "2026-01-01", "01-01 00:02,01-01 00:04,01-01 00:06"},
    {"5 min", "UTC", "2026-01-01", "01-01 00:05,01-01 00:10,01-01 00:15"},
    {"@every 2h", "UTC", "2026-01-01", "01-01 02:00,01-01 04:00,01-01 06:00"},
    /* The clocks skip 02:30, and then repeat it. */
    {"30 2 * * *", "Europe/Berlin", "2026-03-28", "03-28 01:30,03-29 01:30,03-30 00:30"},
    {"30 2 * * *", "Europe/Berlin", "2026-10-24", "10-24 00:30,10-25 01:30,10-26 01:30"},
    {"30 * * * *", "Europe/Berlin", "2026-10-25", "10-25 00:30,10-25 01:30,10-25 02:30"},
};

DB_TEST(expressions_tick_when_they_say)
{
    sql("set timezone = 'UTC'");
    for (int i = 0; i < COUNT(examples); i++)
        assert_sql(examples[i].ticks,
                   "with recursive t (n, at) as (select 0, timestamptz '%s' union all"
                   " select n + 1, pgjobq.next_tick('%s', '%s', at) from t where n < 3)"
                   "select string_agg(to_char(at, 'MM-DD HH24:MI'), ',') from t where n > 0",
                   examples[i].after, examples[i].cron, examples[i].zone);
    assert_sql("UTC", "show timezone");
}

static const struct {
    const char *cron, *error;
} refusals[] = {
    {"60 * * * *", "minute field: \"60\""},
    {"*/0 * * * *", "minute field: \"0\""},
    {"1,,2 * * * *", "minute field: \"\""},
    {"* 24 * * *", "hour field: \"24\""},
    {"* 17-9 * * *", "hour field: the range \"17-9\""},
    {"* * 0 * *", "day-of-month field: \"0\""},
    {"0 0 30 feb *", "day-of-month field: month \"feb\" has no day \"30\""},
    {"0 0 31 4,6 *", "never fire"},
    {"* * * 13 *", "month field: \"13\""},
    {"* * * mon *", "month field: \"mon\""},
    {"* * * * 8", "day-of-week field: \"8\""},
    {"* * * * 99999999999", "day-of-week field"},
    {"5 * * *", "five fields"},
    {"0 0 1 1", "five fields"},
    {"0 * * * * *", "five fields"},
    {"@reboot", "five fields"},
    {"", "five fields"},
    {"0s", "shorter than"},
    {"5 parsecs", "cron interval"},
};

DB_TEST(bad_expressions_are_refused_naming_the_field)
{
    for (int i = 0; i < COUNT(refusals); i++) {
        const char *error = sql_error("select pgjobq.schedule('s', '%s', 'job')", refusals[i].cron);
        assert_contains(error, "22023");
        assert_contains(error, refusals[i].error);
    }
    assert_contains(sql_error("select pgjobq.next_tick(repeat('1,', 1000000))"), "1000 bytes");
}

static int between(int low, int high)
{
    return low + (int)(random() % (high - low + 1));
}

struct field {
    const char *text;
    uint64_t allows;
};

static void add_random_item(struct field *field, int low, int high)
{
    int first = between(low, high), last = between(first, high), step = 1;
    const char *item;

    switch (between(0, 3)) {
    case 0:
        last = first;
        item = formatted("%d", first);
        break;
    case 1:
        item = formatted("%d-%d", first, last);
        break;
    case 2:
        step = between(1, 4);
        item = formatted("%d-%d/%d", first, last, step);
        break;
    default:
        first = low, last = high, step = between(1, 6);
        item = formatted("*/%d", step);
    }
    for (int value = first; value <= last; value += step)
        field->allows |= 1ULL << value;
    field->text = field->text ? formatted("%s,%s", field->text, item) : item;
}

static struct field random_field(int low, int high, int percent_stars)
{
    struct field field = {0};

    if (between(1, 100) <= percent_stars)
        return (struct field){"*", (2ULL << high) - (1ULL << low)};
    do
        add_random_item(&field, low, high);
    while (between(0, 1));
    return field;
}

struct cron {
    struct field minute, hour, day, month, weekday;
};

static bool matches(const struct cron *cron, time_t clock)
{
    struct tm tm;
    gmtime_r(&clock, &tm);
    bool day = cron->day.allows >> tm.tm_mday & 1;
    bool weekday = (cron->weekday.allows | cron->weekday.allows >> 7) >> tm.tm_wday & 1;
    bool either = cron->day.text[0] != '*' && cron->weekday.text[0] != '*';

    return (cron->minute.allows >> tm.tm_min & 1) && (cron->hour.allows >> tm.tm_hour & 1) &&
           (cron->month.allows >> (tm.tm_mon + 1) & 1) &&
           (either ? day || weekday : day && weekday);
}

static long offset_at(time_t at)
{
    struct tm tm;
    return localtime_r(&at, &tm)->tm_gmtoff;
}

static bool ticks_at(const struct cron *cron, time_t at)
{
    long now = offset_at(at), before = offset_at(at - 3 * 3600), later = offset_at(at + 3 * 3600);
    bool will_repeat = later < now && offset_at(at + now - later) == later;
    bool follows_gap = before < now && offset_at(at - now + before) == before;

    if (cron->hour.allows == (1 << 24) - 1)
        return matches(cron, at + now);
    return (!will_repeat && matches(cron, at + now)) || (follows_gap && matches(cron, at + before));
}

/* A time in 2024 that is, if the zone has one, within a few hours of a change of the clocks. */
static time_t random_time_near_a_change(void)
{
    time_t start = 1704067200 + between(0, 200 * 24) * 3600, at = start;

    while (offset_at(at) == offset_at(start) && at < start + 200 * 86400)
        at += 3600;
    return at + between(-5 * 3600, 2 * 3600);
}

DB_TEST(next_tick_agrees_with_a_search_minute_by_minute)
{
    static const char *zones[] = {"UTC",
                                  "Europe/Berlin",
                                  "America/Havana",
                                  "America/Nuuk",
                                  "Australia/Lord_Howe",
                                  "Asia/Kathmandu",
                                  "Antarctica/Troll"};
    srandom(1);
    for (int i = 0; i < 1000; i++) {
        const char *zone = zones[i % COUNT(zones)];
        setenv("TZ", zone, 1);
        tzset();
        struct cron cron;
        cron.minute = random_field(0, 59, 10);
        cron.hour = random_field(0, 23, 25);
        cron.day = random_field(1, 31, 70);
        cron.month = random_field(1, 12, 90);
        cron.weekday = random_field(0, 7, 70);
        const char *text = formatted("%s %s %s %s %s", cron.minute.text, cron.hour.text,
                                     cron.day.text, cron.month.text, cron.weekday.text);
        long after = random_time_near_a_change(), horizon = after / 60 * 60 + 62 * 86400;
        long expected = after / 60 * 60 + 60;

        while (expected < horizon && !ticks_at(&cron, expected))
            expected += 60;
        long got = sql_int("select least(extract(epoch from pgjobq.next_tick('%s', '%s',"
                           " to_timestamp(%ld))), %ld)::bigint",
                           text, zone, after, horizon);
        ck_assert_msg(got == expected, "\"%s\" in %s after %ld: %ld, not %ld", text, zone, after,
                      got, expected);
    }
}

DB_TEST(mutated_expression_ticks_or_is_refused_clearly)
{
    static const char alphabet[] = "0123456789*/,-@ .:?%'\\#_lwsmhdeLW";
    int accepted = 0;

    sql("create function verdict(cron text) returns text language plpgsql as $$ begin"
        " return pgjobq.next_tick(cron) > now();"
        " exception when invalid_parameter_value then return left(sqlerrm, 4); end $$");
    srandom(2);
    for (int i = 0; i < 1500; i++) {
        char text[64];
        strcpy(text, examples[i % COUNT(examples)].cron);
        for (int edits = between(1, 3); edits > 0; edits--) {
            char *place = text + between(0, (int)strlen(text) - 1);
            if (between(0, 1))
                memmove(place + 1, place, strlen(place) + 1);
            *place = alphabet[between(0, sizeof alphabet - 2)];
        }
        const char *verdict = sql("select verdict(%s)", literal(text));
        accepted += strcmp(verdict, "cron") != 0;
        ck_assert_msg(!strcmp(verdict, "true") || !strcmp(verdict, "cron"), "%s: %s", text,
                      verdict);
    }
    ck_assert_int_gt(accepted, 0);
}
