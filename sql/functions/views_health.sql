-- Workers, warnings, failures, throughput and schedules: what a glance at the whole should show.

create or replace view pgjobq.live_workers as
select id, queues, types from pgjobq.workers where heartbeat_at > now() - lease;

comment on view pgjobq.live_workers is 'Internal: workers whose lease has not run out.';
comment on column pgjobq.live_workers.id is 'As in pgjobq.workers.';
comment on column pgjobq.live_workers.queues is 'As in pgjobq.workers.';
comment on column pgjobq.live_workers.types is 'As in pgjobq.workers.';

create or replace function pgjobq.count_reserved(worker_id bigint) returns bigint
language sql stable security definer set search_path = pg_catalog, pg_temp
set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
    select count(*) from pgjobq.jobs where reserved_by = worker_id
$$;

comment on function pgjobq.count_reserved is 'Internal: how many jobs a worker has reserved.';

create or replace view pgjobq.worker_status as
select w.id, w.name, w.host, w.pid, w.queues, w.types, w.concurrency,
       pgjobq.count_reserved(w.id) as running,
       w.id in (select id from pgjobq.live_workers) as alive, w.started_at, w.heartbeat_at
from pgjobq.workers w;

comment on view pgjobq.worker_status is 'Each worker, with how busy it is and whether it lives.';
comment on column pgjobq.worker_status.id is 'What pgjobq.jobs.reserved_by refers to.';
comment on column pgjobq.worker_status.name is 'The name that its operator gave it.';
comment on column pgjobq.worker_status.host is 'The host that it runs on.';
comment on column pgjobq.worker_status.pid is 'The process id of its dispatcher.';
comment on column pgjobq.worker_status.queues is 'Its queues, in order of priority.';
comment on column pgjobq.worker_status.types is 'The types that it has handlers for.';
comment on column pgjobq.worker_status.concurrency is 'How many jobs it can run at once.';
comment on column pgjobq.worker_status.running is 'How many jobs it has reserved.';
comment on column pgjobq.worker_status.alive is 'False once it has been silent for its lease.';
comment on column pgjobq.worker_status.started_at is 'When it first reached the database.';
comment on column pgjobq.worker_status.heartbeat_at is 'When it last renewed its lease.';

-- Types have no index. Jobs that nobody takes gather at the head of their queue, so look there,
-- and at a sample for a queue that is far behind.
create or replace function pgjobq.unserved_jobs() returns table (queue text, type text)
language sql stable security definer set search_path = pg_catalog, pg_temp
set enable_seqscan = off set enable_bitmapscan = off set enable_sort = off set jit = off as $$
    with queues as materialized (select q from pgjobq.queues_with_claimable_jobs() q),
    seen as (
        select head.queue::text, head.type::text
        from queues, lateral (
            select j.queue, j.type from pgjobq.jobs j
            where j.reserved_by is null and j.waits_for is null and j.queue = q
              and j.available_at <= now()
            order by j.available_at limit (select 1 + 10000 / count(*) from queues)) head
        union
        select j.queue, j.type
        from pgjobq.sampling_step('pgjobq.jobs', 500) step, pgjobq.sampled_jobs(step) j
        where j.kind = 'ready'
    )
    select distinct queue,
           case when queue in (select unnest(queues) from pgjobq.live_workers) then type end
    from seen
    where (queue, type) not in (select q, t from pgjobq.live_workers w,
                                                 unnest(w.queues) q, unnest(w.types) t)
      and queue not in (select p.queue from pgjobq.paused_queues p)
$$;

comment on function pgjobq.unserved_jobs is
    'Internal: queue and type of ready jobs that no worker takes; no type if none has the queue.';

create or replace view pgjobq.warnings as
select case when type is null then 'no_worker' else 'no_handler' end as kind, queue, type,
       case when type is null then format('queue "%s" has ready jobs and no worker', queue)
            else format('no worker on queue "%s" handles type "%s"', queue, type) end as message
from pgjobq.unserved_jobs()
union all
select 'silent_worker', null, null,
       format('worker %s (pid %s on %s) has been silent for %s', id, pid, host,
              date_trunc('second', now() - heartbeat_at))
from pgjobq.workers where id not in (select id from pgjobq.live_workers)
union all
select 'schedule', null, type, format('schedule "%s" was refused: %s', name, last_error)
from pgjobq.schedules where last_error is not null
union all
-- Without pg_read_all_stats, another role's transaction shows its age only in transaction ids.
select 'old_transaction', null, null,
       format('%s has been open %s and holds back vacuum, which slows workers', holder,
              coalesce('for ' || date_trunc('second', now() - since), 'for ' || age || ' commits'))
from (select format('the transaction of pid %s (role %s)', pid, usename), xact_start,
             greatest(age(backend_xmin), age(backend_xid))
      from pg_catalog.pg_stat_activity
      where datname = current_database() and pid <> pg_backend_pid() and usesysid is not null
      union all
      select format('the prepared transaction "%s"', gid), prepared, age(transaction)
      from pg_catalog.pg_prepared_xacts where database = current_database()
) as open_transactions (holder, since, age)
where age is not null and (since < now() - interval '1 minute' or age > 100000);

comment on view pgjobq.warnings is 'What needs an operator''s attention. Empty when all is well.';
comment on column pgjobq.warnings.kind is
    'no_worker, no_handler, silent_worker, schedule or old_transaction.';
