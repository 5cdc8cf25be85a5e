-- Every worker, and the jobs that have run for longest.
select now(),
       array(select to_json(w) from pgjobq.worker_status w order by id) as workers,
       array(select to_json(j) from (
           select id, state, reason, queue, type, attempts, created_at, progress
           from pgjobq.job_details
           where id = any (array(
               select id from (select id, reserved_at from pgjobq.jobs
                               where reserved_by is not null order by reserved_by offset 0) running
               order by reserved_at limit 50))
           order by reserved_at, id) j) as jobs
