-- Unparking jobs when their gate has room.
--
-- Letting out too many is harmless, as admit parks them again, so nothing here takes a gate's lock.
-- Whoever may have missed a concurrent change sets an alarm, which is seen only once it commits.
-- A lookup by id wraps waits_for in coalesce, which keeps its plan off the index jobs_parked.

create or replace function pgjobq.set_alarms(keys text[], times timestamptz[]) returns void
language plpgsql as $$
begin
    -- An alarm that is about to go off is no use: it may do so before we commit.
    insert into pgjobq.gate_alarms (gate, wake_at)
    select distinct t.key, t.at from unnest(keys, times) as t (key, at)
    where t.at <= clock_timestamp() + interval '1 second'
       or t.at is not null and (select true from pgjobq.gate_alarms a
                                where a.wake_at = t.at and a.gate = t.key limit 1) is null;
end
$$;

comment on function pgjobq.set_alarms is 'Internal: has gates looked at. A null time is never.';

create or replace function pgjobq.is_served(queue text, type text) returns boolean
language plpgsql stable as $$
begin
    return exists (select from pgjobq.workers w
                   where is_served.queue = any (w.queues) and is_served.type = any (w.types))
       and not exists (select from pgjobq.paused_queues p where p.queue = is_served.queue);
end
$$;

comment on function pgjobq.is_served is 'Internal: whether any worker would take such a job.';

create or replace function pgjobq.unpark_unserved(keys text[]) returns void
language plpgsql as $$
begin
    update pgjobq.jobs set waits_for = null
    where id = any (array(
        select free.id from unnest(keys) as key,
        lateral (select j.id from pgjobq.jobs j where j.waits_for = key
                 order by j.available_at, j.id limit 4096 / cardinality(keys)) head,
        lateral (select j.id from pgjobq.jobs j
                 where j.id = head.id and coalesce(j.waits_for, '') = key
                   and not pgjobq.is_served(j.queue, j.type)
                 for update skip locked) free));
    insert into pgjobq.gate_alarms (gate) select unnest(keys);
end
$$;

comment on function pgjobq.unpark_unserved is
    'Internal: moves jobs that no worker would take out of the way of those behind them.';

-- A rate gives much room at once, and workers take a while to use it. Letting out as many again
-- at every look would only have them parked again.
create or replace function pgjobq.room_not_given(gate text, room integer) returns integer
language plpgsql stable as $$
begin
    return greatest(1, room - (
        select count(*)
        from (select j.gates from pgjobq.jobs j
              where j.queue = (select p.queue from pgjobq.jobs p where p.waits_for = gate
                               order by p.available_at, p.id limit 1)
                and j.reserved_by is null and j.waits_for is null
                and j.available_at between now() - interval '1 second' and statement_timestamp()
              order by j.available_at desc limit least(room, 4096)) recent
        where gate = any (recent.gates)));
end
$$;

comment on function pgjobq.room_not_given is
    'Internal: a gate''s room less its jobs that have just become ready, and at least 1.';

create or replace function pgjobq.unpark(keys text[], recheck boolean) returns void
language plpgsql as $$
declare
    moment timestamptz := clock_timestamp();
    share integer := greatest(4096 / greatest(cardinality(keys), 1), 4);
    alarmed text[];
    times timestamptz[];
    unserved text[];
