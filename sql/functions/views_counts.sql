-- Counts that take a bounded time however large the tables are. Statistics on queue tables are
-- usually wrong, so functions pin the plans, and sets are merged by grouping and not by joins.

create or replace function pgjobq.pages_of(relation regclass) returns bigint
language sql stable as $$
    select greatest(pg_relation_size(relation) / current_setting('block_size')::int, 1)
$$;

comment on function pgjobq.pages_of is 'Internal: a table''s present size in pages.';

create or replace function pgjobq.sampling_step(relation regclass, pages int) returns int
language sql stable as $$
    select ceil(pgjobq.pages_of(relation)::float8 / pages)
$$;

comment on function pgjobq.sampling_step is
    'Internal: the pages that each stands for, in a sample of so many. 1 for a small table.';

-- One page of every `step`. TABLESAMPLE picks a random number of pages, and errs far more.
create or replace function pgjobq.sampled_pages(relation regclass, step int)
returns table (first tid, beyond tid) language sql stable as $$
    select format('(%s,0)', page)::tid, format('(%s,0)', page + 1)::tid
    from generate_series(0, pgjobq.pages_of(relation) - 1, step) start,
         lateral (select start + abs(hashint8(start) % step)) t (page)
$$;

comment on function pgjobq.sampled_pages is 'Internal: the bounds on ctid of each sampled page.';

create or replace function pgjobq.sampled_jobs(step int)
returns table (queue text, type text, kind text) language sql stable as $$
    select j.* from pgjobq.sampled_pages('pgjobq.jobs', step), lateral (
        select queue::text, type::text,
               case when reserved_by is not null then 'running'
                    when waits_for is not null then 'waiting'
                    when available_at > now() then 'delayed' else 'ready' end
        from pgjobq.jobs where ctid >= first and ctid < beyond offset 0) j
$$;

comment on function pgjobq.sampled_jobs is 'Internal: the jobs on one page of every step.';

create or replace function pgjobq.sampled_failures(step int)
returns table (id bigint, queue text, type text, failed_at timestamptz, error text)
language sql stable as $$
    select f.* from pgjobq.sampled_pages('pgjobq.failed_jobs', step), lateral (
        select id, queue::text, type::text, failed_at, error
        from pgjobq.failed_jobs where ctid >= first and ctid < beyond offset 0) f
$$;

comment on function pgjobq.sampled_failures is 'Internal: failed jobs on one page of every step.';

create or replace function pgjobq.queues_with_claimable_jobs() returns setof text
language sql stable as $$
    with recursive queues (queue) as (
        select ''::text collate "C"
        union all
        select (select j.queue::text from pgjobq.jobs j
                where j.reserved_by is null and j.waits_for is null and j.queue > q.queue
                order by j.queue limit 1)
        from queues q where q.queue is not null
    )
    select queue from queues where queue <> ''
$$;

comment on function pgjobq.queues_with_claimable_jobs is
    'Internal: the queues with ready or delayed jobs, at one step in the index for each.';

create or replace function pgjobq.queues_with_failed_jobs() returns setof text
language sql stable as $$
    with recursive queues (queue) as (
        select ''::text collate "C"
        union all
        select (select f.queue::text from pgjobq.failed_jobs f where f.queue > q.queue
                order by f.queue limit 1)
        from queues q where q.queue is not null
    )
    select queue from queues where queue <> ''
$$;

comment on function pgjobq.queues_with_failed_jobs is 'Internal: the queues that have failed jobs.';

create or replace function pgjobq.sampled_counts()
returns table (queue text, kind text, jobs bigint, estimated boolean)
language plpgsql stable as $$
declare
    step int := pgjobq.sampling_step('pgjobq.jobs', 2000);
    failed_step int := pgjobq.sampling_step('pgjobq.failed_jobs', 1000);
begin
    return query
    select s.queue, s.kind, sum(s.jobs * s.weight)::bigint, max(s.weight) > 1
    from (
        select j.queue, j.kind, count(*), step from pgjobq.sampled_jobs(step) j group by 1, 2
        union all
        select f.queue, 'failed', count(*), failed_step
        from pgjobq.sampled_failures(failed_step) f group by 1
        union all
        select q, k, 0, step
        from pgjobq.queues_with_claimable_jobs() q, unnest('{ready,delayed}'::text[]) k
        union all
        select q, 'failed', 0, failed_step from pgjobq.queues_with_failed_jobs() q
    ) s (queue, kind, jobs, weight)
    where s.kind <> 'running'
    group by s.queue, s.kind;
end
$$;

comment on function pgjobq.sampled_counts is
    'Internal: jobs by queue and kind, from a sample of pages, which is all of a small table.';

create or replace function pgjobq.count_in_index(queue text, kind text, bound bigint) returns bigint
language plpgsql stable as $$
begin
    if kind = 'failed' then
        return (select count(*) from (
            select from pgjobq.failed_jobs f where f.queue = $1 order by f.id limit bound) t);
    end if;
    return (select count(*) from (
        select from pgjobq.jobs j
        where j.reserved_by is null and j.waits_for is null and j.queue = $1
          and j.available_at >= case kind when 'ready' then '-infinity'
                                          else now() + interval '1 microsecond' end
          and j.available_at <= case kind when 'ready' then now() else 'infinity' end
        order by j.available_at limit bound) t);
