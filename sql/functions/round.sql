-- Rounds, in which a worker runs quick jobs while it only holds their locks.

-- A cursor locks rows as they are fetched, so the first jobs can run while the rest are on their
-- way. It has the columns of pgjobq.claim, with the usual queue as a null, which is less to send.
create or replace function pgjobq.open_round(
    queues text[], first_ats timestamptz[], first_ids bigint[], moment timestamptz, types jsonb,
    held bigint[], lockers xid[], payload_bytes integer
) returns void
language plpgsql as $$
declare
    round refcursor := 'pgjobq_round';
begin
    open round no scroll for
        select j.*, nullif(q.number::integer - 1, 0)
        from unnest(queues, first_ats, first_ids) with ordinality q(name, at, id, number),
            lateral (select id, ctid, xmin, type::text, available_at, batch_id,
                            pgjobq.payload_within(payload, payload_bytes),
                            pgjobq.run_details(followed, options, gates, attempts, errors, losses,
                                               started_at, checkpoint)
                     from pgjobq.jobs
                     where queue = q.name and reserved_by is null and waits_for is null
                       and (available_at, id) >= (q.at, q.id) and available_at <= moment
                       and (xmax = '0' or xmax <> all (lockers))
                       and types ? type and id <> all (held)
                     order by available_at, id
                     for update skip locked) j
        where q.id is not null;
end $$;

comment on function pgjobq.open_round is 'Internal: opens the cursor over the queues'' ready jobs.';

-- After a broken round the locks are gone, so a row is taken only if it is unchanged.
create or replace function pgjobq.reserve_started(
    worker bigint, ids bigint[], tokens bigint[], versions bigint[]
) returns table (n bigint, answer text)
language plpgsql security definer set search_path = pg_catalog, pg_temp
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off
set enable_sort = off set jit = off as $$
declare
    missed bigint[];
begin
    with locked as materialized (
        select o.id, o.token, j.place, j.token as current_token
        from unnest(ids, tokens, versions) o(id, token, version)
        left join lateral (select ctid as place, token from pgjobq.jobs
                           where id = o.id and (xmin::text::bigint = o.version or token = o.token)
                           for update skip locked) j on true
    ), reserved as (
        update pgjobq.jobs j
        set reserved_by = worker, reserved_at = now(), token = l.token, attempts = j.attempts + 1
        from locked l
        where j.ctid = l.place and l.current_token is null
    )
    select array_agg(case when l.place is null then l.id end) into missed from locked l;

    if cardinality(array_remove(missed, null)) > 0 then
        return query select * from pgjobq.unanswered(missed, tokens, versions);
    end if;
end $$;

comment on function pgjobq.reserve_started is
    'Internal: reserves jobs that started in a round. Safe to send again.';

create or replace function pgjobq.end_round(succeeded tid[], any_members boolean) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off
set enable_sort = off set jit = off as $$
declare
    batch_ids bigint[];
    counts bigint[];
begin
    if not any_members then
        delete from pgjobq.jobs where ctid = any (succeeded);
        return;
    end if;
    with gone as (delete from pgjobq.jobs where ctid = any (succeeded) returning batch_id)
    select array_agg(batch_id), array_agg(members) into batch_ids, counts
    from (select batch_id, count(*) as members from gone
          where batch_id is not null group by batch_id) per_batch;
    perform pgjobq.count_successes(batch_ids, counts);
end $$;

comment on function pgjobq.end_round is
    'Internal: deletes a round''s plain successes, in the transaction that locked them.';
