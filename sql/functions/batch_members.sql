-- What dispatching, ending and retrying jobs do to their batches and chains. A commit locks
-- batches in the order in which they were changed: the newest first, so a child before its parent.

create or replace function pgjobq.join_batch(batch_id bigint, queue text)
returns text language plpgsql as $$
begin
    if not pgjobq.is_serializable() then
        -- Once is enough. The "+ 0" keeps this lookup on the primary key.
        perform from pgjobq.batch_changes c
        where c.batch_id = join_batch.batch_id and c.xact = pg_current_xact_id()
          and c.joins + 0 is not null limit 1;
        if found then
            return null;
        end if;
    end if;

    if pgjobq.hold_batch_open(batch_id) then
        perform pgjobq.change_batch(batch_id, joins => true, queue => queue);
        return null;
    elsif exists (select from pgjobq.batches b where b.id = batch_id) then
        return format('batch %s has finished and takes no more jobs; open another', batch_id);
    end if;
    return format('there is no batch %s', batch_id);
end
$$;
comment on function pgjobq.join_batch is
    'Internal: keeps the batch from finishing during this transaction, or returns why it cannot.';

create or replace function pgjobq.hold_batch_open(batch_id bigint)
returns boolean language plpgsql as $$
begin
    if current_setting('transaction_isolation') = 'read committed' then
        perform from pgjobq.unfinished_batches u where u.id = batch_id for key share;
        return found;
    end if;

    -- Here a batch that finished after the snapshot was taken raises, so it takes a savepoint.
    begin
        perform from pgjobq.unfinished_batches u where u.id = batch_id for key share;
        return found;
    exception when serialization_failure then
        return false;
    end;
end
$$;
comment on function pgjobq.hold_batch_open is
    'Internal: takes the lock that adders share. False if the batch has finished or never was.';

create or replace function pgjobq.count_additions(batch_id bigint, added bigint)
returns void language plpgsql as $$
begin
    perform pgjobq.change_batch(batch_id, added => added);
end
$$;
comment on function pgjobq.count_additions is 'Internal: counts new members, after join_batch.';

create or replace function pgjobq.count_successes(batch_ids bigint[], counts bigint[])
returns void language plpgsql as $$
begin
    perform pgjobq.change_batch(b.id, succeeded => b.jobs)
    from (select * from unnest(batch_ids, counts) u (id, jobs) order by id desc) b;
end
$$;
comment on function pgjobq.count_successes is
    'Internal: counts members that succeeded and have no followers. Never waits.';

create or replace function pgjobq.after_jobs_end(ended pgjobq.ended_job[], ending text)
returns void language plpgsql as $$
declare
    links text[] := array(select 'job ' || e.id from unnest(ended) e where e.followed);
    job pgjobq.ended_job;
begin
    perform pgjobq.change_batch(b.id, error => b.error,
                                succeeded => b.jobs * (ending = 'succeeded')::int,
                                failed => b.jobs * (ending = 'failed')::int,
                                skipped => b.jobs * (ending in ('cancelled', 'skipped'))::int)
    from (select e.batch_id as id, count(*) as jobs,
                 (array_agg(e.error) filter (where ending = 'failed'))[1] as error
          from unnest(ended) e where e.batch_id is not null group by 1 order by 1 desc) b;

    if links <> '{}' and ending = 'succeeded' then
        perform pgjobq.release_followers(links);
    elsif links <> '{}' then
        perform pgjobq.shelve_followers(links, keep => ending <> 'skipped');
    end if;

    foreach job in array ended loop
        continue when pgjobq.chain_callbacks_of(job) is null;
        if ending = 'failed' then
            perform pgjobq.fire_chain_callbacks(job);
        elsif ending = 'succeeded' then
            delete from pgjobq.chain_callbacks c
            where c.id = any (pgjobq.chain_callbacks_of(job)) and c.ends_with = 'job ' || job.id;
        end if;
    end loop;
end
$$;
comment on function pgjobq.after_jobs_end is
    'Internal: counts ended jobs in their batches, and releases or shelves their followers.';

create or replace function pgjobq.after_jobs_retry(ids bigint[], cancelled_ids bigint[])
returns void language plpgsql as $$
begin
    perform pgjobq.change_batch(b.id, failed => b.cancelled - b.jobs, skipped => -b.cancelled,
                                cancels => false)
    from (select j.batch_id as id, count(*) as jobs,
                 count(*) filter (where j.id in (select unnest(cancelled_ids))) as cancelled
          from pgjobq.jobs j where j.id = any (ids) group by 1 order by 1 desc) b
    where b.id is not null;

    perform pgjobq.restore_followers(array(
        select 'job ' || j.id from pgjobq.jobs j where j.id = any (ids) and j.followed));

    perform pgjobq.wait_again(c.id, c.link)
    from (select j.id, coalesce(j.options -> 'chain' ->> 'after',
                                (select b.waits_for from pgjobq.batches b where b.id = j.batch_id))
          from pgjobq.jobs j where j.id = any (cancelled_ids)) c (id, link)
    where c.link is not null;
end
$$;
comment on function pgjobq.after_jobs_retry is
    'Internal: counts retried jobs as pending again, and brings back their followers.';
