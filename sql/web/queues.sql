-- Every queue.
select now(), json_agg(q order by queue) as queues, bool_or(estimated) as estimated
from (select *, extract(epoch from oldest_ready) as oldest from pgjobq.queue_stats) q
