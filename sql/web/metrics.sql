-- The lists that /metrics is printed from.
with queues as materialized (
    select * from pgjobq.queue_stats
), recent as materialized (
    select queue, type, sum(succeeded) as succeeded, sum(retried) as retried, sum(failed) as failed,
           sum(run_ms) / greatest(sum(runs), 1) / 1000 as run,
           sum(wait_ms) / greatest(sum(runs), 1) / 1000 as wait
    from pgjobq.history
    where minute > now() - interval '5 minutes'
    group by queue, type order by queue, type
), warnings as materialized (
    select kind from pgjobq.warnings
)
select array(select json_build_object('queue', queue, 'state', state, 'jobs', jobs)
             from queues, lateral (values ('ready', ready), ('delayed', delayed),
                                          ('waiting', waiting), ('running', running),
                                          ('failed', failed)) counts (state, jobs)) as jobs,
       array(select json_build_object('queue', queue, 'workers', workers, 'paused', paused::int,
                                      'oldest', coalesce(extract(epoch from oldest_ready), 0),
                                      'estimated', estimated::int)
             from queues) as queues,
       array(select json_build_object('state', state, 'workers', count(id),
                                      'runners', coalesce(sum(concurrency), 0))
             from (values ('alive', true), ('silent', false)) states (state, alive)
             left join pgjobq.worker_status using (alive) group by state) as workers,
       array(select to_json(recent) from recent) as recent,
       array(select json_build_object('queue', queue, 'type', type, 'outcome', outcome,
                                      'runs', runs)
             from recent, lateral (values ('succeeded', succeeded), ('retried', retried),
                                          ('failed', failed)) counts (outcome, runs)) as outcomes,
       array(select json_build_object('batches', count(*))
             from pgjobq.batches where finished_at is null) as batches,
       array(select json_build_object('limiter', name, 'running', running, 'waiting', waiting)
             from pgjobq.limiter_status order by name) as limiters,
       array(select json_build_object('kind', kind, 'warnings', count(warnings.kind))
             from unnest('{no_worker,no_handler,silent_worker,schedule,old_transaction}'::text[])
                  kinds (kind)
             full join warnings using (kind) group by kind order by kind) as warnings
