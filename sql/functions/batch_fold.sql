-- How a batch's row changes. Whatever happens to a batch is appended to batch_changes, which waits
-- for nobody. A deferred trigger folds that into the row, so the row is held only during commits.
-- What a fold does to other batches is appended too: nesting needs no recursion.

-- Two SERIALIZABLE transactions that both read and append a batch's changes cannot both commit. So
-- there, adding and succeeding, which many do at once, only append, and workers fold.
create or replace function pgjobq.is_serializable()
returns boolean language sql stable as $$
    select current_setting('transaction_isolation') = 'serializable'
$$;
comment on function pgjobq.is_serializable is 'Internal: whether this transaction is SERIALIZABLE.';

create or replace function pgjobq.change_batch(
    batch_id bigint, added bigint default 0, succeeded bigint default 0, failed bigint default 0,
    skipped bigint default 0, joins boolean default false, seals boolean default false,
    cancels boolean default null, queue text default null, error text default null)
returns void language plpgsql as $$
declare
    folds boolean := false;
begin
    if not (pgjobq.is_serializable() and (joins or added > 0 or succeeded > 0)) then
        folds := not exists (select from pgjobq.batch_changes c
                             where c.batch_id = change_batch.batch_id
                               and c.xact = pg_current_xact_id() and c.folds);
    end if;
    insert into pgjobq.batch_changes (batch_id, xact, added, succeeded, failed, skipped, joins,
                                      seals, cancels, queue, error, folds)
    values (batch_id, pg_current_xact_id(), added, succeeded, failed, skipped,
            case when joins then batch_id end, seals, cancels, queue, error, folds);
end
$$;
comment on function pgjobq.change_batch is 'Internal: records a change, to be folded at commit.';

create or replace function pgjobq.revisit_batch(batch_id bigint)
returns void language plpgsql as $$
begin
    insert into pgjobq.batch_changes (batch_id, xact) values (batch_id, '0');
end
$$;
comment on function pgjobq.revisit_batch is
    'Internal: leaves the batch for the next heartbeat, when somebody else is in the way.';

create or replace function pgjobq.take_batch_changes(batch pgjobq.batches)
returns pgjobq.batches language plpgsql as $$
declare
    change record;
begin
    with taken as (delete from pgjobq.batch_changes c where c.batch_id = batch.id returning c.*)
    select sum(added) as added, sum(succeeded) as succeeded, sum(failed) as failed,
           sum(skipped) as skipped, bool_or(seals) as seals,
           coalesce(max(id) filter (where cancels or failed > 0 and not batch.allow_failures), 0)
               as cancelled_by,
           coalesce(max(id) filter (where not cancels), 0) as resumed_by,
           (array_agg(queue order by id) filter (where queue is not null))[1] as queue,
           (array_agg(error order by id) filter (where error is not null))[1] as error
    into change from taken;

    batch.succeeded_jobs := batch.succeeded_jobs + coalesce(change.succeeded, 0);
    batch.failed_jobs := batch.failed_jobs + coalesce(change.failed, 0);
    batch.skipped_jobs := batch.skipped_jobs + coalesce(change.skipped, 0);
    -- A member that was inserted by hand may end before a sweep has counted it.
    batch.total_jobs := greatest(batch.total_jobs + coalesce(change.added, 0),
                                 pgjobq.ended_members(batch));
    batch.pending_jobs := batch.total_jobs - pgjobq.ended_members(batch);
    batch.queue := coalesce(batch.queue, change.queue);
    batch.first_error := coalesce(batch.first_error, change.error);
    if change.seals then
        batch.sealed_at := coalesce(batch.sealed_at, clock_timestamp());
    end if;

    if change.resumed_by > change.cancelled_by then
        batch.cancelled_at := null;
        -- Else a cancelled parent would skip the retried member.
        if batch.parent_id is not null then
            perform pgjobq.change_batch(batch.parent_id, cancels => false);
        end if;
    elsif change.cancelled_by > 0 and (batch.finished_at is null or batch.pending_jobs > 0) then
        batch.cancelled_at := coalesce(batch.cancelled_at, clock_timestamp());
    end if;
    return batch;
