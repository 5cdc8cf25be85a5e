-- A limiter's gates go on from its name with a comma, and "-" is the next character.
create or replace function pgjobq.limiter_use(
    name text, out running bigint, out waiting bigint, out held_keys bigint
) language sql stable security definer set search_path = pg_catalog, pg_temp
set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
    select (select count(*) from pgjobq.jobs j
            where j.reserved_by is not null and j.options ->> 'limiter' = name),
           (select count(*) from pgjobq.jobs j where j.waits_for > low and j.waits_for < high),
           (select count(*) from pgjobq.limiter_keys k
            where k.gate > low and k.gate < high and k.held_until > now())
    from format('["limiter", %s,', to_jsonb(name)) as low,
         format('["limiter", %s-', to_jsonb(name)) as high
$$;

comment on function pgjobq.limiter_use is 'Internal: the counts in pgjobq.limiter_status.';

create or replace view pgjobq.limiter_status as
select l.name::text, l.concurrency, l.rate, l.per, l.max_errors, l.hold_for, u.running, u.waiting,
       case when l.held_until > now() then l.held_until end as held_until, u.held_keys
from pgjobq.limiters l, pgjobq.limiter_use(l.name) u;

comment on view pgjobq.limiter_status is 'Each limiter, with its use over all keys.';
comment on column pgjobq.limiter_status.name is 'What a job gives as its limiter.';
comment on column pgjobq.limiter_status.concurrency is 'Jobs that may run at once, for each key.';
comment on column pgjobq.limiter_status.rate is 'Starts in any window of per, for each key.';
comment on column pgjobq.limiter_status.per is 'The length of that window.';
comment on column pgjobq.limiter_status.max_errors is 'So many errors in a row hold a key.';
comment on column pgjobq.limiter_status.hold_for is 'How long they hold it.';
comment on column pgjobq.limiter_status.running is 'Jobs that run now.';
comment on column pgjobq.limiter_status.waiting is 'Jobs that workers have parked behind it.';
comment on column pgjobq.limiter_status.held_until is 'The end of a hold on every key.';
comment on column pgjobq.limiter_status.held_keys is 'Keys that have a hold of their own.';
