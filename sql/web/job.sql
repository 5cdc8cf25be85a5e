-- The job $1. JSON goes as text, which keeps every digit of its numbers.
select now(), id, state, reason, queue, type, attempts, batch_id, created_at, available_at,
       reserved_at, ended_at, error, error_history, progress, progress_note,
       state = 'failed' as failed, ended_at is null as pending,
       left(payload::text, 65536) as payload, length(payload::text) > 65536 as payload_is_cut,
       options::text, checkpoint::text, result::text
from pgjobq.job_details where id = $1::bigint
