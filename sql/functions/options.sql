-- Checks of what callers give, and the one form in which job options travel and are stored.

create or replace function pgjobq.refuse(message text) returns void
language plpgsql as $$
begin
    raise invalid_parameter_value using message = message;
end $$;

comment on function pgjobq.refuse is 'Internal: raises the error for a bad value.';

create or replace function pgjobq.check_name(what text, value text) returns text
language plpgsql as $$
begin
    if coalesce(octet_length(value), 0) not between 1 and 128 then
        perform pgjobq.refuse(format('%s is %s; a name has 1 to 128 bytes', what,
                                     case when value <> '' then 'too long' else 'empty' end));
    end if;
    return value;
end $$;

comment on function pgjobq.check_name is 'Internal: returns a name, or raises if it is not one.';

-- Anything that is small and was not compressed is within the limits, whatever it holds.
create or replace function pgjobq.is_small(payload jsonb) returns boolean
language sql stable as $$
    select pg_column_size(payload) < 200 and pg_column_compression(payload) is null
$$;

comment on function pgjobq.is_small is 'Internal: whether a payload needs no check of its limits.';

-- jsonb prints a space after each comma and colon. Those are not the caller's, and do not count.
create or replace function pgjobq.fits_within(printed text, bytes integer) returns boolean
language sql immutable as $$
    select case when octet_length(printed) <= bytes then true
                when octet_length(printed) > bytes * 1.5 then false
           else octet_length(printed) - bytes <= (
               select sum(octet_length(part) - octet_length(replace(part, ' ', '')))
               from string_to_table(replace(replace(printed, e'\\\\', ''), e'\\"', ''), '"')
                   with ordinality as between_quotes (part, n)
               where n % 2 = 1) end
$$;

comment on function pgjobq.fits_within is 'Internal: whether JSON, written compactly, is so small.';

create or replace function pgjobq.check_payload(payload jsonb) returns jsonb
language plpgsql as $$
begin
    if payload is null or pgjobq.is_small(payload) then
        return payload;
    elsif payload @? 'strict $.**{256} ? (@.type() == "array" || @.type() == "object")' then
        perform pgjobq.refuse('the payload is nested more than 256 deep');
    elsif not pgjobq.fits_within(payload::text, 16 * 1024 * 1024) then
        perform pgjobq.refuse('the payload is over the limit of 16 MiB');
    end if;
    return payload;
end $$;

comment on function pgjobq.check_payload is
    'Internal: returns a payload, or raises if it is past a limit.';

create or replace function pgjobq.duration(name text, value jsonb) returns interval
language plpgsql as $$
declare
    written text := value #>> '{}';
    parts text[] := regexp_match(lower(written), e'^\\s*(\\d*\\.?\\d+)\\s*(ms|s|m|h|d|)\\s*$');
    seconds numeric;
begin
    if written is null then
        return null;
    elsif parts is not null then
        seconds := parts[1]::numeric * case parts[2] when 'ms' then 0.001 when 'm' then 60
                                       when 'h' then 3600 when 'd' then 86400 else 1 end;
    else
        begin
            seconds := extract(epoch from written::interval);
        exception when data_exception then
            perform pgjobq.refuse(format('%s "%s" is not a duration, such as "90s" or "10 min"',
                                         name, left(written, 100)));
        end;
    end if;
    if seconds not between 0 and 3155760000 then
        perform pgjobq.refuse(format('%s is %s; it must be from 0 to 100 years',
                                     name, left(written, 100)));
    end if;
    return make_interval(secs => seconds);
end $$;

comment on function pgjobq.duration is 'Internal: reads seconds, "10m" or an interval''s text.';

create or replace function pgjobq.checked_time(name text, written text) returns timestamptz
language plpgsql as $$
declare
    moment timestamptz;
begin
    begin
        moment := written;
    exception when data_exception then
        null;
    end;
    if (moment between '0001-01-02 00:00+00' and '9999-12-31 00:00+00') is not true then
        perform pgjobq.refuse(format('%s "%s" is not a time, such as "2030-01-31T09:00:00Z"',
                                     name, left(written, 100)));
    end if;
    return moment;
end $$;

comment on function pgjobq.checked_time is 'Internal: reads a finite time, or raises.';

create or replace function pgjobq.checked_option(name text, value jsonb) returns jsonb
language plpgsql as $$
declare
    written text := value #>> '{}';
    expected text;
