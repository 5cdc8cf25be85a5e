-- How workers get jobs.

create or replace function pgjobq.epoch_ms(moment timestamptz) returns bigint
language sql stable as $$
    select (date_part('epoch', moment) * 1000)::bigint
$$;

comment on function pgjobq.epoch_ms is 'Internal: a time as workers count it.';

create or replace function pgjobq.is_plain(followed boolean, options jsonb, gates text[])
returns boolean
language sql immutable as $$
    select followed is null and gates is null
       and (options is null or not options ?| '{keep_for,chain}')
$$;

comment on function pgjobq.is_plain is
    'Internal: whether a job''s success needs only a delete, and a count if it is in a batch.';

-- The stored size of a compressed value says little, so that one is measured again, unpacked.
create or replace function pgjobq.text_within(payload jsonb, bytes integer) returns text
language sql stable as $$
    select case when pg_column_size(payload) <= bytes
                 and (pg_column_compression(payload) is null
                      or pg_column_size(payload #> '{}') <= bytes)
           then payload::text end
$$;

comment on function pgjobq.text_within is 'Internal: a payload''s text, or null if it is large.';

create or replace function pgjobq.run_details(
    options jsonb, errors integer, losses smallint, started_at timestamptz, checkpoint jsonb
) returns text[]
language sql stable as $$
    select case when options is not null or started_at is not null or checkpoint is not null
                     or losses is not null then array[
        options ->> 'tries', options ->> 'backoff', options ->> 'retry_for',
        pgjobq.epoch_ms((options ->> 'retry_until')::timestamptz)::text,
        options ->> 'max_exceptions', options ->> 'timeout', options ->> 'fail_on_timeout',
        errors::text, losses::text, pgjobq.epoch_ms(started_at)::text, checkpoint::text] end
$$;

comment on function pgjobq.run_details is
    'Internal: what a worker needs to know of a job beyond the usual; mostly null.';

create or replace function pgjobq.ready_jobs(
    queue_name text, types text[], held bigint[], from_at timestamptz, from_id bigint,
    until timestamptz
) returns table (id bigint, available_at timestamptz)
language sql stable as $$
    select id, available_at
    from pgjobq.jobs
    where queue = queue_name and reserved_by is null and waits_for is null
      and (available_at, id) >= (from_at, from_id) and available_at <= until
      and type = any (types) and id <> all (held)
    order by available_at, id
$$;

comment on function pgjobq.ready_jobs is 'Internal: a stretch of a queue, read without locks.';

-- A queue's head fills with dead index entries and with other workers' types. While passing them
-- is dear, a worker goes on from the oldest ready job that it saw, and scans from the head, which
-- finds late commits, for only a twentieth of its time.
create or replace function pgjobq.find_head(
    queue_name text, types text[], held bigint[], moment timestamptz, inout bookmark jsonb,
    out first_at timestamptz, out first_id bigint
)
language plpgsql as $$
declare
    began timestamptz := clock_timestamp();
    until timestamptz := bookmark ->> 'until';
    from_head boolean := until is null or until <= moment;
    from_at timestamptz := case when from_head then '-infinity' else bookmark ->> 'at' end;
    from_id bigint := case when from_head then 0 else (bookmark -> 'id')::bigint end;
    cost interval;
begin
    select r.available_at, r.id into first_at, first_id
    from pgjobq.ready_jobs(queue_name, types, held, from_at, from_id, moment) r
    limit 1;

    if from_head then
        cost := clock_timestamp() - began;
        until := case when cost > '1 ms' then began + least(cost * 20, '1 min') end;
    end if;
    if first_id is not null then
        from_at := first_at;
        from_id := first_id;
    elsif from_at < moment - interval '1 s' then
        from_at := moment - interval '1 s';
        from_id := 0;
    end if;
    bookmark := case when until is not null
                then jsonb_build_object('at', from_at, 'id', from_id, 'until', until) end;
end $$;

comment on function pgjobq.find_head is
    'Internal: the oldest ready job that a worker could run, and where to look the next time.';

-- Locks ready jobs and picks those that may start. `obstacle` says why the rest must wait:
-- 'suspect' for a job that was lost twice and runs alone, 'parking' while a full limit's jobs are
-- moved out of the way, and 'prompt' for one that cannot be reserved `ahead`: reserving it counts
-- as its start, or its batch may be cancelled meanwhile.
create or replace function pgjobq.choose_jobs(
    queue_name text, types text[], held bigint[], from_at timestamptz, from_id bigint,
    moment timestamptz, wanted integer, alone boolean, ahead boolean,
    out chosen bigint[], out obstacle text
)
language plpgsql as $$
declare
    reach integer := wanted;
    locked integer;
    suspect integer;
    prompt integer;
    gated boolean;
begin
    for pass in 1..6 loop
        select coalesce(array_agg(c.id), '{}'), array_position(array_agg(c.losses), 2::smallint),
               array_position(array_agg(c.gates is not null or c.batch_id is not null
                                        or c.options ? 'unique_until_started'), true),
               bool_or(c.gates is not null)
        into chosen, suspect, prompt, gated
        from (select id, losses, gates, batch_id, options
              from pgjobq.jobs
              where queue = queue_name and reserved_by is null and waits_for is null
                and (available_at, id) >= (from_at, from_id) and available_at <= moment
                and type = any (types) and id <> all (held)
              order by available_at, id
              limit reach
              for update skip locked) c;
        locked := cardinality(chosen);

        if suspect is not null then
            chosen := chosen[:case when suspect = 1 and alone then 1 else suspect - 1 end];
            obstacle := 'suspect';
        end if;
        if ahead and prompt is not null then
            chosen := chosen[:prompt - 1];
            obstacle := coalesce(obstacle, 'prompt');
        elsif gated then
            chosen := coalesce(pgjobq.admit(chosen, wanted), '{}');
        else
            chosen := chosen[:wanted];
        end if;
        if obstacle is not null or locked < reach or cardinality(chosen) = wanted then
            return;
        end if;
        exit when cardinality(chosen) > 0;
        reach := least(reach * 8, 4096);
    end loop;
    obstacle := 'parking';
end $$;

comment on function pgjobq.choose_jobs is 'Internal: locks the next jobs that may start.';

create or replace function pgjobq.care_needed(
    followed boolean, options jsonb, gates text[], losses smallint
) returns integer
language sql immutable as $$
    select case when gates is not null or losses is not null or options ? 'unique_until_started'
                then 2
                when not pgjobq.is_plain(followed, options, gates) then 1 end
$$;

comment on function pgjobq.care_needed is
    'Internal: 2 if a job must be reserved before it starts, 1 if only to be settled, else null.';

-- SKIP LOCKED asks the lock manager about each row of other workers' rounds. Comparing xmax first
-- is cheaper, and what it misses is still skipped. A snapshot lists no ids above its xmax.
create or replace function pgjobq.running_transactions() returns xid[]
language plpgsql as $$
declare
    newest bigint := pg_snapshot_xmax(pg_current_snapshot())::text;
begin
    return array((select xid(x) from pg_snapshot_xip(pg_current_snapshot()) x limit 16)
                 union all
                 select xid(n::text::xid8) from generate_series(newest, newest + 3) n);
end $$;

comment on function pgjobq.running_transactions is 'Internal: some that have not ended yet.';

-- With a token, reserves up to `wanted` jobs, and without one only locks them. The usual zeros go
-- as nulls, which cost less to send. The last row has no id, and its `details` sum up the search.
create or replace function pgjobq.claim(
    worker bigint, new_token bigint, queues text[], types text[], held bigint[], wanted integer,
    payload_bytes integer, alone boolean, ahead boolean, horizon_ms bigint, bookmarks jsonb
) returns table (
    id bigint, place tid, version xid, queue_index integer, type text, spent integer,
    available_at timestamptz, batch_id bigint, care integer, payload text, details text[]
)
language plpgsql security definer set search_path = pg_catalog, pg_temp
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off
set enable_sort = off set jit = off set lock_timeout = '200ms' set work_mem = '16MB' as $$
#variable_conflict use_column
declare
    paused text[] := array(select p.queue from pgjobq.paused_queues p);
    moment timestamptz := clock_timestamp();
    next_at timestamptz := moment + horizon_ms * interval '1 ms';
    any_ready boolean := false;
    taken integer := 0;
    found_rows integer;
    head record;
    choice record;
    lockers xid[] := case when wanted > 256 then pgjobq.running_transactions() else '{}' end;
    obstacle text;
    alarm_at timestamptz;
    limit_opens_soon boolean;
begin
    if exists (select from pgjobq.gate_alarms where wake_at <= moment) then
        perform pgjobq.open_gates();
        moment := clock_timestamp();
    end if;

    for number in 1..cardinality(queues) loop
        continue when queues[number] = any (paused);
        head := pgjobq.find_head(queues[number], types, held, moment, bookmarks -> queues[number]);
        bookmarks := case when head.bookmark is null then nullif(bookmarks - queues[number], '{}')
                     else coalesce(bookmarks, '{}')
                          || jsonb_build_object(queues[number], head.bookmark) end;
        any_ready := any_ready or head.first_id is not null;
        found_rows := 0;

        if head.first_id is not null and new_token is null then
            return query
                select j.id, j.place, j.version, nullif(number - 1, 0), j.type::text,
                       nullif(j.attempts, 0), j.available_at, j.batch_id,
                       pgjobq.care_needed(j.followed, j.options, j.gates, j.losses),
                       pgjobq.text_within(j.payload, payload_bytes),
                       pgjobq.run_details(j.options, j.errors, j.losses, j.started_at, j.checkpoint)
                from (select ctid as place, xmin as version, *
                      from pgjobq.jobs
                      where queue = queues[number] and reserved_by is null and waits_for is null
                        and (available_at, id) >= (head.first_at, head.first_id)
                        and available_at <= moment and xmax <> all (lockers)
                        and type = any (types) and id <> all (held)
                      order by available_at, id
                      limit wanted - taken
                      for update skip locked) j;
            get diagnostics found_rows = row_count;
        elsif head.first_id is not null then
            choice := pgjobq.choose_jobs(queues[number], types, held, head.first_at, head.first_id,
                                         moment, wanted - taken, alone and taken = 0, ahead);
            obstacle := choice.obstacle;
            return query
                update pgjobq.jobs j
                set reserved_by = worker, reserved_at = moment, token = new_token,
                    attempts = j.attempts + 1,
                    dedupe_key = case when j.options ? 'debounce_key' then j.gates[1]
                                 when not j.options ? 'unique_until_started' then j.dedupe_key end
                from pgjobq.places(choice.chosen) p
                where j.ctid = p.place
                returning j.id, j.ctid, j.xmin, number - 1, j.type::text, j.attempts - 1,
                    j.available_at, j.batch_id,
                    pgjobq.care_needed(j.followed, j.options, j.gates, j.losses),
                    pgjobq.text_within(j.payload, payload_bytes),
                    pgjobq.run_details(j.options, j.errors, j.losses, j.started_at, j.checkpoint);
            get diagnostics found_rows = row_count;
        end if;

        taken := taken + found_rows;
        exit when taken >= wanted or obstacle is not null;
        next_at := least(next_at, (head.bookmark ->> 'until')::timestamptz,
                         (select r.available_at
                          from pgjobq.ready_jobs(queues[number], types, held,
                                                 moment + interval '1 us', 0, next_at) r
                          limit 1));
    end loop;

    if taken < wanted then
        alarm_at := (select wake_at from pgjobq.gate_alarms order by wake_at limit 1);
        next_at := least(next_at, alarm_at);
    end if;
    if taken = 0 and alarm_at < moment + interval '2 s' then
        limit_opens_soon := exists (
            select
            from (select gate from pgjobq.gate_alarms where wake_at < moment + interval '2 s'
                  order by wake_at limit 20) a,
                lateral (select queue, type from pgjobq.jobs where waits_for = a.gate
                         order by available_at, id limit 1) j
            where j.queue = any (queues) and j.queue <> all (paused) and j.type = any (types));
    end if;
    details := array[pgjobq.epoch_ms(moment)::text,
                     (date_part('epoch', next_at - clock_timestamp()) * 1000000)::bigint::text,
                     any_ready::text, limit_opens_soon::text, obstacle, bookmarks::text];
    return next;
end $$;

comment on function pgjobq.claim is 'Internal: gives a worker the next jobs of its queues.';

-- A join on ids could be planned as a scan of a table that was empty at the time. One on ctids,
-- which this gives, cannot.
create or replace function pgjobq.places(ids bigint[]) returns table (place tid, n bigint)
language sql stable as $$
    select j.ctid, given.n
    from unnest(ids) with ordinality given(id, n),
        lateral (select ctid from pgjobq.jobs where id = given.id offset 0) j
$$;

comment on function pgjobq.places is
    'Internal: where the rows of locked jobs are, with their positions in the array.';

create or replace function pgjobq.payload_of(job_id bigint, bytes integer) returns text
language plpgsql security definer set search_path = pg_catalog, pg_temp
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off
set enable_sort = off set jit = off as $$
begin
    return (select case when octet_length(p.text) <= bytes then p.text else '' end
            from (select payload::text as text from pgjobq.jobs where id = job_id offset 0) p);
end $$;

comment on function pgjobq.payload_of is
    'Internal: a large payload; empty if it is too large, and null if the job is gone.';
