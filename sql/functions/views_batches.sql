-- Batches as users look at them.

create or replace view pgjobq.batch_status as
select b.id, b.name,
       case
           when b.cancelled_at is not null or b.finished_at is not null then case
               when b.failed_jobs > 0 then 'failed'
               when b.cancelled_at is not null then 'cancelled'
               when b.skipped_jobs > 0 or b.waits_for is not null then 'incomplete'
               else 'succeeded' end
           when b.sealed_at is null then 'open'
           when b.waits_for is not null then 'waiting'
           else 'running'
       end as state,
       b.total_jobs + c.added as total_jobs,
       b.pending_jobs + c.added - c.succeeded - c.failed - c.skipped as pending_jobs,
       b.succeeded_jobs + c.succeeded as succeeded_jobs, b.failed_jobs + c.failed as failed_jobs,
       b.skipped_jobs + c.skipped as skipped_jobs, b.progress, b.created_at, b.sealed_at,
       b.cancelled_at, b.finished_at, b.allow_failures, b.on_success, b.on_failure, b.on_finish,
       b.on_progress, b.queue, b.payload, b.first_error, b.parent_id, b.waits_for
from pgjobq.batches b, lateral (
    select coalesce(sum(added), 0)::bigint as added,
           coalesce(sum(succeeded), 0)::bigint as succeeded,
           coalesce(sum(failed), 0)::bigint as failed, coalesce(sum(skipped), 0)::bigint as skipped
    from pgjobq.batch_changes where batch_id = b.id) c;

comment on view pgjobq.batch_status is
    'Batches, with a word for their state. The counts include your own uncommitted changes.';
comment on column pgjobq.batch_status.state is
    'open, waiting (in a chain), running, succeeded, failed, cancelled or incomplete (has skips).';

do $$
declare
    shared record;
begin
    for shared in
        select attname, pg_catalog.col_description(attrelid, attnum) as description
        from pg_catalog.pg_attribute
        where attrelid = 'pgjobq.batches'::regclass and attname in (
            select attname from pg_catalog.pg_attribute
            where attrelid = 'pgjobq.batch_status'::regclass)
    loop
        execute pg_catalog.format('comment on column pgjobq.batch_status.%I is %L',
                                  shared.attname, shared.description);
    end loop;
end
$$;

create or replace function pgjobq.batch_find(id bigint)
returns pgjobq.batch_status language sql stable security definer
set search_path = pg_catalog, pg_temp set enable_seqscan = off set jit = off as $$
    select pgjobq.existing_batch(id);
    select * from pgjobq.batch_status b where b.id = batch_find.id
$$;
comment on function pgjobq.batch_find is 'Returns the batch with this id, or raises.';

create or replace function pgjobq.batch_find_newest(name text)
returns pgjobq.batch_status language plpgsql stable security definer
set search_path = pg_catalog, pg_temp set enable_seqscan = off set jit = off as $$
declare
    -- Written as a range, so that only the index on the name gives this order.
    newest bigint := (select b.id from pgjobq.batches b
                      where b.name between batch_find_newest.name and batch_find_newest.name
                      order by b.name desc, b.id desc limit 1);
begin
    if newest is null then
        raise exception 'there is no batch named "%"', name using errcode = 'P0002';
    end if;
    return pgjobq.batch_find(newest);
end
$$;
comment on function pgjobq.batch_find_newest is
    'Returns the batch that was last opened with this name, or raises.';
