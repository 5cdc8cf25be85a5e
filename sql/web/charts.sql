-- The history over the span $1, of queue $2 and type $3 if they are given.
with spans (name, span, step) as (
    values ('1h', interval '1 hour', interval '1 minute'), ('6h', '6 hours', '5 minutes'),
           ('24h', '24 hours', '20 minutes'), ('7d', '7 days', '2 hours')
)
select now(),
       array(select json_build_object('name', s.name, 'chosen', s.name = chosen.name)
             from spans s order by s.span) as spans,
       chosen.name as span, coalesce($2::text, $3::text) is not null as filtered,
       (select json_agg(t order by at)::text from pgjobq.throughput(span, step, $2, $3) t) as steps,
       array(select to_json(t) from (
           select queue, type, sum(succeeded) as succeeded, sum(retried) as retried,
                  sum(failed) as failed, sum(wait_ms) / nullif(sum(runs), 0) / 1000 as wait,
                  sum(run_ms) / nullif(sum(runs), 0) / 1000 as run,
                  max(max_run_ms) / 1000 as longest
           from pgjobq.history
           where minute > now() - span and ($2 is null or queue = $2) and ($3 is null or type = $3)
           group by queue, type order by sum(runs) desc, queue, type limit 100) t) as types
from spans chosen where chosen.name = coalesce($1, '1h')
