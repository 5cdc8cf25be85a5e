-- A checkpoint reaches its job's row only as its transaction commits. Written sooner, it would keep
-- the row locked against cancel, progress reports, and the recovery of a frozen worker's jobs.

create or replace function pgjobq.save_checkpoint(job_id bigint, job_token bigint, state jsonb)
returns boolean
language plpgsql security definer set search_path = pg_catalog, pg_temp
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off
set enable_sort = off set jit = off as $$
begin
    -- A quick job gets its token only when its round ends. Wait for that, and undo the lock.
    begin
        perform from pgjobq.jobs where id = job_id and token is null for update;
        raise no_data_found;
    exception when no_data_found then
    end;
    insert into pgjobq.new_checkpoints (id, token, checkpoint)
    select id, token, state from pgjobq.jobs where id = job_id and token = job_token
    on conflict (id, token) do update set checkpoint = excluded.checkpoint;
    return found;
end $$;

comment on function pgjobq.save_checkpoint is 'Internal: saves a running job''s checkpoint.';

create or replace function pgjobq.commit_checkpoint() returns trigger
language plpgsql security definer set search_path = pg_catalog, pg_temp
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off
set enable_sort = off set jit = off as $$
declare
    state jsonb;
begin
    delete from pgjobq.new_checkpoints where id = new.id and token = new.token
    returning checkpoint into state;
    update pgjobq.jobs set checkpoint = state where id = new.id and token = new.token;
    if not found then
        raise object_not_in_prerequisite_state using
            message = format('job %s is no longer reserved for this run', new.id);
    end if;
    return null;
end $$;

comment on function pgjobq.commit_checkpoint is
    'Internal: moves a checkpoint to its job, or fails the commit of a run that has lost the job.';

do $$
begin
    create constraint trigger commit_checkpoint after insert on pgjobq.new_checkpoints
    initially deferred for each row execute function pgjobq.commit_checkpoint();
exception when duplicate_object then
end $$;