end
$$;
comment on function pgjobq.take_batch_changes is
    'Internal: deletes the batch''s changes, and returns its row with them applied.';

create or replace function pgjobq.ended_members(batch pgjobq.batches)
returns bigint language sql immutable as $$
    select batch.succeeded_jobs + batch.failed_jobs + batch.skipped_jobs
$$;
comment on function pgjobq.ended_members is 'Internal: how many members are not pending.';

create or replace function pgjobq.finish_or_reopen(batch pgjobq.batches)
returns timestamptz language plpgsql as $$
declare
    is_over boolean := batch.sealed_at is not null and batch.pending_jobs = 0
        and (batch.waits_for is null or batch.shelved_behind is not null
             or batch.cancelled_at is not null);
begin
    if is_over = (batch.finished_at is not null) then
        return batch.finished_at;
    elsif not is_over then
        insert into pgjobq.unfinished_batches values (batch.id);
        return null;
    end if;

    perform from pgjobq.unfinished_batches u where u.id = batch.id for update skip locked;
    if not found then
        -- An adder is at work, and if it rolls back it will fold nothing.
        perform pgjobq.revisit_batch(batch.id);
        return null;
    end if;
    delete from pgjobq.unfinished_batches u where u.id = batch.id;
    return clock_timestamp();
end
$$;
comment on function pgjobq.finish_or_reopen is 'Internal: returns the batch''s new finished_at.';

create or replace function pgjobq.batch_outcome(batch pgjobq.batches)
returns text language sql immutable as $$
    select case
        when batch.finished_at is null then null
        when batch.waits_for is not null then 'skipped'
        when batch.cancelled_at is null
            and (batch.allow_failures or batch.succeeded_jobs = batch.total_jobs) then 'succeeded'
        when batch.failed_jobs > 0 and not batch.allow_failures then 'failed'
        else 'skipped'
    end
$$;
comment on function pgjobq.batch_outcome is
    'Internal: how the batch counts as a link or a member; null while it is pending.';

create or replace function pgjobq.pass_on_outcome(batch pgjobq.batches, previous text)
returns void language plpgsql as $$
declare
    link text[] := array['batch ' || batch.id];
    was text := coalesce(previous, 'pending');
    is_now text := coalesce(batch.outcome, 'pending');
begin
    if is_now in ('failed', 'skipped') then
        perform pgjobq.shelve_followers(link, keep => true);
    elsif was in ('failed', 'skipped') then
        perform pgjobq.restore_followers(link);
    end if;
    if is_now = 'succeeded' then
        perform pgjobq.release_followers(link);
    end if;

    if batch.parent_id is not null then
        perform pgjobq.change_batch(batch.parent_id, queue => batch.queue,
            succeeded => (is_now = 'succeeded')::int - (was = 'succeeded')::int,
            failed => (is_now = 'failed')::int - (was = 'failed')::int,
            skipped => (is_now = 'skipped')::int - (was = 'skipped')::int,
            error => case when is_now = 'failed' then batch.first_error end);
    end if;
end
$$;
comment on function pgjobq.pass_on_outcome is
    'Internal: tells the batch''s followers and its parent that its outcome has changed.';

create or replace function pgjobq.skip_members(batch_id bigint, at_most bigint)
returns bigint language plpgsql as $$
declare
    chunk constant integer := 10000;
    -- Locked rows may be running. A retry that is not folded yet undoes the cancellation.
    ids bigint[] := array(
        select j.id from pgjobq.jobs j
        where j.batch_id = skip_members.batch_id and j.reserved_by is null
          and not exists (select from pgjobq.batch_changes c
                          where c.batch_id = skip_members.batch_id and not c.cancels)
        limit at_most for update skip locked);
begin
    for start in 1 .. cardinality(ids) by chunk loop
        perform pgjobq.end_jobs(ids[start : start + chunk - 1], 'skipped');
    end loop;
    return cardinality(ids);
end
$$;
comment on function pgjobq.skip_members is 'Internal: skips waiting members, and counts them.';

