-- How workers get jobs.

-- Locks ready jobs and picks those that may start. `obstacle` says why the rest must wait:
-- 'suspect' for a job that was lost twice and runs alone, 'parking' while a full limit's jobs are
-- moved out of the way, and 'prompt' for one that cannot be reserved ahead: reserving it counts
-- as its start, or its batch may be cancelled meanwhile. `prompt_types` are the types of which that
-- is always so, or null if nothing is reserved ahead.
create or replace function pgjobq.choose_jobs(
    queue_name text, types jsonb, held bigint[], lockers xid[], from_at timestamptz, from_id bigint,
    moment timestamptz, wanted integer, alone boolean, prompt_types text[],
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
                                        or c.options ? 'unique_until_started'
                                        or c.type = any (prompt_types)), true),
               bool_or(c.gates is not null)
        into chosen, suspect, prompt, gated
        from (select id, type, losses, gates, batch_id, options
              from pgjobq.jobs
              where queue = queue_name and reserved_by is null and waits_for is null
                and (available_at, id) >= (from_at, from_id) and available_at <= moment
                and (xmax = '0' or xmax <> all (lockers))
                and types ? type and id <> all (held)
              order by available_at, id
              limit reach
              for update skip locked) c;
        locked := cardinality(chosen);

        if suspect is not null then
            chosen := chosen[:case when suspect = 1 and alone then 1 else suspect - 1 end];
            obstacle := 'suspect';
        end if;
        if prompt_types is not null and prompt is not null then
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

create or replace function pgjobq.next_alarm() returns setof timestamptz
language sql stable as $$
    select wake_at from pgjobq.gate_alarms order by wake_at limit 1
$$;

comment on function pgjobq.next_alarm is 'Internal: when a gate is next to be looked at.';

-- With a token, reserves up to `wanted` jobs, and without one opens a round. The last row has no
-- id: it gives the time, and its `details` sum up the search.
create or replace function pgjobq.claim(
    worker bigint, new_token bigint, queues text[], type_names text[], held bigint[],
    wanted integer, payload_bytes integer, alone boolean, prompt_types text[], horizon_ms bigint,
    bookmarks jsonb
) returns table (
    id bigint, place tid, version xid, type text, available_at timestamptz, batch_id bigint,
    payload jsonb, details text[], queue_index integer
)
language plpgsql security definer set search_path = pg_catalog, pg_temp
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off
set enable_sort = off set jit = off set lock_timeout = '200ms' set work_mem = '16MB' as $$
#variable_conflict use_column
declare
    locks_only boolean := new_token is null;
    paused text[];
    moment timestamptz := clock_timestamp();
    next_at timestamptz;
    types jsonb := jsonb_object(type_names, type_names);
    any_ready boolean := false;
    taken integer := 0;
    first_ats timestamptz[] := array_fill(null::timestamptz, array[cardinality(queues)]);
    first_ids bigint[] := array_fill(null::bigint, array[cardinality(queues)]);
    head record;
    choice record;
    lockers xid[] := '{}';
    obstacle text;
    alarm_at timestamptz;
    alarms_changed boolean := false;
    limit_opens_soon boolean;
begin
    select array(select p.queue from pgjobq.paused_queues p), (select * from pgjobq.next_alarm())
    into paused, alarm_at;
    if alarm_at <= moment then
        perform pgjobq.open_gates();
        moment := clock_timestamp();
        alarms_changed := true;
    end if;
    next_at := moment + horizon_ms * interval '1 ms';

    for number in 1..cardinality(queues) loop
        continue when queues[number] = any (paused);
        head := pgjobq.find_head(queues[number], types, held, moment, next_at,
                                 bookmarks -> queues[number]);
        bookmarks := case when head.bookmark is null then nullif(bookmarks - queues[number], '{}')
                     else coalesce(bookmarks, '{}')
                          || jsonb_build_object(queues[number], head.bookmark) end;
        next_at := least(next_at, head.look_again_at);
        continue when head.first_id is null;

        any_ready := true;
        if lockers = '{}' and (head.was_locked or wanted > 256) then
            lockers := pgjobq.other_transactions();
        end if;
        if locks_only then
            first_ats[number] := head.first_at;
            first_ids[number] := head.first_id;
            continue;
        end if;

        choice := pgjobq.choose_jobs(queues[number], types, held, lockers, head.first_at,
                                     head.first_id, moment, wanted - taken, alone and taken = 0,
                                     prompt_types);
        obstacle := choice.obstacle;
        taken := taken + cardinality(choice.chosen);
        alarms_changed := true;
        return query
            update pgjobq.jobs j
            set reserved_by = worker, reserved_at = moment, token = new_token,
                attempts = j.attempts + 1,
                dedupe_key = case when j.options ? 'debounce_key' then j.gates[1]
                             when not j.options ? 'unique_until_started' then j.dedupe_key end
            from pgjobq.places(choice.chosen) p
            where j.ctid = p.place
            returning j.id, j.ctid, j.xmin, j.type::text, j.available_at, j.batch_id,
                pgjobq.payload_within(j.payload, payload_bytes),
                pgjobq.run_details(j.followed, j.options, j.gates, j.attempts - 1, j.errors,
                                   j.losses, j.started_at, j.checkpoint),
                number - 1;
        exit when taken >= wanted or obstacle is not null;

        -- A search that finds anything is soon repeated, and need not know what falls due next.
        if taken = 0 then
            next_at := least(next_at, (
                select r.available_at
                from pgjobq.ready_jobs(queues[number], types, held, moment + interval '1 us', 0,
                                       next_at) r
                limit 1));
        end if;
    end loop;

    if locks_only then
        perform pgjobq.open_round(queues, first_ats, first_ids, moment, types, held, lockers,
                                  payload_bytes);
    end if;

    if alarms_changed and taken < wanted then
        alarm_at := (select * from pgjobq.next_alarm());
    end if;
    next_at := least(next_at, alarm_at);
    if taken = 0 and alarm_at < moment + interval '2 s' then
        limit_opens_soon := exists (
            select
            from (select gate from pgjobq.gate_alarms where wake_at < moment + interval '2 s'
                  order by wake_at limit 20) a,
                lateral (select queue, type from pgjobq.jobs where waits_for = a.gate
                         order by available_at, id limit 1) j
            where j.queue = any (queues) and j.queue <> all (paused) and types ? j.type);
    end if;
    available_at := moment;
    details := array[(date_part('epoch', next_at - clock_timestamp()) * 1000000)::bigint::text,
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
