-- The batch $1, and its failed jobs below the id $2.
select now(), to_jsonb(b) - 'payload' as batch, failures.*
from pgjobq.batch_status b, (
    select json_agg(f order by id desc) as failures,
           case when count(*) = 50 then min(id) end as next
    from (select id, queue, type, attempts, failed_at, cancelled, left(error, 200) as error
          from pgjobq.failed_jobs where batch_id = $1::bigint and ($2::bigint is null or id < $2)
          order by id desc limit 50) f) failures
where b.id = $1
