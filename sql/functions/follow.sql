-- What becomes of the jobs and batches parked behind a link, such as 'job 12' or 'batch 7'.
-- The first members of a batch in a chain wait for the same link as the batch itself.

create or replace function pgjobq.release_followers(links text[])
returns void language plpgsql as $$
declare
    started bigint;
begin
    update pgjobq.jobs j
    set waits_for = null, announce = true,
        available_at = greatest(j.available_at, now(), clock_timestamp()
                                + (j.options -> 'chain' -> 'delay')::float8 * interval '1 s')
    where j.waits_for = any (links);

    for started in
        update pgjobq.batches b set waits_for = null where b.waits_for = any (links) returning b.id
    loop
        perform pgjobq.change_batch(started);
    end loop;
end
$$;
comment on function pgjobq.release_followers is 'Internal: starts what follows these links.';

create or replace function pgjobq.followers(links text[])
returns table (behind text, job_id bigint, batch_id bigint) language plpgsql stable as $$
begin
    -- "offset 0" keeps each step an index lookup, whatever the statistics say.
    return query
    with recursive step (root, link, job, batch) as (
        select l, l, null::bigint, null::bigint from unnest(links) l
        union all
        select step.root, next.* from step, lateral (
            select case when j.followed then 'job ' || j.id end, j.id, null::bigint
            from pgjobq.jobs j where j.waits_for = step.link
            union all
            select 'batch ' || b.id, null, b.id
            from pgjobq.batches b
            where b.waits_for = step.link and b.shelved_behind is null
              and (b.finished_at is null or b.cancelled_at is null)
            offset 0) next
        where step.link is not null)
    select root, job, batch from step where coalesce(job, batch) is not null;
end
$$;
comment on function pgjobq.followers is
    'Internal: every job and batch that waits for one of these links, however far behind.';

create or replace function pgjobq.shelve_followers(links text[], keep boolean)
returns void language plpgsql as $$
declare
    follower record;
    job pgjobq.jobs;
    batch_ids bigint[];
    gates text[];
begin
    for follower in select * from pgjobq.followers(links) loop
        if follower.batch_id is not null then
            update pgjobq.batches b set shelved_behind = follower.behind
            where b.id = follower.batch_id;
            perform pgjobq.change_batch(follower.batch_id);
            continue;
        end if;

        delete from pgjobq.jobs j where j.id = follower.job_id returning j.* into job;
        continue when not found;
        batch_ids := array_append(batch_ids, job.batch_id);
        for i in 1 .. coalesce(cardinality(job.gates), 0) loop
            gates := array_append(gates, job.gates[i]);
        end loop;
        if keep then
            insert into pgjobq.shelved_jobs
            values (job.id, job.available_at, job.created_at, job.batch_id, job.followed,
                    follower.behind, job.waits_for, job.queue, job.type, job.payload, job.options);
        end if;
    end loop;

    perform pgjobq.change_batch(b.id, skipped => count(*))
    from unnest(batch_ids) b (id) where b.id is not null group by b.id;
    if gates is not null then
        perform pgjobq.leave_gates(gates);
    end if;
end
$$;
comment on function pgjobq.shelve_followers is
    'Internal: skips all that follows these links, and keeps it for a retry if asked to.';

create or replace function pgjobq.restore_followers(links text[])
returns void language plpgsql as $$
declare
    batch record;
begin
    for batch in
        with shelved as (
            delete from pgjobq.shelved_jobs s where s.behind = any (links) returning s.*
        ), jobs as (
            insert into pgjobq.jobs (id, available_at, created_at, batch_id, followed, waits_for,
                                     queue, type, payload, options, gates, announce)
            select id, available_at, created_at, batch_id, followed, waits_for, queue, type,
                   payload, options, pgjobq.gates_of(type, options), null
            from shelved
        ), batches as (
            update pgjobq.batches b set shelved_behind = null where b.shelved_behind = any (links)
            returning b.id
        )
        select batch_id as id, count(*) as jobs from shelved
        where batch_id is not null group by batch_id
        union all
        select id, 0 from batches
    loop
        perform pgjobq.change_batch(batch.id, skipped => -batch.jobs, cancels => false);
    end loop;
end
$$;
comment on function pgjobq.restore_followers is
    'Internal: parks again what was shelved behind these links.';