begin
    if name in ('queue', 'unique_key', 'debounce_key', 'overlap_key', 'limiter', 'limiter_key') then
        if jsonb_typeof(value) not in ('array', 'object') then
            return to_jsonb(pgjobq.check_name(name, written));
        end if;
        expected := 'a name';
    elsif name in ('delay', 'retry_for', 'timeout', 'debounce_max', 'keep_for') then
        return to_jsonb(trim_scale(extract(epoch from pgjobq.duration(name, value))));
    elsif name in ('run_at', 'retry_until') then
        return to_jsonb(pgjobq.checked_time(name, written));
    elsif name in ('tries', 'max_exceptions', 'batch_id') then
        if written ~ e'^\\d{1,18}$' and (name = 'batch_id' or written::bigint < 2 ^ 31) then
            return to_jsonb(written::bigint);
        end if;
        expected := 'a whole number from 0 to 2147483647';
    elsif name in ('fail_on_timeout', 'unique_until_started', 'overlap_ordered', 'no_notify') then
        if jsonb_typeof(value) = 'boolean' then
            -- This one false matters, because it overrides the type's true.
            return case when value::boolean or name = 'fail_on_timeout' then value end;
        end if;
        expected := 'true or false';
    elsif name = 'backoff' then
        if octet_length(written) <= 1024
            and written || ',' ~* e'^(\\s*\\d*\\.?\\d+\\s*(ms|s|m|h|d|)\\s*,)+$' then
            perform pgjobq.duration(name, to_jsonb(wait)) from string_to_table(written, ',') wait;
            return to_jsonb(written);
        end if;
        expected := 'a list of durations, such as "10s,1m"';
    else
        perform pgjobq.refuse(format('there is no job option "%s"', left(name, 100)));
    end if;
    perform pgjobq.refuse(format('%s is %s; it must be %s',
                                 name, left(value::text, 100), expected));
end $$;

comment on function pgjobq.checked_option is 'Internal: one option in its stored form, or raises.';

create or replace function pgjobq.checked_options(given jsonb) returns jsonb
language plpgsql as $$
declare
    options jsonb;
    fault text;
begin
    if given is null or given = '{}' then
        return null;
    end if;
    select nullif(jsonb_strip_nulls(jsonb_object_agg(key, pgjobq.checked_option(key, value))), '{}')
    into options
    from jsonb_each(given)
    where value <> 'null';

    fault := case
        when options ?& '{delay,run_at}' then 'give delay or run_at, not both'
        when options ?& '{unique_key,debounce_key}' then 'give unique_key or debounce_key, not both'
        when options ? 'debounce_max' and not options ? 'debounce_key'
            then 'debounce_max needs a debounce_key'
        when options ? 'overlap_ordered' and not options ? 'overlap_key'
            then 'overlap_ordered needs an overlap_key'
        when options ? 'limiter_key' and not options ? 'limiter' then 'limiter_key needs a limiter'
    end;
    if fault is not null then
        perform pgjobq.refuse(fault);
    end if;
    return options;
end $$;

comment on function pgjobq.checked_options is
    'Internal: job options in their stored form, or null if there are none. Raises on bad ones.';

create or replace function pgjobq.options(
    queue text default null, delay interval default null, run_at timestamptz default null,
    tries integer default null, backoff text default null, retry_for interval default null,
    retry_until timestamptz default null, max_exceptions integer default null,
    timeout interval default null, fail_on_timeout boolean default null,
    batch_id bigint default null, unique_key text default null,
    unique_until_started boolean default null, debounce_key text default null,
    debounce_max interval default null, overlap_key text default null,
    overlap_ordered boolean default null, limiter text default null, limiter_key text default null,
    keep_for interval default null, no_notify boolean default null
) returns jsonb
language plpgsql as $$
begin
    return pgjobq.checked_options(jsonb_strip_nulls(jsonb_build_object(
        'queue', queue, 'delay', extract(epoch from delay), 'run_at', run_at,
        'tries', tries, 'backoff', backoff, 'retry_for', extract(epoch from retry_for),
        'retry_until', retry_until, 'max_exceptions', max_exceptions,
        'timeout', extract(epoch from timeout), 'fail_on_timeout', fail_on_timeout,
        'batch_id', batch_id, 'unique_key', unique_key,
        'unique_until_started', unique_until_started, 'debounce_key', debounce_key,
        'debounce_max', extract(epoch from debounce_max), 'overlap_key', overlap_key,
        'overlap_ordered', overlap_ordered, 'limiter', limiter, 'limiter_key', limiter_key,
        'keep_for', extract(epoch from keep_for), 'no_notify', no_notify)));
end $$;

comment on function pgjobq.options is 'Internal: checked job options from named arguments.';
