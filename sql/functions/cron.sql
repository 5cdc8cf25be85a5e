-- When schedules tick. Nothing here reads a table.

create or replace function pgjobq.cron_value(field text, word text, low int, high int, names text[])
returns int language plpgsql immutable as $$
declare
    value int := case when word ~ '^[0-9]{1,9}$' then word::int
                      else (select low + n - 1 from unnest(names) with ordinality as t (name, n)
                            where word in (name, left(name, 3))) end;
begin
    if value between low and high then
        return value;
    end if;
    raise exception 'cron % field: "%" is not a number from % to %', field, word, low,
        high || coalesce(' or a name such as ' || left(names[2], 3), '') using errcode = '22023';
end
$$;

comment on function pgjobq.cron_value is 'Internal: reads one number or name in a cron field.';

create or replace function pgjobq.cron_field(
    field text, list text, low int, high int, names text[] default null
) returns int[] language plpgsql immutable as $$
declare
    item text;
    part text[];
    first int;
    last int;
    step int;
    chosen int[];
begin
    foreach item in array string_to_array(list, ',') loop
        part := regexp_match(item, e'^(?:\\*|(\\w+)(?:-(\\w+))?)(?:/(\\w+))?$');
        if part is null then
            raise exception 'cron % field: "%" is not *, a value, a range (1-5) or a step (*/2)',
                field, item using errcode = '22023';
        end if;
        first := pgjobq.cron_value(field, coalesce(part[1], low::text), low, high, names);
        last := case when part[2] is not null
                         then pgjobq.cron_value(field, part[2], low, high, names)
                     when part[1] is null or part[3] is not null then high
                     else first end;
        step := pgjobq.cron_value(field, coalesce(part[3], '1'), 1, high - low + 1, null);
        if field = 'day-of-week' and last = 0 and first > 0 then
            last := 7; -- as in fri-sun
        end if;
        if last < first then
            raise exception 'cron % field: the range "%" runs backwards; write it as two ranges',
                field, item using errcode = '22023';
        end if;
        chosen := chosen || array(select generate_series(first, last, step));
    end loop;
    return array(select distinct unnest(chosen) order by 1);
end
$$;

comment on function pgjobq.cron_field is 'Internal: the values that a cron field allows, in order.';

create or replace function pgjobq.cron_parse(
    cron text, out minutes int[], out hours int[], out days int[], out months int[],
    out weekdays int[], out either_day boolean
) language plpgsql immutable as $$
declare
    fields text[] := string_to_array(case cron
        when '@yearly' then '0 0 1 1 *' when '@annually' then '0 0 1 1 *'
        when '@monthly' then '0 0 1 * *' when '@weekly' then '0 0 * * 0'
        when '@daily' then '0 0 * * *' when '@midnight' then '0 0 * * *'
        when '@hourly' then '0 * * * *' else cron end, ' ');
    longest_months constant int[] := '{31,29,31,30,31,30,31,31,30,31,30,31}';
begin
    if cardinality(fields) <> 5 then
        raise exception 'cron "%" is not five fields (minute, hour, day-of-month, month, '
            'day-of-week), an interval such as 90s, or one of @hourly, @daily, @weekly, @monthly '
            'and @yearly', cron using errcode = '22023';
    end if;
    minutes := pgjobq.cron_field('minute', fields[1], 0, 59);
    hours := pgjobq.cron_field('hour', fields[2], 0, 23);
    days := pgjobq.cron_field('day-of-month', fields[3], 1, 31);
    months := pgjobq.cron_field('month', fields[4], 1, 12, '{january,february,march,april,may,june,
                                july,august,september,october,november,december}');
    weekdays := pgjobq.cron_field('day-of-week', fields[5], 0, 7,
                                  '{sunday,monday,tuesday,wednesday,thursday,friday,saturday}');
    weekdays := array_replace(weekdays, 7, 0);
    either_day := fields[3] not like '*%' and fields[5] not like '*%';
    if not either_day and days[1] > all (select longest_months[m] from unnest(months) m) then
        raise exception 'cron day-of-month field: month "%" has no day "%", so it would never fire',
            fields[4], fields[3] using errcode = '22023';
    end if;