create or replace function pgjobq.wind_down_batch(batch_id bigint)
returns void language plpgsql as $$
begin
    perform pgjobq.change_batch(b.id, cancels => true) from pgjobq.batches b
    where b.parent_id = batch_id
      and coalesce(b.finished_at, b.cancelled_at) is null and b.shelved_behind is null;

    -- Skipping is a change, so it brings another fold, until none is left or a worker has been
    -- kept from its heartbeat for long enough. Running members may come back to wait for a retry.
    if clock_timestamp() < statement_timestamp() + interval '2 seconds' then
        perform pgjobq.skip_members(batch_id, at_most => 100000);
    end if;
    perform pgjobq.revisit_batch(batch_id);
end
$$;
comment on function pgjobq.wind_down_batch is
    'Internal: gets rid of what is still pending in a cancelled batch.';

create or replace function pgjobq.fold_batch(batch_id bigint)
returns void language plpgsql as $$
declare
    batch pgjobq.batches;
    previous text;
begin
    select * into batch from pgjobq.batches b where b.id = batch_id for no key update;
    if not found then
        delete from pgjobq.batch_changes c where c.batch_id = fold_batch.batch_id;
        return;
    end if;

    previous := batch.outcome;
    batch := pgjobq.take_batch_changes(batch);
    batch.finished_at := pgjobq.finish_or_reopen(batch);
    batch.outcome := pgjobq.batch_outcome(batch);
    update pgjobq.batches b
    set (total_jobs, succeeded_jobs, failed_jobs, skipped_jobs, queue, first_error, sealed_at,
         cancelled_at, finished_at, outcome)
      = (batch.total_jobs, batch.succeeded_jobs, batch.failed_jobs, batch.skipped_jobs, batch.queue,
         batch.first_error, batch.sealed_at, batch.cancelled_at, batch.finished_at, batch.outcome)
    where b.id = batch_id
    returning b.progress into batch.progress;

    if batch.sealed_at is not null and batch.waits_for is null then
        perform pgjobq.fire_batch_callbacks(batch);
    end if;
    if batch.outcome is distinct from previous then
        perform pgjobq.pass_on_outcome(batch, previous);
    end if;
    if batch.cancelled_at is not null and batch.pending_jobs > 0 then
        perform pgjobq.wind_down_batch(batch_id);
    end if;
end
$$;
comment on function pgjobq.fold_batch is
    'Internal: brings the batch''s row up to date, and does what follows from that.';

create or replace function pgjobq.fold_at_commit()
returns trigger language plpgsql security definer
set search_path = pg_catalog, pg_temp set lock_timeout = '200ms'
set enable_seqscan = off set enable_bitmapscan = off set jit = off
set plan_cache_mode = force_generic_plan as $$
begin
    perform pgjobq.fold_batch(new.batch_id);
    return null;
exception
    -- The commit must go through, or jobs would run twice. The changes stay for a heartbeat.
    when lock_not_available or transaction_rollback or foreign_key_violation then
        return null;
    when others then
        raise warning 'pgjobq: the counts of batch % are behind: %', new.batch_id, sqlerrm;
        return null;
end
$$;
comment on function pgjobq.fold_at_commit is 'Internal: folds if it can, and never raises.';

do $$
begin
    create constraint trigger fold_at_commit after insert on pgjobq.batch_changes
    initially deferred for each row when (new.folds) execute function pgjobq.fold_at_commit();
exception when duplicate_object then
end
$$;

create or replace function pgjobq.fold_stalled_batches()
returns void language plpgsql as $$
declare
    stalled bigint := 0;
begin
    for i in 1 .. 1000 loop
        stalled := (select min(c.batch_id) from pgjobq.batch_changes c where c.batch_id > stalled);
        exit when stalled is null;
        perform from pgjobq.batches b where b.id = stalled for no key update skip locked;
        if found or not exists (select from pgjobq.batches b where b.id = stalled) then
            perform pgjobq.change_batch(stalled);
        end if;
    end loop;
end
$$;
comment on function pgjobq.fold_stalled_batches is
    'Internal: has this transaction fold the changes that others left behind.';
