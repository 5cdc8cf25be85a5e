-- Workers' lives: their leases, the recovery of their jobs, and the chores that they share.

-- A worker that has been silent for half its lease is stamped, and is dead half a lease after
-- that. So the database's own absence, when nobody stamps, is not taken for anyone's death.
create or replace function pgjobq.next_verdict_at(
    heartbeat_at timestamptz, suspected_at timestamptz, lease interval
) returns timestamptz
language sql stable as $$
    select case when suspected_at is null then heartbeat_at
           else greatest(suspected_at, pg_postmaster_start_time()) end + lease / 2
$$;

comment on function pgjobq.next_verdict_at is
    'Internal: when a silent worker is to be stamped or, if it has been, given up for dead.';

-- Gives one row for each job reserved in the worker's name, or one with no job.
create or replace function pgjobq.heartbeat(
    worker bigint, age_ms bigint, lease_ms bigint, worker_name text, worker_host text,
    worker_pid integer, runners integer, worker_queues text[], worker_types text[]
) returns table (
    worker_id bigint, restart boolean, chores_due boolean, wait_ms bigint, job_id bigint,
    job_token bigint, job_cancelled boolean
)
language plpgsql security definer set search_path = pg_catalog, pg_temp
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off
set enable_sort = off set jit = off as $$
declare
    since timestamptz;
    next_verdict timestamptz;
    next_schedule timestamptz;
begin
    -- A restore or a failover may have set the sequence back, and two workers with one id would
    -- free each other's jobs.
    worker_id := worker;
    while worker_id is null or exists (
        select from pgjobq.workers where id = worker_id and (worker is null or pid <> worker_pid))
    loop
        worker_id := nextval('pgjobq.workers_id_seq');
    end loop;
    update pgjobq.workers set heartbeat_at = now(), suspected_at = null
    where id = worker_id and pid is not null
    returning started_at into since;
    if not found then
        since := now() - age_ms * interval '1 ms';
        delete from pgjobq.workers where id = worker_id;
        insert into pgjobq.workers (id, started_at, lease, pid, concurrency, name, host, queues,
                                    types)
        values (worker_id, since, lease_ms * interval '1 ms', worker_pid, runners, worker_name,
                worker_host, worker_queues, worker_types);
    end if;

    select min(pgjobq.next_verdict_at(heartbeat_at, suspected_at, lease)) into next_verdict
    from pgjobq.workers;
    select bool_or(name = 'restart' and at > since),
           bool_or(name = 'sweep' and at not between now() - interval '10 s' and clock_timestamp())
               or next_verdict <= now() or exists (select from pgjobq.batch_changes)
    into restart, chores_due
    from pgjobq.milestones;
    next_schedule := pgjobq.fire_schedules();
    wait_ms := ceil(date_part('epoch', least(next_schedule, now() + interval '1 min',
        case when next_verdict > now() then next_verdict end) - clock_timestamp()) * 1000);

    return query
        select worker_id, restart, chores_due, wait_ms, j.id, j.token, j.cancelled
        from (select) one left join pgjobq.jobs j on j.reserved_by = worker_id;
end $$;

comment on function pgjobq.heartbeat is 'Internal: renews a lease, and tells its worker the news.';

-- Freeing only counts a loss. The next worker to claim the job applies its policy.
create or replace function pgjobq.free_jobs(
    worker bigint, kept bigint[], last_token bigint, lost boolean
) returns void
language plpgsql as $$
declare
    cancelled_ids bigint[];
    left_gates text[];
begin
    with freed as (
        update pgjobq.jobs
        set reserved_by = null, reserved_at = null, token = null, announce = true,
            attempts = greatest(attempts - 1, 0),
            losses = case when lost then coalesce(losses, 0) + 1 else losses end,
            started_at = coalesce(started_at, case when lost then reserved_at end)
        where ctid = any (array(select ctid from pgjobq.jobs
                                where reserved_by = worker and id <> all (kept)
                                  and (token > last_token) is not true
                                for update skip locked))
        returning id, cancelled, gates
    )
    select array_agg(id) filter (where cancelled),
           (select array_agg(distinct gate) from freed, unnest(gates) gate)
    into cancelled_ids, left_gates
    from freed;

    if cancelled_ids is not null then
        perform pgjobq.end_jobs(cancelled_ids, 'cancelled');
    end if;
    if left_gates is not null then
        perform pgjobq.leave_gates(left_gates);
    end if;
end $$;

comment on function pgjobq.free_jobs is 'Internal: makes a worker''s jobs ready again.';

create or replace function pgjobq.remove_worker(worker bigint, lost boolean) returns void
language plpgsql as $$
begin
    perform pgjobq.free_jobs(worker, '{}', null, lost);
    delete from pgjobq.workers
    where id = worker and not exists (select from pgjobq.jobs where reserved_by = worker);
end $$;

comment on function pgjobq.remove_worker is 'Internal: frees a worker''s jobs and forgets it.';