end
$$;

comment on function pgjobq.cron_parse is 'Internal: the values that each field allows.';

create or replace function pgjobq.cron_text(cron text) returns text
language plpgsql immutable as $$
begin
    if cron is null or octet_length(cron) > 1000 then
        raise exception 'cron must be an expression of at most 1000 bytes' using errcode = '22023';
    end if;
    return lower(btrim(regexp_replace(cron, e'[\\s\\u00a0\\ufeff]+', ' ', 'g')) collate "C");
end
$$;

comment on function pgjobq.cron_text is 'Internal: an expression in lower case with single spaces.';

create or replace function pgjobq.cron_period(cron text) returns numeric
language plpgsql stable as $$
declare
    -- Stricter than the interval type, which would read a cron line short of a field as seconds.
    duration text := substring(cron from '^(?:@every )?([0-9.]+|(?:[0-9.]+ ?[a-z]+ ?)+)$');
    seconds numeric;
begin
    if duration is null then
        return null;
    end if;
    seconds := extract(epoch from pgjobq.duration('cron interval', to_jsonb(duration)));
    if seconds < 0.1 then
        raise exception 'cron interval "%" is shorter than 100ms', cron using errcode = '22023';
    end if;
    return seconds;
end
$$;

comment on function pgjobq.cron_period is 'Internal: the seconds in a plain interval, else null.';

-- The zone is set and not given to AT TIME ZONE, which reads CET and its like as fixed offsets.
create or replace function pgjobq.cron_next(cron text, time_zone text, after timestamptz)
returns timestamptz language plpgsql stable set timezone = 'UTC' as $$
declare
    allowed record := pgjobq.cron_parse(cron);
    every_hour boolean := cardinality(allowed.hours) = 24;
    earliest timestamp;
begin
    perform set_config('timezone', time_zone, true);
    -- A change of the clocks reorders local times, so weigh a few hours on both sides.
    earliest := after::timestamp - interval '3 hours';
    return (
        with days as (
            -- 29 February takes up to 40 years to fall on a given weekday again.
            select day from (select earliest::date + generate_series(0, 41 * 366) as day) calendar
            where date_part('month', day)::int = any (allowed.months)
              and (date_part('day', day)::int = any (allowed.days))::int
                  + (date_part('dow', day)::int = any (allowed.weekdays))::int
                  >= case when allowed.either_day then 1 else 2 end
            limit 3
        ), hours as (
            select start
            from days, unnest(allowed.hours) h,
                 lateral (select day + h * interval '1 hour') s (start)
            where start >= earliest order by start limit 8
        ), clock_times as (
            select start + m * interval '1 minute' as clock from hours, unnest(allowed.minutes) m
        )
        -- A fixed hour ticks once, whether the clocks skip or repeat it. What runs every hour
        -- follows the clock, so it also ticks on the first pass, which has yesterday's offset.
        select min(tick)
        from clock_times,
             lateral (values (clock::timestamptz),
                             (case when every_hour then (clock - interval '24 hours')::timestamptz
                                                        + interval '24 hours' end)) t (tick)
        where tick > after and (not every_hour or tick::timestamp = clock)
    );
end
$$;

comment on function pgjobq.cron_next is 'Internal: the first time after another that fields allow.';

create or replace function pgjobq.next_tick(
    cron text, time_zone text default 'UTC', after timestamptz default now(),
    last_tick timestamptz default null
) returns timestamptz
language plpgsql stable security definer set search_path = pg_catalog, pg_temp set jit = off as $$
declare
    expression text := pgjobq.cron_text(cron);
    period numeric := pgjobq.cron_period(expression);
    origin timestamptz := coalesce(last_tick, after);
begin
    if period is null then
        return pgjobq.cron_next(expression, time_zone, after);
    end if;
    return origin + make_interval(
        secs => period * (floor(extract(epoch from after - origin) / period) + 1));
end
$$;

comment on function pgjobq.next_tick is
    'The first tick of a cron expression after a time. An interval keeps in step with last_tick.';
