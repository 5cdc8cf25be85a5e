-- Adding, removing and firing schedules.

create or replace function pgjobq.checked_time_zone(zone text) returns text
language plpgsql stable as $$
declare
    -- pg_timezone_names reads a thousand files, so try the zones already known first.
    known text := coalesce(
        case when lower(btrim(zone)) = 'utc' then 'UTC' end,
        (select s.time_zone from pgjobq.schedules s where s.time_zone = zone limit 1),
        (select z.name from pg_timezone_names z where lower(z.name) = lower(btrim(zone)) limit 1));
begin
    if known is null then
        raise exception 'time_zone "%" is not the name of a time zone, such as Europe/Berlin',
            left(zone, 128) using errcode = '22023';
    end if;
    return known;
end
$$;

comment on function pgjobq.checked_time_zone is 'Internal: a zone''s proper name, or an error.';

create or replace function pgjobq.save_schedule(
    name text, cron text, type text, payload jsonb, time_zone text, skip_if_exists boolean,
    options jsonb
) returns timestamptz
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    zone text := pgjobq.checked_time_zone(coalesce(time_zone, 'UTC'));
    tick timestamptz := pgjobq.next_tick(cron, zone, clock_timestamp());
    checked jsonb := pgjobq.checked_options(options);
begin
    if checked ?| '{run_at,retry_until}' then
        perform pgjobq.refuse('run_at and retry_until name one moment, and a schedule recurs; '
                              'use delay or retry_for');
    elsif checked ? 'limiter' then
        perform pgjobq.require_limiter(checked ->> 'limiter');
    end if;
    insert into pgjobq.schedules as s
        (name, cron, time_zone, type, payload, options, skip_if_exists, next_run_at)
    values (pgjobq.check_name('schedule name', name), pgjobq.cron_text(cron), zone,
            pgjobq.check_name('type', type), pgjobq.check_payload(coalesce(payload, '{}')),
            checked, coalesce(skip_if_exists, false), tick)
    on conflict on constraint schedules_pkey do update
    set cron = excluded.cron, time_zone = excluded.time_zone, type = excluded.type,
        payload = excluded.payload, options = excluded.options,
        skip_if_exists = excluded.skip_if_exists, last_error = null,
        -- A deploy that adds its schedules again must not lose or put off a tick.
        next_run_at = case when (s.cron, s.time_zone) = (excluded.cron, excluded.time_zone)
                           then s.next_run_at else excluded.next_run_at end
    returning s.next_run_at into tick;
    return tick;
end
$$;

comment on function pgjobq.save_schedule is 'Internal: schedule, with the options as one object.';

create or replace function pgjobq.schedule(
    name text, cron text, type text, payload jsonb default '{}', time_zone text default 'UTC',
    skip_if_exists boolean default false, queue text default null, delay interval default null,
    tries int default null, backoff text default null, retry_for interval default null,
    max_exceptions int default null, timeout interval default null,
    fail_on_timeout boolean default null, batch_id bigint default null,
    unique_key text default null, unique_until_started boolean default null,
    debounce_key text default null, debounce_max interval default null,
    overlap_key text default null, overlap_ordered boolean default null, limiter text default null,
    limiter_key text default null, keep_for interval default null
) returns timestamptz
language sql security definer set search_path = pg_catalog, pg_temp as $$
    select pgjobq.save_schedule($1, $2, $3, $4, $5, $6, pgjobq.options(
        queue => queue, delay => delay, tries => tries, backoff => backoff, retry_for => retry_for,
        max_exceptions => max_exceptions, timeout => timeout, fail_on_timeout => fail_on_timeout,
        batch_id => batch_id, unique_key => unique_key,
        unique_until_started => unique_until_started, debounce_key => debounce_key,
        debounce_max => debounce_max, overlap_key => overlap_key,
        overlap_ordered => overlap_ordered, limiter => limiter, limiter_key => limiter_key,
        keep_for => keep_for))
$$;

