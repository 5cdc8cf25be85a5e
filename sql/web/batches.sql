-- Batches below the id $1, newest first.
select now(), jsonb_agg(to_jsonb(b) - 'payload' order by id desc) as batches,
       case when count(*) = 50 then min(id) end as next
from (select * from pgjobq.batch_status where $1::bigint is null or id < $1
      order by id desc limit 50) b