comment on column pgjobq.warnings.queue is 'The queue concerned, if any.';
comment on column pgjobq.warnings.type is 'The job type concerned, if any.';
comment on column pgjobq.warnings.message is 'The warning, as a sentence.';

-- Long numbers are ids or times, and short ones are statuses that tell errors apart.
create or replace function pgjobq.error_group(error text) returns text language sql immutable as $$
    select regexp_replace(split_part(left(error, 200), e'\n', 1), '[0-9]{4,}', '#', 'g')
$$;

comment on function pgjobq.error_group is 'Internal: an error as pgjobq.failure_groups shows it.';

create or replace function pgjobq.read_failure_groups() returns table (
    type text, error text, jobs bigint, last_failed_at timestamptz, latest_ids bigint[],
    estimated boolean
) language sql stable security definer set search_path = pg_catalog, pg_temp
set enable_seqscan = off set enable_bitmapscan = off set enable_sort = off set jit = off as $$
    with latest as materialized (
        select id, type, failed_at, left(error, 200) as error
        from pgjobq.failed_jobs order by failed_at desc limit 3000
    ), weighed as (
        select *, 1 as weight from latest
        union all
        select id, type, failed_at, left(error, 200), step
        from pgjobq.sampling_step('pgjobq.failed_jobs', 250) step, pgjobq.sampled_failures(step)
        where id not in (select id from latest)
    )
    select type, pgjobq.error_group(error) collate "C",
           sum(weight)::bigint, max(failed_at), (array_agg(id order by id desc))[:20],
           max(weight) > 1
    from weighed group by 1, 2 order by 3 desc, 4 desc
$$;

comment on function pgjobq.read_failure_groups is 'Internal: the rows of pgjobq.failure_groups.';

create or replace view pgjobq.failure_groups as select * from pgjobq.read_failure_groups();

comment on view pgjobq.failure_groups is 'Failed jobs by type and error, the largest group first.';
comment on column pgjobq.failure_groups.type is 'The jobs'' type.';
comment on column pgjobq.failure_groups.error is 'The first line, with # for long numbers.';
comment on column pgjobq.failure_groups.jobs is 'How many failed so.';
comment on column pgjobq.failure_groups.last_failed_at is 'When the latest one did.';
comment on column pgjobq.failure_groups.latest_ids is 'Up to 20 of the jobs, highest id first.';
comment on column pgjobq.failure_groups.estimated is 'Older failures were counted from a sample.';

create or replace function pgjobq.throughput(
    span interval default '1 hour', step interval default '1 minute', queue text default null,
    type text default null
) returns table (
    at timestamptz, succeeded bigint, retried bigint, failed bigint, runs bigint,
    avg_run_ms float8, max_run_ms float8, avg_wait_ms float8, max_wait_ms float8
) language sql stable security definer set search_path = pg_catalog, pg_temp set timezone = 'UTC'
set enable_seqscan = off set jit = off as $$
    with bounds (first) as (select date_bin(step, now() - span + step, 'epoch'))
    select at, sum(succeeded)::bigint, sum(retried)::bigint, sum(failed)::bigint, sum(runs)::bigint,
           sum(run_ms) / nullif(sum(runs), 0), max(max_run_ms),
           sum(wait_ms) / nullif(sum(runs), 0), max(max_wait_ms)
    from (
        select date_bin(step, minute, 'epoch') as at, succeeded, retried, failed, runs, run_ms,
               max_run_ms, wait_ms, max_wait_ms
        from pgjobq.history h
        where minute between (select first from bounds) and now()
          and ($3 is null or h.queue = $3) and ($4 is null or h.type = $4)
        union all
        select generate_series(first, now(), step), 0, 0, 0, 0, null, null, null, null from bounds
    ) steps
    group by at order by at
$$;

comment on function pgjobq.throughput is
    'The history of the latest span, summed up in a row for each step, empty steps included.';

create or replace view pgjobq.schedule_status as
select s.name::text, s.cron, s.time_zone, s.type::text,
       coalesce(s.options ->> 'queue', 'default') as queue, s.payload, s.options, s.skip_if_exists,
       s.next_run_at,
       array(with recursive ticks (at) as (
                 select s.next_run_at
                 union all
                 select pgjobq.next_tick(s.cron, s.time_zone, greatest(at, now()), at) from ticks)
             select at from ticks limit 3) as next_times,
       s.last_run_at, s.last_job_id, s.last_error
from pgjobq.schedules s;

comment on view pgjobq.schedule_status is 'Each schedule, with its next times.';
comment on column pgjobq.schedule_status.name is 'The schedule''s name.';
comment on column pgjobq.schedule_status.cron is 'When it ticks.';
comment on column pgjobq.schedule_status.time_zone is 'The zone of the cron fields.';
comment on column pgjobq.schedule_status.type is 'The type of each job.';
comment on column pgjobq.schedule_status.queue is 'The queue of each job.';
comment on column pgjobq.schedule_status.payload is 'The payload of each job.';
comment on column pgjobq.schedule_status.options is 'The options of each job.';
comment on column pgjobq.schedule_status.skip_if_exists is 'No new job while the last one exists.';
comment on column pgjobq.schedule_status.next_run_at is 'The next tick.';
comment on column pgjobq.schedule_status.next_times is 'The next three ticks.';
comment on column pgjobq.schedule_status.last_run_at is 'When it last dispatched a job.';
comment on column pgjobq.schedule_status.last_job_id is 'The job that it last dispatched.';
comment on column pgjobq.schedule_status.last_error is 'Why the latest tick was refused, if so.';
