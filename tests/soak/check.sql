-- Checks the record of a soak run, and adds to `breaches` whatever broke a promise.

create table ran as
select job_id, attempt, type, tag, worker, pid, started_at, ended_at,
       lead(started_at) over job as next_at, lead(attempt) over job as next_attempt,
       lead(worker) over job as next_worker
from runs
window job as (partition by job_id order by started_at);
create index on ran (job_id);
create index on ran (started_at);
analyze ran, dispatched, faults;

-- A run is upset if it was cut off, or was followed by one that its job's policy did not ask for.
-- Its cause is a fault that hit its worker between its start and the saving of its outcome, and
-- that may repeat such a run:
--   all          whatever the worker held: it counts as dead
--   its runner   what the runner was running
--   uncommitted  a round of quick jobs, or a transactional handler
-- The later run may also be the dead worker's, if it thaws with a job that it was about to start.
create table upsets as
select r.*, cause.id as fault, cause.may_repeat
from ran r
left join lateral (
    select f.id, f.may_repeat
    from faults f
    where coalesce(f.worker, r.worker) = r.worker
      and r.started_at <= f.ended_at + interval '0.5 s'
      and coalesce(r.ended_at, r.next_at, 'infinity') >= f.began_at - interval '0.5 s'
      and r.started_at >= f.began_at - interval '10 s'
      and case f.may_repeat
          when 'all' then true
          when 'its runner' then f.runner = r.pid
          when 'uncommitted' then r.type = 'transactional'
              or current_setting('soak.shortcut')::boolean and r.type ~ '^(job|c)$|on_'
          else false end
       or f.may_repeat = 'all' and f.worker = r.next_worker
      and r.next_at between f.began_at and f.ended_at + interval '0.5 s'
    order by f.may_repeat = 'all' desc, f.began_at
    limit 1) cause on true
where r.ended_at is null and r.job_id not in (select id from deleted)
   or r.next_attempt <= r.attempt
   or r.next_at is not null and coalesce(r.tag, '') not like 'errs%';

-- Only a dead worker's runs may overlap others.
create table sound_runs as
select r.*, d.payload
from ran r join dispatched d on d.id = r.job_id
where r.ended_at is not null and r.tag in ('gated', 'rated')
  and not exists (select from deleted where id = r.job_id)
  and not exists (select from faults f
                  where f.may_repeat = 'all' and f.worker = r.worker
                    and r.started_at <= f.ended_at + interval '0.5 s' and r.ended_at >= f.began_at);

create table ends as
select d.*, d.payload ->> 'tag' as tag, f.error, x.id is not null as deleted, r.*
from dispatched d
left join pgjobq.failed_jobs f using (id)
left join deleted x using (id)
cross join lateral (select count(*) as runs, count(distinct attempt) as attempts,
                           min(started_at) as first_start, min(ended_at) as first_end
                    from ran where job_id = d.id) r;
analyze ends;

insert into breaches
select '1: a committed dispatch stays', format('%s loads', count(*))
from loads having count(*) <> current_setting('soak.loads')::integer
union all
select '1: only committed jobs run', r::text
from ran r where not exists (select from dispatched where id = r.job_id)
union all
select '2: every job ends', j::text from pgjobq.jobs j
union all
select '2: every job runs to its end, or fails', e::text
from ends e where first_end is null and error is null and not deleted
union all
select '2: a job fails only for a reason', e::text
from ends e
where error is not null and tag is distinct from 'errs' and tag is distinct from 'fails'
  and not (type = 'at_most_once' and error ~ 'at most once|SIGKILL') and error !~ 'lost 3 times'
union all
select '2: a job that errs has all its tries, and fails', e::text
from ends e where tag = 'errs'
  and (error is null or attempts > 3
       or attempts < 3 and error !~ 'lost 3 times|SIGKILL')
union all
select '2: a failure is followed by one on_failed', format('job %s', id)
from (select id, 1 as n from pgjobq.failed_jobs where type = 'hooked'
      union all
      select (payload -> 'id')::bigint, -1 from dispatched where type = 'hooked.on_failed') both_