create or replace function pgjobq.reshelve_followers(cancelled text, was_behind text)
returns void language plpgsql as $$
declare
    links text[] := array(
        with recursive step (link) as (
            select cancelled
            union all
            select next.link from step, lateral (
                select 'job ' || s.id from pgjobq.shelved_jobs s where s.waits_for = step.link
                union all
                select 'batch ' || b.id from pgjobq.batches b
                where b.waits_for = step.link and b.shelved_behind = was_behind
                offset 0) next (link))
        select link from step);
begin
    update pgjobq.shelved_jobs s set behind = cancelled where s.waits_for = any (links);
    update pgjobq.batches b set shelved_behind = cancelled
    where b.waits_for = any (links) and b.shelved_behind = was_behind;
end
$$;
comment on function pgjobq.reshelve_followers is
    'Internal: what follows a link that was cancelled on the shelf comes back only with that link.';

create or replace function pgjobq.cancel_shelved(job_id bigint)
returns void language plpgsql as $$
declare
    job pgjobq.shelved_jobs;
begin
    -- Its batch has counted it as skipped already, which is what a cancelled job counts as.
    delete from pgjobq.shelved_jobs s where s.id = job_id returning s.* into job;
    insert into pgjobq.failed_jobs (id, created_at, batch_id, attempts, followed, cancelled, queue,
                                    type, payload, options, error)
    values (job.id, job.created_at, job.batch_id, 0, job.followed, true, job.queue, job.type,
            job.payload, job.options, 'cancelled');
    perform pgjobq.reshelve_followers('job ' || job.id, job.behind);
end
$$;
comment on function pgjobq.cancel_shelved is 'Internal: cancels a shelved job.';

create or replace function pgjobq.cancel_shelved_batch(batch pgjobq.batches)
returns void language plpgsql as $$
declare
    tree bigint[] := array(select pgjobq.batch_tree(batch.id));
begin
    update pgjobq.batches b set shelved_behind = null, cancelled_at = clock_timestamp()
    where b.id = any (tree) and b.shelved_behind = batch.shelved_behind;
    delete from pgjobq.shelved_jobs s
    where s.behind = batch.shelved_behind and s.batch_id in (select unnest(tree));
    perform pgjobq.reshelve_followers('batch ' || batch.id, batch.shelved_behind);
end
$$;
comment on function pgjobq.cancel_shelved_batch is
    'Internal: keeps a retry of an earlier link from bringing back a batch and those nested in it.';

create or replace function pgjobq.wait_again(job_id bigint, link text)
returns void language plpgsql as $$
declare
    link_id bigint := split_part(link, ' ', 2);
    unmet boolean;
begin
    -- The lock keeps the link from ending before it can see its follower.
    if link like 'job %' then
        perform from pgjobq.jobs j where j.id = link_id for key share;
        unmet := exists (select from pgjobq.failed_jobs f where f.id = link_id)
            or exists (select from pgjobq.shelved_jobs s where s.id = link_id);
    else
        perform from pgjobq.unfinished_batches u where u.id = link_id for key share;
        unmet := (select b.outcome <> 'succeeded' from pgjobq.batches b where b.id = link_id);
    end if;

    if found then
        update pgjobq.jobs j set waits_for = link where j.id = job_id;
    elsif unmet then
        raise exception 'job % comes after %, which has not succeeded; retry that first',
            job_id, link using errcode = '55000';
    end if;
end
$$;
comment on function pgjobq.wait_again is
    'Internal: puts a follower that was cancelled, and is now retried, back in its place.';

create or replace function pgjobq.drop_shelf()
returns trigger language plpgsql security definer
set search_path = pg_catalog, pg_temp set enable_seqscan = off set jit = off as $$
begin
    if tg_op = 'TRUNCATE' then
        delete from pgjobq.shelved_jobs s where s.behind like 'job %';
    elsif not exists (select from pgjobq.failed_jobs f where f.id = old.id) then
        delete from pgjobq.shelved_jobs s where s.behind = 'job ' || old.id;
    end if;
    return null;
end
$$;
comment on function pgjobq.drop_shelf is 'Internal: a forgotten job takes its followers with it.';

do $$
begin
    -- Deferred, because a retry deletes the failed job too, and then restores its followers.
    create constraint trigger drop_shelf after delete on pgjobq.failed_jobs
    initially deferred for each row when (old.followed) execute function pgjobq.drop_shelf();
    create trigger drop_shelves after truncate on pgjobq.failed_jobs
    execute function pgjobq.drop_shelf();
exception when duplicate_object then
end
$$;
