-- One job, wherever it is. These are plain views, so that a condition on id reaches each table.

create or replace view pgjobq.job_details as
select j.id, j.state,
       case j.state
           when 'running' then format(
               'try %s on worker %s%s since %s%s', j.attempts, j.reserved_by,
               (select concat(' (', '"' || w.name || '", ', 'pid ', w.pid, ' on ', w.host, ')')
                from pgjobq.workers w where w.id = j.reserved_by),
               date_trunc('second', j.reserved_at),
               case when j.reserved_by not in (select id from pgjobq.live_workers)
                        then '; the worker is silent, and another will free the job'
                    when j.cancelled then '; it was cancelled, and is being stopped' end)
           when 'waiting' then format('waits for %s to end', j.waits_for)
           when 'limited' then pgjobq.gate_reason(j.waits_for)
           when 'delayed' then format('not due until %s%s', j.available_at,
                                      ', after the error: ' || left(j.last_error, 200))
           when 'paused' then format('queue "%s" is paused', j.queue)
           when 'no_worker' then format('no live worker takes jobs from queue "%s"', j.queue)
           when 'no_handler'
               then format('no worker on queue "%s" handles type "%s"', j.queue, j.type)
           else format('due, and waits its turn on queue "%s"', j.queue)
       end collate "default" as reason,
       j.queue, j.type, j.payload, j.options, j.attempts, j.batch_id, j.created_at, j.available_at,
       j.reserved_at, j.reserved_by, null::timestamptz as ended_at, j.last_error as error,
       j.error_history, j.progress, j.progress_note, j.checkpoint, null::jsonb as result
from (
    select *, case
        when reserved_by is not null then 'running'
        when waits_for = any (gates) then 'limited'
        when waits_for is not null then 'waiting'
        when available_at > now() then 'delayed'
        when queue in (select p.queue from pgjobq.paused_queues p) then 'paused'
        when queue not in (select unnest(queues) from pgjobq.live_workers) then 'no_worker'
        when (queue, type) not in (select q, t from pgjobq.live_workers w,
                                                    unnest(w.queues) q, unnest(w.types) t)
            then 'no_handler'
        else 'ready' end as state
    from pgjobq.jobs
) j
union all
select id, 'waiting', format('follows %s, which did not succeed, and runs only if that is retried',
                             behind) collate "default",
       queue, type, payload, options, 0, batch_id, created_at, available_at, null, null, null, null,
       null, null, null, null, null
from pgjobq.shelved_jobs
union all
select id, 'failed', case when cancelled then 'cancelled' else error end, queue, type, payload,
       options, attempts, batch_id, created_at, null, null, null, failed_at, error, error_history,
       null, null, checkpoint, null
from pgjobq.failed_jobs
union all
select id, 'finished', format('succeeded at %s', date_trunc('second', finished_at)), queue, type,
       payload, null, attempts, batch_id, created_at, null, null, null, finished_at, null, null,
       null, null, null, result
from pgjobq.finished_jobs;

comment on view pgjobq.job_details is 'All about a job, whether it waits, runs or has ended.';
comment on column pgjobq.job_details.id is 'The job''s id.';
comment on column pgjobq.job_details.state is 'As in pgjobq.job_status.';
comment on column pgjobq.job_details.reason is 'Why it is in that state, as a sentence.';
comment on column pgjobq.job_details.queue is 'The job''s queue.';
comment on column pgjobq.job_details.type is 'The job''s type.';
comment on column pgjobq.job_details.payload is 'The job''s payload.';
comment on column pgjobq.job_details.options is 'Options given at dispatch.';
comment on column pgjobq.job_details.attempts is 'Tries spent, a current run included.';
comment on column pgjobq.job_details.batch_id is 'The batch that the job is a member of.';
comment on column pgjobq.job_details.created_at is 'When it was dispatched.';
comment on column pgjobq.job_details.available_at is 'No run starts before this.';
comment on column pgjobq.job_details.reserved_at is 'When the current run was reserved.';
comment on column pgjobq.job_details.reserved_by is 'The worker that runs it.';
comment on column pgjobq.job_details.ended_at is 'When it failed or finished.';
comment on column pgjobq.job_details.error is 'The latest error.';
comment on column pgjobq.job_details.error_history is 'The latest errors: [{attempt, at, error}].';
comment on column pgjobq.job_details.progress is 'The percentage that the handler last reported.';
comment on column pgjobq.job_details.progress_note is 'The note that came with the progress.';
comment on column pgjobq.job_details.checkpoint is 'What the handler saved for its next try.';
comment on column pgjobq.job_details.result is 'What a finished job''s handler gave as its result.';

create or replace view pgjobq.job_status as select id, state, reason from pgjobq.job_details;

comment on view pgjobq.job_status is
    'Why a job is or is not running. One that succeeded has a row only if it had keep_for.';
comment on column pgjobq.job_status.id is 'The job''s id.';
comment on column pgjobq.job_status.state is
    'running, ready, delayed, waiting, limited, paused, no_worker, no_handler, failed or finished.';
comment on column pgjobq.job_status.reason is 'Why it is in that state, as a sentence.';

-- An index on type would slow every dispatch, so only so much of a large table is searched.
create or replace function pgjobq.search_jobs(
    type text, before_id bigint default null, max_rows int default 50
) returns setof pgjobq.job_details
language plpgsql stable security definer set search_path = pg_catalog, pg_temp
set enable_seqscan = off set enable_bitmapscan = off set enable_sort = off set jit = off as $$
declare
    below bigint := coalesce(before_id, 9223372036854775807);
    ids bigint[] := array(
        (select id from (select j.id, j.type from pgjobq.jobs j where j.id < below
                         order by j.id desc limit 100000) newest
         where newest.type = $1 limit max_rows)
        union all
        (select id from (select f.id, f.type from pgjobq.finished_jobs f where f.id < below
                         order by f.id desc limit 100000) newest
         where newest.type = $1 limit max_rows)
        union all
        select id from pgjobq.list_failed(type => $1, before_id => below, max_rows => max_rows)
        union all
        select id from (select j.id, j.type from pgjobq.jobs j order by j.id limit 100000) oldest
        where oldest.type = $1 and id < below);
begin
    ids := array(select distinct unnest(ids) order by 1 desc limit max_rows);
    return query select * from pgjobq.job_details where id = any (ids) order by id desc;
end
$$;

comment on function pgjobq.search_jobs is
    'Jobs of a type, highest id first: all that failed; of others, the newest and oldest 100,000.';