comment on function pgjobq.schedule is 'Adds or replaces a schedule, and returns its next tick.';

create or replace function pgjobq.locked_schedule(name text) returns pgjobq.schedules
language plpgsql as $$
declare
    schedule pgjobq.schedules;
begin
    select * into schedule from pgjobq.schedules s where s.name = locked_schedule.name for update;
    if not found then
        raise exception 'there is no schedule named "%"', name using errcode = 'P0002';
    end if;
    return schedule;
end
$$;

comment on function pgjobq.locked_schedule is 'Internal: locks a schedule, which must exist.';

create or replace function pgjobq.unschedule(name text) returns void
language sql security definer set search_path = pg_catalog, pg_temp as $$
    select pgjobq.locked_schedule(name);
    delete from pgjobq.schedules s where s.name = unschedule.name;
$$;

comment on function pgjobq.unschedule is 'Removes a schedule. Jobs that it has dispatched stay.';

create or replace function pgjobq.dispatch_scheduled(schedule pgjobq.schedules) returns bigint
language plpgsql as $$
declare
    job_id bigint;
begin
    if schedule.skip_if_exists and exists (select from pgjobq.jobs where id = schedule.last_job_id)
    then
        return schedule.last_job_id;
    end if;
    job_id := (pgjobq.enqueue_or_raise(schedule.type, array[schedule.payload],
                                       schedule.options))[1];
    update pgjobq.schedules set last_run_at = now(), last_job_id = job_id, last_error = null
    where name = schedule.name;
    return job_id;
end
$$;

comment on function pgjobq.dispatch_scheduled is 'Internal: dispatches a locked schedule''s job.';

create or replace function pgjobq.run_schedule(name text) returns bigint
language sql security definer set search_path = pg_catalog, pg_temp set enable_seqscan = off
set jit = off as $$
    select pgjobq.dispatch_scheduled(pgjobq.locked_schedule(name))
$$;

comment on function pgjobq.run_schedule is
    'Dispatches a schedule''s job now, without moving its next tick, and returns the job''s id.';

create or replace function pgjobq.fire_schedule(schedule pgjobq.schedules) returns void
language plpgsql as $$
declare
    -- Stands if an expression that was edited by hand cannot be read.
    tick timestamptz := now() + interval '1 minute';
    refusal text;
begin
    begin
        tick := pgjobq.next_tick(schedule.cron, schedule.time_zone, now(), schedule.next_run_at);
        perform pgjobq.dispatch_scheduled(schedule);
    exception
        when lock_not_available or transaction_rollback then
            return; -- still due, so a later heartbeat tries again
        when others then
            refusal := sqlerrm;
    end;
    update pgjobq.schedules set next_run_at = tick, last_error = refusal where name = schedule.name;
end
$$;

comment on function pgjobq.fire_schedule is
    'Internal: dispatches a locked schedule''s job or records why not, and moves on its next tick.';

-- The job and the move of next_run_at commit together under the row's lock, which is all the
-- leadership that is needed. A call fires fewer than the 64 subtransactions that a backend caches.
create or replace function pgjobq.fire_schedules() returns timestamptz
language plpgsql set lock_timeout = '10ms' as $$
declare
    schedule pgjobq.schedules;
    due timestamptz := (select min(next_run_at) from pgjobq.schedules);
begin
    if due is null or due > now() then
        return due;
    end if;
    for schedule in
        select * from pgjobq.schedules where next_run_at <= now()
        order by next_run_at limit 50 for update skip locked
    loop
        perform pgjobq.fire_schedule(schedule);
    end loop;
    due := (select min(next_run_at) from pgjobq.schedules);
    -- What is still due may be held by someone else, and the worker must not spin on it.
    return case when due <= now() then clock_timestamp() + interval '100 ms' else due end;
exception when lock_not_available then
    return null; -- the table itself is locked
end
$$;

comment on function pgjobq.fire_schedules is
    'Internal: fires the schedules that are due, and returns when to call again, or null.';
