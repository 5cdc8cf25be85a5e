-- Letting jobs through their gates, and parking the rest. This alone decides what may start.

-- Gates share 256 locks, so that no number of keys can fill the server's lock table.
create or replace function pgjobq.lock_gates(keys text[]) returns text[]
language plpgsql set lock_timeout = '25ms' as $$
declare
    class constant integer := hashtext('pgjobq gate');
begin
    perform pg_advisory_xact_lock(class, t.n)
    from (select distinct hashtext(key) & 255 as n from unnest(keys) as key order by 1) t;
    return keys;
exception when lock_not_available or deadlock_detected then
    return array(select key from unnest(keys) as key
                 where pg_try_advisory_xact_lock(class, hashtext(key) & 255));
end
$$;

comment on function pgjobq.lock_gates is
    'Internal: locks gates until commit, and returns those that it got after a short wait.';

create or replace function pgjobq.note_vacated(gates text[]) returns void
language plpgsql as $$
begin
    perform set_config('pgjobq.vacated', coalesce(jsonb_object_agg(t.key, t.n)::text, ''), true)
    from (select key, count(*) as n from unnest(gates) as key group by key) t;
end
$$;

comment on function pgjobq.note_vacated is
    'Internal: remembers until commit that this transaction ends a run for each of these gates.';

-- Refilling the places that this transaction vacates needs no lock, since no one else ever sees
-- them empty. So workers under a busy concurrency limit do not queue behind each other's commits.
-- Any more room is used only under the lock; a gate that cannot be locked is left out of `places`.
create or replace function pgjobq.secure_gates(
    keys text[], out places jsonb, out rooms integer[], out closed jsonb, out rated boolean
) language plpgsql as $$
declare
    vacated jsonb := nullif(current_setting('pgjobq.vacated', true), '');
    moment timestamptz;
    locked text[];
    contested text[];
begin
    loop
        moment := clock_timestamp();
        select coalesce(jsonb_object_agg(s.gate, s.n) filter (where s.safe), '{}'),
               array_agg(s.room),
               coalesce(jsonb_object_agg(s.gate, case when s.room = 0 then 0 else s.turn end)
                        filter (where s.room = 0 or s.turn is not null), '{}'),
               bool_or(s.opens_at is not null), array_agg(s.gate) filter (where s.safe is not true)
        into places, rooms, closed, rated, contested
        from (select *, row_number() over () as n,
                     room = 0 or opens_at is null and room <= (vacated -> gate)::integer
                     or gate in (select unnest(locked)) as safe
              from pgjobq.gate_states(keys, moment)) s;
        exit when contested is null or locked is not null;
        locked := pgjobq.lock_gates(contested);
    end loop;
end
$$;

comment on function pgjobq.secure_gates is
    'Internal: the room that is ours to use. `places` maps gates to their positions in `rooms`.';

create or replace function pgjobq.record_starts(ids bigint[]) returns void
language plpgsql as $$
declare
    moment timestamptz := clock_timestamp();
begin
    insert into pgjobq.limiter_starts as s (gate, expires_at, last_at, starts)
    select started.gate, date_bin(l.span / 100, moment, 'epoch') + l.span / 100 + l.span, moment,
           started.n
    from (select gates[cardinality(gates)] as gate, count(*) as n from pgjobq.jobs
          where id = any (ids) group by 1) started,
         lateral (select pgjobq.rate_window(per) as span from pgjobq.limiters
                  where name = pgjobq.limiter_of(started.gate) and rate is not null limit 1) l
    on conflict (gate, expires_at) do update
    set starts = s.starts + excluded.starts, last_at = greatest(s.last_at, excluded.last_at);
end
$$;

comment on function pgjobq.record_starts is 'Internal: counts these jobs against their rates.';

create or replace function pgjobq.park(ids bigint[], closed jsonb) returns void
language plpgsql as $$
declare
    moment timestamptz := clock_timestamp();
    blocking text[];
    passed text[];