begin
    if array_to_string(keys, '') like '%["debounce"%' then
        perform pgjobq.drop_superseded(keys);
    end if;
    with looks as materialized (
        select s.*, array(
                   select j.id from pgjobq.jobs j
                   where s.turn is null and j.waits_for = s.gate order by j.available_at, j.id
                   limit least(s.room, share) for update skip locked
               ) || array(
                   select j.id from pgjobq.jobs j
                   where j.id = s.turn and s.room > 0 and coalesce(j.waits_for, '') = s.gate
                   for update skip locked
               ) as ids
        from (select gate, turn, opens_at,
                     case when opens_at is not null and room > 1
                          then pgjobq.room_not_given(gate, room) else room end as room
              from pgjobq.gate_states(keys, moment) offset 0) s
    ), freed as (
        update pgjobq.jobs
        set waits_for = null, available_at = greatest(available_at, now()), announce = true
        where id = any (array(select unnest(ids) from looks))
        returning queue, type, gates
    ), alarms as (
        select l.gate, case
                   when cardinality(l.ids) = share and l.room > share then now()
                   when recheck and cardinality(l.ids) < greatest(l.room, 1) then now()
                   when l.opens_at is not null then
                       (select l.opens_at from pgjobq.jobs j where j.waits_for = l.gate
                        order by j.available_at, j.id offset cardinality(l.ids) limit 1)
               end as wake_at
        from looks l
    )
    select array_agg(gate), array_agg(wake_at),
           array(select distinct unnest(gates) from (select distinct * from freed offset 0) f
                 where not pgjobq.is_served(queue, type))
    into alarmed, times, unserved from alarms where wake_at is not null;
    if alarmed is not null then
        perform pgjobq.set_alarms(alarmed, times);
    end if;
    if cardinality(unserved) > 0 then
        perform pgjobq.unpark_unserved(unserved);
    end if;
end
$$;

comment on function pgjobq.unpark is
    'Internal: unparks as many jobs as each gate has room for, and sets its next alarm.';

create or replace function pgjobq.leave_gates(gates text[]) returns void
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_sort = off set jit = off
set plan_cache_mode = force_generic_plan as $$
begin
    perform pgjobq.unpark(array(select distinct unnest(gates)), recheck => true);
end
$$;

comment on function pgjobq.leave_gates is
    'Internal: jobs with these gates have stopped running, or have ended.';

create or replace function pgjobq.open_gates() returns void
language plpgsql as $$
declare
    keys text[];
begin
    with rung as (
        delete from pgjobq.gate_alarms
        where ctid = any (array(select ctid from pgjobq.gate_alarms where wake_at <= now()
                                order by wake_at limit 512 for update skip locked))
        returning gate
    )
    select array(select distinct gate from rung) into keys;
    perform pgjobq.unpark(keys, recheck => false);
end
$$;

comment on function pgjobq.open_gates is 'Internal: looks at the gates whose alarms are due.';

create or replace function pgjobq.parked_gates(prefix text, after text) returns setof text
language sql stable as $$
    with recursive walk (gate) as (
        select after collate "C"
        union all
        select (select j.waits_for from pgjobq.jobs j where j.waits_for > walk.gate
                order by j.waits_for limit 1)
        from walk where starts_with(walk.gate, prefix)
    )
    select gate from walk where gate <> after and starts_with(gate, prefix)
$$;

comment on function pgjobq.parked_gates is
    'Internal: the gates with a prefix that have parked jobs, in order, at one index probe each.';

create or replace function pgjobq.sweep_gates() returns void
language plpgsql as $$
declare
    most constant integer := 1000;
    after text;
    keys text[];
begin
    -- The safety net for what sets no alarm: a plain DELETE, or an unparked job that never starts.
    select coalesce(last_gate, '[') into after from pgjobq.gate_sweep for update skip locked;
    keys := array(select * from pgjobq.parked_gates('[', after) limit most);
    if keys[most] is not null or after <> '[' then
        update pgjobq.gate_sweep set last_gate = keys[most];
    end if;
    perform pgjobq.unpark(keys, recheck => false);

    delete from pgjobq.limiter_starts
    where ctid = any (array(select ctid from pgjobq.limiter_starts where expires_at <= now()
                            order by expires_at limit 100000 for update skip locked));
    delete from pgjobq.limiter_keys
    where gate = any (array(select gate from pgjobq.limiter_keys where expires_at <= now()
                            order by expires_at limit 100000 for update skip locked));
end
$$;

comment on function pgjobq.sweep_gates is
    'Internal: looks at the next 1,000 gates with parked jobs, and deletes rows that have expired.';