group by id having sum(n) <> 0
union all
select '2, 3: no run is repeated or cut off without a fault',
       format('%s near %s', u, (select string_agg(f::text, ' ') from faults f
                                where f.began_at - u.started_at between '-5 s' and '2 s'))
from upsets u where fault is null
union all
select '3: a live worker''s job is not given to another', u::text
from upsets u
where next_at < ended_at and may_repeat <> 'all' and type !~ '^(job|c)$|on_'
union all
select '3: a dead worker''s jobs run again within 20 s', u::text
from upsets u join faults f on f.id = u.fault
where f.may_repeat = 'all' and u.next_at > f.began_at + interval '20 s'
  and (select count(*) from ran r where r.job_id = u.job_id and r.started_at < u.next_at) = 1
union all
select '4: a transactional job writes once', format('job %s wrote %s times', id, w.count)
from ends e
left join (select job_id, count(*) from writes group by job_id) w on w.job_id = e.id
where type = 'transactional' and coalesce(w.count, 0) <> (error is null)::integer
union all
select '5: an at_most_once job starts once', e::text
from ends e where type = 'at_most_once' and runs > 1
union all
select '6: a batch finishes with the counts of its members', b::text
from pgjobq.batches b
join (select batch_id, count(*) as total, count(error) as failed
      from ends group by batch_id) members on members.batch_id = b.id
where finished_at is null
   or (total_jobs, succeeded_jobs, failed_jobs) <> (total, total - failed, failed)
union all
select '6: each callback is released once', format('batch %s: %s', b.id, fired.types)
from pgjobq.batches b
left join (select (payload -> 'batch_id')::bigint as id,
                  string_agg(type, ' ' order by type) as types
           from dispatched where type like 'on\_%' group by 1) fired using (id)
where b.name = 'batch' and fired.types is distinct from
      case when failed_jobs > 0 then 'on_failure on_finish' else 'on_finish on_success' end
union all
select '6: on_finish starts after the members', format('batch %s', m.batch_id)
from ends callback join ends m on m.batch_id = (callback.payload -> 'batch_id')::bigint
where callback.type = 'on_finish' and callback.first_start < m.first_end
union all
select '6: a chain runs in order', later::text
from ends earlier join ends later on later.payload -> 'chain' = earlier.payload -> 'chain'
where later.payload -> 'step' > earlier.payload -> 'step' and later.first_start < earlier.first_end
union all
select 'limits, overlap keys and unique keys bound what runs at once', format('%s at %s', gate, at)
from (select payload -> 'gate' as gate, (payload -> 'places')::integer as places, at,
             sum(change) over (partition by payload -> 'gate' order by at, change) as running
      from sound_runs, lateral (values (started_at, 1), (ended_at, -1)) edge (at, change)
      where tag = 'gated') moments
where running > places
union all
-- Twice the rate, since a fault may hold up a start that has been admitted.
select 'a rate bounds starts', started_at::text
from (select started_at, count(*) over (order by started_at range '2 s' preceding) as starts
      from sound_runs where tag = 'rated') windows
where starts > 20
union all
select 'a schedule fires once for each tick', format('tick %s', tick)
from (select floor(extract(epoch from created_at - at)) as tick
      from ends, first_tick where tag = 'scheduled') ticks
group by tick having count(*) > 1
union all
select 'a schedule keeps firing', format('%s jobs', count(*))
from ends where tag = 'scheduled' having count(*) < (select count(*) from faults);

create view report as
select coalesce(kind, 'all') as fault, count(*) as times, sum(repeats) as repeats,
       round(avg(repeats), 1) as "per fault", max(repeats) as most,
       sum(slower) as "of them not quick"
from faults f,
    lateral (select count(*) as repeats, count(*) filter (where type !~ '^(job|c)$|on_') as slower
             from upsets where fault = f.id and next_at is not null) u
group by rollup (kind)
order by kind;

create view totals as
select count(*) as jobs, sum(runs) as runs, count(*) filter (where deleted) as "deleted by the DBA",
       count(error) filter (where tag in ('errs', 'fails')) as "failed as scripted",
       count(error) filter (where type = 'at_most_once') as "at most once, cut off",
       count(*) filter (where error ~ 'lost 3 times') as "lost 3 times",
       (select count(*) from breaches) as breaches
from ends;
