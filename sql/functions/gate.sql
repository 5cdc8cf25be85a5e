-- What a gate is, and how much room it has.
--
-- A gate is one thing that must have room before a job starts. Its key is the text of a JSON array:
--   ["debounce", TYPE, KEY]   one job, which has this as its dedupe_key from its first start
--   ["order", KEY]            the job with the lowest id
--   ["overlap", KEY]          one job at a time
--   ["limiter", NAME, KEY]    as many as the limiter allows; KEY is null without a limiter_key

create or replace function pgjobq.limiter_gate(limiter text, limiter_key text) returns text
language sql stable as $$
    select jsonb_build_array('limiter', limiter, limiter_key)::text
$$;

comment on function pgjobq.limiter_gate is 'Internal: the gate of a limiter and key.';

create or replace function pgjobq.gates_of(type text, options jsonb) returns text[]
language sql stable as $$
    select nullif(array_remove(array[
        case when options ? 'debounce_key'
             then jsonb_build_array('debounce', type, options ->> 'debounce_key')::text end,
        case when options ? 'overlap_key' and options ? 'overlap_ordered'
             then jsonb_build_array('order', options ->> 'overlap_key')::text end,
        case when options ? 'overlap_key'
             then jsonb_build_array('overlap', options ->> 'overlap_key')::text end,
        case when options ? 'limiter'
             then pgjobq.limiter_gate(options ->> 'limiter', options ->> 'limiter_key') end
    ], null), '{}')
$$;

comment on function pgjobq.gates_of is 'Internal: a job''s gates, the narrowest first, or null.';

create or replace function pgjobq.limiter_of(gate text) returns text
language sql immutable as $$
    select case when starts_with(gate, '["limiter"') then gate::jsonb ->> 1 end
$$;

comment on function pgjobq.limiter_of is 'Internal: the name of a gate''s limiter, if it has one.';

create or replace function pgjobq.rate_window(per interval) returns interval
language sql immutable as $$
    select make_interval(
        secs => extract(epoch from per)::float8 + least(extract(epoch from per)::float8 / 40, 1))
$$;

comment on function pgjobq.rate_window is
    'Internal: per and a margin, because handlers start a little after they are admitted.';

create or replace function pgjobq.gate_states(keys text[], moment timestamptz) returns table (
    gate text, running integer, room integer, turn bigint, held_until timestamptz,
    opens_at timestamptz
) language sql stable as $$
    select g.key, used.running,
           case when g.limiter is null then greatest(1 - used.running, 0)
                when l.name is null or hold.until is not null then 0
                else greatest(least(l.concurrency - used.running, l.rate - log.starts, 1000000), 0)
           end,
           case when starts_with(g.key, '["debounce"')
                then (select j.id from pgjobq.jobs j where j.dedupe_key = g.key)
                when starts_with(g.key, '["order"')
                then (select j.id from pgjobq.jobs j
                      where (j.options ->> 'overlap_key') collate "C" = g.key::jsonb ->> 1
                        and j.options ? 'overlap_ordered'
                      order by j.id + 0 limit 1)
           end,
           hold.until,
           coalesce(hold.until,
                    case when l.rate > 0 then coalesce(log.oldest, moment) + l.span end)
    from (select key, pgjobq.limiter_of(key) as limiter from unnest(keys) as key offset 0) g
    left join lateral (
        select *, pgjobq.rate_window(per) as span from pgjobq.limiters
        where name = g.limiter limit 1
    ) l on true
    cross join lateral (
        select coalesce(((select jsonb_object_agg(c.key, c.n)
                          from (select key, count(*) as n
                                from (select unnest(j.gates) as key from pgjobq.jobs j
                                      where j.reserved_by is not null) held
                                group by key) c) -> g.key)::integer, 0) as running
        offset 0
    ) used
    cross join lateral (
        select coalesce(sum(s.starts), 0)::integer as starts, min(s.last_at) as oldest
        from pgjobq.limiter_starts s
        where l.rate is not null and s.gate = g.key and s.last_at > moment - l.span
          and (s.gate, s.expires_at) > (g.key, moment) -- a form that only the primary key serves
    ) log
    cross join lateral (
        select nullif(greatest(moment, l.held_until, (
            select k.held_until from pgjobq.limiter_keys k
            where l.name is not null and k.gate = g.key)), moment) as until
        offset 0
    ) hold
$$;

comment on function pgjobq.gate_states is
    'Internal: how many may start at each gate, whose turn it is, and when time gives more room.';

create or replace function pgjobq.gate_reason(gate text) returns text
language plpgsql stable security definer set search_path = pg_catalog, pg_temp
set enable_seqscan = off set enable_bitmapscan = off set jit = off
set plan_cache_mode = force_generic_plan as $$
declare
    parts jsonb := gate::jsonb;
    state record;
    limiter pgjobq.limiters;
begin
    select * into state from pgjobq.gate_states(array[gate], statement_timestamp());
    if parts ->> 0 = 'debounce' then
        return format('an earlier job with debounce key %s has not ended', parts -> 2);
    elsif parts ->> 0 = 'order' then
        return format('it is the turn of job %s under overlap key %s', state.turn, parts -> 1);
    elsif parts ->> 0 = 'overlap' then
        return format('another job with overlap key %s goes first', parts -> 1);
    end if;
    select * into limiter from pgjobq.limiters where name = parts ->> 1;
    return concat('limiter ', parts -> 1, ', key ' || to_json(parts ->> 2) || ',', case
        when limiter.name is null then ' does not exist; create it with pgjobq.set_limiter'
        when state.held_until is not null then format(' is held until %s', state.held_until)
        when state.room > 0 then ' has room, and other jobs go first'
        when state.running >= limiter.concurrency
            then format(' is full: %s running of %s at once', state.running, limiter.concurrency)
        else format(' has used its rate of %s per %s', limiter.rate, limiter.per)
    end);
end
$$;

comment on function pgjobq.gate_reason is 'Internal: why a job that is parked at a gate waits.';
