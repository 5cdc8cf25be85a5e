-- The whole payload of the job $1.
select payload::text from pgjobq.job_details where id = $1::bigint
