-- The job whose id is $1, and jobs of the type $1 below the id $2.
with wanted (id) as (
    select substring($1 from e'^\\s*#?([0-9]{1,19})\\s*$')::numeric
), found as (
    select * from pgjobq.job_details
    where id = (select case when id <= 9223372036854775807 then id::bigint end from wanted)
      and $2::bigint is null
    union all
    select * from pgjobq.search_jobs(btrim($1), $2, 50) where btrim($1) <> ''
)
select now(), json_agg(j order by id desc) as jobs,
       case when count(*) >= 50 then min(id) filter (where type = btrim($1)) end as next
from (select id, state, left(reason, 200) as reason, queue, type, attempts, created_at, progress
      from found) j
