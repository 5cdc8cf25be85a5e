-- A callback is an ordinary job, inserted in the transaction that notes that it has fired.

create or replace function pgjobq.dispatch_callback(type text, queue text, payload jsonb)
returns bigint language sql as $$
    select id from pgjobq.enqueue(type, array[payload], jsonb_build_object('queue', queue))
$$;
comment on function pgjobq.dispatch_callback is 'Internal: adds a plain job, and returns its id.';

create or replace function pgjobq.checked_callback_payload(payload jsonb)
returns jsonb language plpgsql as $$
begin
    -- A callback's payload holds this one a level down, and must still be readable then.
    perform pgjobq.check_payload(jsonb_build_array(payload));
    return payload;
end
$$;
comment on function pgjobq.checked_callback_payload is
    'Internal: raises unless the payload fits inside that of a callback.';

create or replace function pgjobq.batch_report(batch pgjobq.batches)
returns jsonb language sql stable as $$
    select jsonb_build_object(
        'batch_id', batch.id, 'name', batch.name, 'total_jobs', batch.total_jobs,
        'pending_jobs', batch.pending_jobs, 'succeeded_jobs', batch.succeeded_jobs,
        'failed_jobs', batch.failed_jobs, 'skipped_jobs', batch.skipped_jobs,
        'progress', batch.progress, 'cancelled', batch.cancelled_at is not null,
        'first_error', batch.first_error, 'payload', batch.payload)
$$;
comment on function pgjobq.batch_report is 'Internal: the payload of a batch''s callbacks.';

create or replace function pgjobq.report_progress(batch pgjobq.batches)
returns void language plpgsql as $$
declare
    job_id bigint := batch.progress_job_id;
begin
    perform from pgjobq.jobs j where j.id = job_id and j.reserved_by is null for update skip locked;
    if found then
        update pgjobq.jobs j set payload = pgjobq.batch_report(batch) where j.id = job_id;
    elsif exists (select from pgjobq.jobs j where j.id = job_id and j.reserved_by is null) then
        -- A worker has locked it, and may or may not be running it.
        perform pgjobq.revisit_batch(batch.id);
        return;
    else
        job_id := pgjobq.dispatch_callback(batch.on_progress, batch.queue,
                                           pgjobq.batch_report(batch));
    end if;
    update pgjobq.batches b
    set progress_job_id = job_id, progress_reported = pgjobq.ended_members(batch)
    where b.id = batch.id;
end
$$;
comment on function pgjobq.report_progress is
    'Internal: brings the waiting on_progress job up to date, or adds one.';

create or replace function pgjobq.fire_once(batch pgjobq.batches, event text, type text)
returns void language plpgsql as $$
begin
    if type is not null and event <> all (batch.fired) then
        perform pgjobq.dispatch_callback(type, batch.queue, pgjobq.batch_report(batch));
        update pgjobq.batches b set fired = b.fired || event where b.id = batch.id;
    end if;
end
$$;
comment on function pgjobq.fire_once is 'Internal: dispatches a callback, unless it has fired.';

create or replace function pgjobq.fire_batch_callbacks(batch pgjobq.batches)
returns void language plpgsql as $$
begin
    if batch.on_progress is not null and pgjobq.ended_members(batch) <> batch.progress_reported
        and batch.cancelled_at is null then
        perform pgjobq.report_progress(batch);
    end if;
    if batch.first_error is not null then
        perform pgjobq.fire_once(batch, 'failure', batch.on_failure);
    end if;
    if batch.finished_at is not null then
        if batch.succeeded_jobs = batch.total_jobs and batch.cancelled_at is null then
            perform pgjobq.fire_once(batch, 'success', batch.on_success);
        end if;
        perform pgjobq.fire_once(batch, 'finish', batch.on_finish);
    end if;
end
$$;
comment on function pgjobq.fire_batch_callbacks is
    'Internal: dispatches the callbacks that are due, for a batch that is sealed and has started.';

create or replace function pgjobq.fire_chain_callbacks(job pgjobq.ended_job)
returns void language plpgsql as $$
declare
    callback pgjobq.chain_callbacks;
begin
    for callback in
        delete from pgjobq.chain_callbacks c where c.id = any (pgjobq.chain_callbacks_of(job))
        returning c.*
    loop
        perform pgjobq.dispatch_callback(callback.type, job.queue, jsonb_build_object(
            'job_id', job.id, 'type', job.type, 'queue', job.queue, 'error', job.error,
            'payload', callback.payload));
    end loop;
end
$$;
comment on function pgjobq.fire_chain_callbacks is
    'Internal: dispatches the on_failure of each chain around a failed job, unless it has fired.';

create or replace function pgjobq.chain_callbacks_of(job pgjobq.ended_job)
returns bigint[] language sql immutable as $$
    select (job.options -> 'chain' ->> 'callbacks')::bigint[]
$$;
comment on function pgjobq.chain_callbacks_of is
    'Internal: the ids in chain_callbacks that the job''s failure would fire.';
