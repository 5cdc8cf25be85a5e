-- The first page: totals, warnings, the last hour, queues and unfinished batches.
with queues as materialized (
    select *, extract(epoch from oldest_ready) as oldest from pgjobq.queue_stats
), steps as materialized (
    select * from pgjobq.throughput()
)
select now(), totals.*,
       (select sum(succeeded) from steps) as succeeded,
       (select count(*) from pgjobq.worker_status where alive) as workers,
       array(select message from pgjobq.warnings limit 20) as warnings,
       (select json_agg(steps order by at)::text from steps) as steps,
       array(select to_json(q) from queues q order by ready desc, queue limit 10) as queues,
       (select count(*) > 10 from queues) as more_queues,
       array(select to_jsonb(b) - 'payload' from pgjobq.batch_status b
             where finished_at is null order by id desc limit 5) as batches
from (select coalesce(sum(ready), 0) as ready, coalesce(sum(running), 0) as running,
             coalesce(sum(failed), 0) as failed, max(oldest) as oldest,
             bool_or(estimated) as estimated
      from queues) totals
