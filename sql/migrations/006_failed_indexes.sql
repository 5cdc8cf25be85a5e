-- Counting, searching and summing up failed jobs without reading them all.

create index failed_jobs_queue on pgjobq.failed_jobs (queue, id);
create index failed_jobs_type on pgjobq.failed_jobs (type, id);
create index failed_jobs_time on pgjobq.failed_jobs (failed_at);
