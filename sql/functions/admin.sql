-- Steering queues, workers and the jobs that have not ended.

create or replace function pgjobq.passes_filter(
    job_queue text, job_type text, at timestamptz,
    queue text, type text, older_than interval, newer_than interval
) returns boolean language sql stable as $$
    select (queue is null or job_queue = queue) and (type is null or job_type = type)
       and (older_than is null or at <= now() - older_than)
       and (newer_than is null or at > now() - newer_than)
$$;

comment on function pgjobq.passes_filter is 'Internal: whether a job matches; null matches all.';

-- The whole cursor is read before the first chunk is returned, spilling to disk. So a caller has
-- all its job rows before it locks a batch or a gate, which is the order that workers keep.
create or replace function pgjobq.in_chunks(ids refcursor) returns setof bigint[]
language plpgsql as $$
declare
    id bigint;
    chunk bigint[];
begin
    loop
        chunk := '{}';
        for n in 1..10000 loop
            fetch ids into id;
            exit when not found;
            chunk[n] := id;
        end loop;
        exit when chunk = '{}';
        return next chunk;
    end loop;
    close ids;
end
$$;

comment on function pgjobq.in_chunks is 'Internal: a cursor''s ids, in arrays of a bounded size.';

create or replace function pgjobq.end_all(ids refcursor, ending text) returns bigint
language plpgsql set enable_seqscan = off set enable_bitmapscan = off as $$
declare
    chunk bigint[];
    ended bigint := 0;
begin
    for chunk in select * from pgjobq.in_chunks(ids) loop
        perform pgjobq.end_jobs(chunk, ending);
        -- Not what end_jobs returns: an earlier chunk may have taken some of these with it.
        ended := ended + cardinality(chunk);
    end loop;
    return ended;
end
$$;

comment on function pgjobq.end_all is 'Internal: end_jobs, for any number of locked jobs.';

create or replace function pgjobq.cancel(ids bigint[]) returns bigint
language plpgsql security definer set search_path = pg_catalog, pg_temp
set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
declare
    wanted bigint;
    waiting refcursor;
begin
    -- This waits out a worker's round, after which the job is waiting, reserved or gone.
    perform from pgjobq.jobs where id = any (ids) order by id for update;
    select t.id into wanted from unnest(ids) as t (id)
    where (select j.id from pgjobq.jobs j where j.id = t.id) is null
      and (select s.id from pgjobq.shelved_jobs s where s.id = t.id for update) is null limit 1;
    if found then
        raise exception 'there is no waiting or running job %', wanted using errcode = 'P0002';
    end if;
    update pgjobq.jobs set cancelled = true where id = any (ids) and reserved_by is not null;
    if found then
        perform pg_notify('pgjobq', '');
    end if;
    open waiting for select id from pgjobq.jobs where id = any (ids) and reserved_by is null;
    perform pgjobq.end_all(waiting, 'cancelled');
    perform pgjobq.cancel_shelved(s.id)
    from (select id from pgjobq.shelved_jobs where id = any (ids) order by id desc) s;
    return (select count(distinct id) from unnest(ids) as id);
end
$$;

comment on function pgjobq.cancel is
    'Moves jobs to failed_jobs, marked as cancelled; running ones are stopped. Returns how many.';

create or replace function pgjobq.clearable(
    job pgjobq.jobs, queue text, type text, older_than interval, newer_than interval
) returns boolean language sql stable as $$
    select job.reserved_by is null and pgjobq.passes_filter(
        job.queue, job.type, job.created_at, queue, type, older_than, newer_than)
$$;

comment on function pgjobq.clearable is 'Internal: whether clear deletes a job.';

create or replace function pgjobq.clear(
    queue text default null, type text default null, older_than interval default null,
    newer_than interval default null
) returns bigint
language plpgsql security definer set search_path = pg_catalog, pg_temp set jit = off as $$
declare
    chosen refcursor;
begin
    open chosen for
        select j.id from pgjobq.jobs j where pgjobq.clearable(j, $1, $2, $3, $4)
        order by j.id for update;
    return pgjobq.end_all(chosen, 'skipped');
end
$$;

comment on function pgjobq.clear is
    'Deletes the jobs that match and are not running; age counts from dispatch. Returns how many.';

create or replace function pgjobq.count_waiting(
    queue text default null, type text default null, older_than interval default null,
    newer_than interval default null
) returns bigint
language sql stable security definer set search_path = pg_catalog, pg_temp set jit = off as $$
    select count(*) from pgjobq.jobs j where pgjobq.clearable(j, $1, $2, $3, $4)
$$;

comment on function pgjobq.count_waiting is 'How many jobs clear would delete with this filter.';

create or replace function pgjobq.pause(queue text) returns boolean
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    insert into pgjobq.paused_queues values (pgjobq.check_name('queue', queue))
    on conflict do nothing;
    return found;
end
$$;

comment on function pgjobq.pause is
    'Keeps workers from starting a queue''s jobs. False if it was paused already.';

create or replace function pgjobq.resume(queue text) returns boolean
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    perform pgjobq.check_name('queue', queue), pg_notify('pgjobq', '');
    delete from pgjobq.paused_queues p where p.queue = resume.queue;
    return found;
end
$$;

comment on function pgjobq.resume is 'Undoes pause. False if the queue was not paused.';

create or replace function pgjobq.restart() returns bigint
language sql security definer set search_path = pg_catalog, pg_temp as $$
    update pgjobq.milestones set at = clock_timestamp() where name = 'restart';
    select pg_notify('pgjobq', '');
    select count(*) from pgjobq.workers;
$$;

comment on function pgjobq.restart is
    'Asks the present workers to finish their jobs and stop. Returns how many there are.';