-- A worker's tokens count up, so a call that arrives late spares what was reserved after it.
create or replace function pgjobq.free_unstarted(worker bigint, held bigint[], last_token bigint)
returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off
set enable_sort = off set jit = off set lock_timeout = '200ms' as $$
begin
    perform pgjobq.free_jobs(worker, held, last_token, lost => false);
end $$;

comment on function pgjobq.free_unstarted is
    'Internal: frees jobs that a worker reserved but never heard back about.';

create or replace function pgjobq.retire(worker bigint) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off
set enable_sort = off set jit = off set lock_timeout = '200ms' as $$
begin
    perform pgjobq.remove_worker(worker, lost => false);
end $$;

comment on function pgjobq.retire is 'Internal: a worker''s last call.';

-- Returns the ids of the dead.
create or replace function pgjobq.recover() returns bigint[]
language plpgsql security definer set search_path = pg_catalog, pg_temp
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off
set enable_sort = off set jit = off set lock_timeout = '200ms' as $$
declare
    silent record;
    dead bigint[];
begin
    for silent in
        select id, suspected_at from pgjobq.workers
        where pgjobq.next_verdict_at(heartbeat_at, suspected_at, lease) <= now()
        for update skip locked
    loop
        if silent.suspected_at is null then
            update pgjobq.workers set suspected_at = clock_timestamp() where id = silent.id;
        else
            perform pgjobq.remove_worker(silent.id, lost => true);
            dead := dead || silent.id;
        end if;
    end loop;
    perform pgjobq.fold_stalled_batches();
    return dead;
end $$;

comment on function pgjobq.recover is
    'Internal: stamps silent workers, frees dead ones'' jobs, and catches up stalled batches.';

-- No timeout ends a session that waits to send to a frozen worker, or for the rest of its request,
-- and that session keeps rows locked. This runs as the caller, who usually has the same role.
-- A session that waits for a standby is spared: its commit would show before it is replicated.
create or replace function pgjobq.end_sessions(workers bigint[]) returns void
language plpgsql strict set search_path = pg_catalog, pg_temp as $$
declare
    session integer;
begin
    for session in
        select pid from pg_locks join pg_stat_activity using (pid)
        where locktype = 'advisory' and classid = 'pgjobq.workers'::regclass and objsubid = 2
          and objid::bigint in (select id & 2147483647 from unnest(workers) id)
          and datname = current_database() and wait_event_type = 'Client'
    loop
        begin
            perform pg_terminate_backend(session);
        exception when insufficient_privilege then
            raise log 'pgjobq cannot end the session % of a dead worker: %', session, sqlerrm;
        end;
    end loop;
end $$;

comment on function pgjobq.end_sessions is
    'Internal: ends the transactions that these workers left waiting for them.';

create or replace function pgjobq.sweep() returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off
set enable_sort = off set jit = off set lock_timeout = '200ms' as $$
begin
    perform from pgjobq.milestones
    where name = 'sweep' and at not between now() - interval '10 s' and clock_timestamp()
    for update skip locked;
    if not found then
        return;
    end if;
    update pgjobq.milestones set at = now() where name = 'sweep';

    -- A stand-in for a worker whose row was deleted: it either renews its lease or is found dead.
    insert into pgjobq.workers (id)
    select distinct reserved_by from pgjobq.jobs
    where reserved_by is not null and reserved_by <> all (array(select id from pgjobq.workers))
    on conflict do nothing;

    delete from pgjobq.finished_jobs
    where ctid = any (array(select ctid from pgjobq.finished_jobs where expires_at <= now()
                            order by expires_at limit 200000 for update skip locked));
    delete from pgjobq.history where minute < now() - interval '7 days';
    perform pgjobq.sweep_batches();
    perform pgjobq.sweep_gates();
end $$;

comment on function pgjobq.sweep is 'Internal: the tidying that one worker does every 10 seconds.';

create or replace function pgjobq.record_history(tallies jsonb) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off
set enable_sort = off set jit = off set lock_timeout = '200ms' as $$
begin
    insert into pgjobq.history as h
    select date_trunc('minute', now()), succeeded, retried, failed, runs, run_ms, max_run_ms,
           wait_ms, max_wait_ms, queue, type
    from jsonb_populate_recordset(null::pgjobq.history, tallies)
    order by queue, type
    on conflict (minute, queue, type) do update
    set succeeded = h.succeeded + excluded.succeeded, retried = h.retried + excluded.retried,
        failed = h.failed + excluded.failed, runs = h.runs + excluded.runs,
        run_ms = h.run_ms + excluded.run_ms, wait_ms = h.wait_ms + excluded.wait_ms,
        max_run_ms = greatest(h.max_run_ms, excluded.max_run_ms),
        max_wait_ms = greatest(h.max_wait_ms, excluded.max_wait_ms);
end $$;

comment on function pgjobq.record_history is 'Internal: adds a worker''s tallies to this minute.';
