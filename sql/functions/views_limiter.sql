create or replace view pgjobq.limiter_status as
select l.name::text, l.concurrency, l.rate, l.per, l.max_errors, l.hold_for,
       (select count(*) from pgjobq.jobs j
        where j.reserved_by is not null and j.options ->> 'limiter' = l.name) as running,
       (select count(*) from pgjobq.jobs j
        where j.waits_for > gates.low and j.waits_for < gates.high) as waiting,
       case when l.held_until > now() then l.held_until end as held_until,
       (select count(*) from pgjobq.limiter_keys k
        where k.gate > gates.low and k.gate < gates.high and k.held_until > now()) as held_keys
from pgjobq.limiters l,
     -- A limiter's gates go on from its name with a comma, and "-" is the next character.
     lateral (select format('["limiter", %s,', to_jsonb(l.name)) as low,
                     format('["limiter", %s-', to_jsonb(l.name)) as high) gates;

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
