-- The queue $1, with the jobs that run and those that are next.
select now(), stats.*,
       (select json_agg(t order by at)::text from pgjobq.throughput(queue => $1) t) as steps,
       array(select to_json(j) from (
           select id, state, left(reason, 200) as reason, queue, type, attempts, created_at,
                  progress
           from pgjobq.job_details
           where id = any (
               array(select id from pgjobq.jobs where reserved_by is not null and queue = $1
                     order by reserved_by limit 50)
               || array(select id from pgjobq.jobs
                        where reserved_by is null and waits_for is null and queue = $1
                        order by available_at, id limit 50))
           order by reserved_at, available_at, id) j) as jobs
from (select json_agg(q) as queues, bool_or(estimated) as estimated
      from (select *, extract(epoch from oldest_ready) as oldest from pgjobq.queue_stats
            where queue = $1) q) stats
where $1 is not null