begin
    -- Going back to created_at keeps a job's place in line, however often it is parked.
    with parked as (
        update pgjobq.jobs j
        set waits_for = pgjobq.closed_gate(j.gates, j.id, closed), announce = null,
            available_at = least(j.available_at, j.created_at)
        where j.id = any (ids) and pgjobq.closed_gate(j.gates, j.id, closed) is not null
        returning j.waits_for, j.gates
    ), places as (
        select distinct waits_for, gates from parked
    )
    select array(select distinct waits_for from places),
           -- A job may have been let out of one gate only to stop at another. It passes its turn
           -- on, unless those behind it would all stop there too.
           array(select other from places p, unnest(p.gates) as other
                 where other <> p.waits_for and not closed ? other
                   and exists (select from (select j.gates from pgjobq.jobs j
                                            where j.waits_for = other
                                            order by j.available_at, j.id limit 100) behind
                               where pgjobq.limiter_of(other) is not null
                                  or p.waits_for <> all (behind.gates)))
    into blocking, passed;
    -- A holder that ends now cannot see what we parked, so its gate is looked at once we commit.
    perform pgjobq.set_alarms(array_agg(a.gate), array_agg(a.wake_at))
    from (select s.gate, case when s.running > 0 or s.room > 0 or s.turn is not null then now()
                              else s.opens_at end as wake_at
          from pgjobq.gate_states(blocking, moment) s
          union all
          select unnest(passed), now()) a;
end
$$;

comment on function pgjobq.park is 'Internal: parks the locked jobs that have a gate closed.';

create or replace function pgjobq.closed_gate(gates text[], id bigint, closed jsonb) returns text
language sql immutable as $$
    select case when (closed -> gates[1])::bigint <> id then gates[1]
                when (closed -> gates[2])::bigint <> id then gates[2]
                when (closed -> gates[3])::bigint <> id then gates[3]
                when (closed -> gates[4])::bigint <> id then gates[4] end
$$;

comment on function pgjobq.closed_gate is
    'Internal: a job''s first closed gate. `closed` maps gates to the id that may pass, or to 0.';

create or replace function pgjobq.admit(ids bigint[], wanted integer) returns bigint[]
language plpgsql as $$
declare
    rooms integer[];
    places jsonb;
    closed jsonb;
    rated boolean;
    admitted bigint[] := '{}';
    job record;
    key text;
begin
    select * into places, rooms, closed, rated from pgjobq.secure_gates(
        array(select distinct unnest(gates) from pgjobq.jobs where id = any (ids)));
    for job in
        select j.id, coalesce(j.gates, '{}') as gates from unnest(ids) as t (id),
        lateral (select id, gates from pgjobq.jobs where id = t.id limit 1) j
        where j.gates is null
           or places ?& j.gates and pgjobq.closed_gate(j.gates, j.id, closed) is null
    loop
        exit when cardinality(admitted) >= wanted;
        continue when pgjobq.closed_gate(job.gates, job.id, closed) is not null;
        admitted := admitted || job.id;
        foreach key in array job.gates loop
            rooms[(places -> key)::integer] := rooms[(places -> key)::integer] - 1;
            if rooms[(places -> key)::integer] = 0 then
                closed := closed || jsonb_build_object(key, 0);
            end if;
        end loop;
    end loop;

    if closed <> '{}' and cardinality(admitted) < cardinality(ids) then
        perform pgjobq.park(array(select unnest(ids) except select unnest(admitted)), closed);
    end if;
    if cardinality(admitted) > 0 then
        perform set_config('pgjobq.vacated', '', true);
        if rated then
            perform pgjobq.record_starts(admitted);
        end if;
    end if;
    return admitted;
end
$$;

comment on function pgjobq.admit is
    'Internal: the first of these locked, ready jobs that may start. The caller must reserve them.';
