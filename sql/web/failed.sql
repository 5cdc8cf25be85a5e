-- Failed jobs of queue $1, type $2 and the group $3, where given, below the id $4. Errors have no
-- index, so a page of a group comes from the next 5,000 jobs of its type.
with bound (jobs) as (
    values (case when $3::text is null then 50 else 5000 end)
), seen as materialized (
    select id, queue, type, attempts, failed_at, cancelled, left(error, 200) as error
    from bound, pgjobq.list_failed($1, $2, before_id => $4, max_rows => bound.jobs)
), shown as materialized (
    select * from seen where $3 is null or pgjobq.error_group(error) = $3 order by id desc limit 50
), groups as materialized (
    select * from pgjobq.failure_groups
    where $1 is null and $3 is null and $4 is null and ($2 is null or type = $2) limit 20
)
select now(), coalesce($1, $2, $3) is not null as filtered,
       array(select to_json(g) from groups g) as groups,
       (select bool_or(estimated) from groups) as estimated,
       array(select to_json(s) from shown s order by id desc) as failures,
       coalesce((select min(id) from shown having count(*) = 50),
                (select min(id) from seen having count(*) = (table bound))) as next