end
$$;

comment on function pgjobq.count_in_index is
    'Internal: a queue''s ready, delayed or failed jobs, counted up to a bound.';

create or replace function pgjobq.job_counts()
returns table (queue text, kind text, jobs bigint, estimated boolean)
language plpgsql stable as $$
declare
    -- In a table too large for the cache, each row that is counted may cost the read of a page.
    budget bigint := case when pgjobq.pages_of('pgjobq.jobs') < 25000 then 300000 else 30000 end;
begin
    return query
    with sampled as materialized (
        select s.*, sum(s.jobs) over (order by s.jobs rows unbounded preceding) <= budget as cheap
        from pgjobq.sampled_counts() s
    ), counted as materialized (
        select s.*, case when s.estimated and s.cheap
                         then pgjobq.count_in_index(s.queue, s.kind, 2 * budget) end as exactly
        from sampled s where s.kind <> 'waiting'
    ), parked as materialized (
        -- Their index has no queue, so they are counted all together or not at all.
        select j.queue::text from pgjobq.jobs j
        where j.waits_for is not null
          and (select coalesce(sum(s.jobs), 0) from sampled s where s.kind = 'waiting') <= budget
        order by j.waits_for limit 2 * budget
    )
    select c.queue, c.kind, coalesce(c.exactly, c.jobs),
           c.estimated and coalesce(c.exactly = 2 * budget, true)
    from counted c
    union all
    select p.queue, 'waiting', count(*), sum(count(*)) over () = 2 * budget
    from parked p group by p.queue
    union all
    select s.queue, s.kind, s.jobs, s.estimated
    from sampled s where s.kind = 'waiting' and not exists (select from parked)
    union all
    select j.queue, 'running', count(*), false
    from (select r.queue from pgjobq.jobs r where r.reserved_by is not null
          order by r.reserved_by offset 0) j group by j.queue;
end
$$;

comment on function pgjobq.job_counts is
    'Internal: jobs by queue and kind: exact for the smallest groups, and else from the sample.';

create or replace function pgjobq.first_available_at(queue text) returns timestamptz
language plpgsql stable as $$
begin
    return (select j.available_at from pgjobq.jobs j
            where j.reserved_by is null and j.waits_for is null and j.queue = $1
            order by j.available_at limit 1);
end
$$;

comment on function pgjobq.first_available_at is 'Internal: when a queue''s first job is due.';

create or replace function pgjobq.read_queue_stats() returns table (
    queue text, ready bigint, delayed bigint, running bigint, failed bigint, oldest_ready interval,
    workers bigint, waiting bigint, paused boolean, estimated boolean
) language sql stable security definer set search_path = pg_catalog, pg_temp
set enable_seqscan = off set enable_bitmapscan = off set enable_sort = off set jit = off
set plan_cache_mode = force_generic_plan as $$
    select queue,
           coalesce(max(jobs) filter (where kind = 'ready'), 0),
           coalesce(max(jobs) filter (where kind = 'delayed'), 0),
           coalesce(max(jobs) filter (where kind = 'running'), 0),
           coalesce(max(jobs) filter (where kind = 'failed'), 0),
           (select now() - at from pgjobq.first_available_at(queue) at
            where at <= now() and isfinite(at)),
           count(*) filter (where kind = 'worker'),
           coalesce(max(jobs) filter (where kind = 'waiting'), 0),
           bool_or(kind = 'paused'), bool_or(estimated)
    from (
        select * from pgjobq.job_counts()
        union all
        select unnest(w.queues), 'worker', null, false from pgjobq.live_workers w
        union all
        select p.queue, 'paused', null, false from pgjobq.paused_queues p
    ) facts
    group by queue order by queue
$$;

comment on function pgjobq.read_queue_stats is 'Internal: the rows of pgjobq.queue_stats.';

create or replace view pgjobq.queue_stats as select * from pgjobq.read_queue_stats();

comment on view pgjobq.queue_stats is 'Each queue that has jobs, failures, workers or a pause.';
comment on column pgjobq.queue_stats.queue is 'The queue.';
comment on column pgjobq.queue_stats.ready is 'Jobs that are due, and need only a worker.';
comment on column pgjobq.queue_stats.delayed is 'Jobs that are not due yet, as after an error.';
comment on column pgjobq.queue_stats.running is 'Jobs that workers have reserved.';
comment on column pgjobq.queue_stats.failed is 'Jobs in failed_jobs.';
comment on column pgjobq.queue_stats.oldest_ready is 'How long the first ready job has been due.';
comment on column pgjobq.queue_stats.workers is 'Live workers that take jobs from it.';
comment on column pgjobq.queue_stats.waiting is 'Jobs parked behind a job, a batch or a limit.';
comment on column pgjobq.queue_stats.paused is 'Whether it is paused.';
comment on column pgjobq.queue_stats.estimated is 'One of the counts is large, and from a sample.';
