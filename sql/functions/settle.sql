-- How runs and jobs end.

create or replace function pgjobq.end_jobs(ids bigint[], ending text, errors text[] default null)
returns bigint
language plpgsql as $$
declare
    ended bigint := 0;
    composed pgjobq.ended_job[];
    left_gates text[];
begin
    if ending in ('succeeded', 'skipped') then
        delete from pgjobq.jobs
        where id = any (ids) and batch_id is null and pgjobq.is_plain(followed, options, gates);
        get diagnostics ended = row_count;
    end if;
    if ended = coalesce(cardinality(ids), 0) then
        return ended;
    end if;

    -- For a success, `errors` holds the results.
    with gone as (
        delete from pgjobq.jobs j
        using (select i.text, found.place
               from unnest(ids, end_jobs.errors) i(id, text),
                   lateral (select ctid as place from pgjobq.jobs where id = i.id offset 0) found) e
        where j.ctid = e.place
        returning j.*, e.text
    ), failed as (
        insert into pgjobq.failed_jobs (id, created_at, batch_id, attempts, followed, cancelled,
                                        queue, type, payload, options, error, error_history,
                                        checkpoint)
        select id, created_at, batch_id, attempts, followed, ending = 'cancelled', queue, type,
               payload, options, coalesce(text, ending), error_history, checkpoint
        from gone
        where ending in ('failed', 'cancelled')
        -- A DBA may have copied the job back by hand, with its id.
        on conflict (id) do update
        set (failed_at, attempts, cancelled, error, error_history)
          = (now(), excluded.attempts, excluded.cancelled, excluded.error, excluded.error_history)
    ), kept as (
        insert into pgjobq.finished_jobs (id, created_at, expires_at, batch_id, attempts, queue,
                                          type, payload, result)
        select id, created_at, now() + (options -> 'keep_for')::float8 * interval '1 s', batch_id,
               attempts, queue, type, payload, text::jsonb
        from gone
        where ending = 'succeeded' and options -> 'keep_for' > '0'
    )
    select ended + count(*),
           array_agg(row(id, queue, type, batch_id, followed, options,
                         case when ending <> 'succeeded' then text end)::pgjobq.ended_job)
               filter (where batch_id is not null or followed or options ? 'chain'),
           (select array_agg(distinct gate) from gone, unnest(gates) gate)
    into ended, composed, left_gates
    from gone;

    if left_gates is not null then
        perform pgjobq.leave_gates(left_gates);
    end if;
    if composed is not null then
        perform pgjobq.after_jobs_end(composed, ending);
    end if;
    return ended;
end $$;

comment on function pgjobq.end_jobs is
    'Internal: the one way out, for locked jobs: succeeded, failed, cancelled or skipped.';

create or replace function pgjobq.unanswered(ids bigint[], tokens bigint[], versions bigint[])
returns table (n bigint, answer text)
language sql stable as $$
    select o.n, case when exists (select from pgjobq.jobs j
                                  where j.id = o.id
                                    and (j.token = o.token or j.xmin::text::bigint = o.version)
                                  offset 0)
                then 'held' else 'gone' end
    from unnest(ids, tokens, versions) with ordinality o(id, token, version, n)
    where o.id is not null
$$;

comment on function pgjobq.unanswered is
    'Internal: why writes did not apply. Someone holds the row, or it is no longer the worker''s.';

-- The arrays are parallel, and a row comes back only for an outcome that did not simply apply.
-- An action is 'done', 'again', 'lost' or 'failed'. A text is a result, an error, or else why it
-- failed. A null delay keeps the job's place in its queue.
create or replace function pgjobq.apply_outcomes(
    ids bigint[], tokens bigint[], actions text[], spent boolean[], erred boolean[],
    delays_ms bigint[], texts text[], on_failed text[]
) returns table (n bigint, answer text)
language plpgsql as $$
#variable_conflict use_column
declare
    missed bigint[];
    missing boolean;
    done bigint[];
    results text[];
    unfinished tid[];
    gated boolean;
    failed bigint[];
    failures text[];
    cancelled_ids bigint[];
    left_gates text[];
    returned_to bigint[];
begin
    select array_agg(case when j.place is null then o.id end), bool_or(j.place is null),
           array_agg(o.id) filter (where o.action = 'done' and j.place is not null),
           array_agg(o.text) filter (where o.action = 'done' and j.place is not null),
           array_agg(case when o.action <> 'done' then j.place end), bool_or(j.gates is not null)
    into missed, missing, done, results, unfinished, gated
    from unnest(ids, tokens, actions, texts) o(id, token, action, text)
    left join lateral (select ctid as place, gates from pgjobq.jobs
                       where id = o.id and token = o.token for update skip locked) j on true;

    if missing then
        return query select * from pgjobq.unanswered(missed, tokens, null);
    end if;
    if gated then
        perform pgjobq.count_limiter_outcomes(array_agg(gate), array_agg(o.erred))
        from unnest(ids, missed, actions, erred) o(id, missed, action, erred),
            lateral (select gates from pgjobq.jobs where id = o.id offset 0) j, unnest(j.gates) gate
        where o.missed is null and (o.erred or o.action = 'done')
        having count(*) > 0;
    end if;

    if cardinality(array_remove(unfinished, null)) > 0 then
        with freed as (
            update pgjobq.jobs j
            set reserved_by = null, reserved_at = null, token = null,
                announce = o.action = 'again' and o.delay_ms is null,
                started_at = coalesce(j.started_at,
                                      case when o.delay_ms is not null then j.reserved_at end),
                attempts = j.attempts - (not o.spent)::integer,
                available_at = coalesce(clock_timestamp() + o.delay_ms * interval '1 ms',
                                        j.available_at),
                errors = case when o.erred then coalesce(j.errors, 0) + 1 else j.errors end,
                losses = case when o.action = 'lost' then coalesce(j.losses, 0) + 1
                         else j.losses end,
                last_error = case when o.erred then o.text else j.last_error end,
                error_history = case when o.erred
                    then pgjobq.with_error(j.error_history, j.attempts, o.text)
                    else j.error_history end
            from unnest(unfinished, actions, spent, erred, delays_ms, texts, on_failed)
                 o(place, action, spent, erred, delay_ms, text, on_failed)
            where j.ctid = o.place
            returning j.*, o.action, o.on_failed,
                case when o.erred then o.text
                else o.text || coalesce('; its last error: ' || j.last_error, '') end as failure
        )
        select array_agg(id) filter (where action = 'failed' and cancelled is not true),
               array_agg(failure) filter (where action = 'failed' and cancelled is not true),
               array_agg(id) filter (where cancelled),
               (select array_agg(distinct gate) from freed, unnest(gates) gate),
               array_agg(batch_id) filter (where batch_id is not null and action <> 'failed')
        into failed, failures, cancelled_ids, left_gates, returned_to
        from freed;
    end if;

    if done is not null then
        perform pgjobq.end_jobs(done, 'succeeded', results);
    end if;
    if failed is not null then
        perform pgjobq.end_jobs(failed, 'failed', failures);
        perform pgjobq.dispatch_on_failed(o.id, o.type)
        from unnest(ids, on_failed) o(id, type)
        where o.type is not null and o.id = any (failed);
    end if;
    if cancelled_ids is not null then
        perform pgjobq.end_jobs(cancelled_ids, 'cancelled');
        return query
            select array_position(ids, c)::bigint, 'cancelled' from unnest(cancelled_ids) c;
    end if;
    if left_gates is not null then
        perform pgjobq.leave_gates(left_gates);
    end if;
    if returned_to is not null then
        perform pgjobq.skip_members(b.id, at_most => cardinality(returned_to))
        from pgjobq.batches b where b.id = any (returned_to) and b.cancelled_at is not null;
    end if;
end $$;

comment on function pgjobq.apply_outcomes is 'Internal: deletes, retries or fails reserved jobs.';

create or replace function pgjobq.with_error(history jsonb, attempt integer, error text)
returns jsonb
language sql stable as $$
    select case when jsonb_array_length(history) >= 10 then history - 0
           else coalesce(history, '[]') end
        || jsonb_build_object('attempt', attempt, 'at', now(), 'error', left(error, 1000))
$$;

comment on function pgjobq.with_error is 'Internal: a bounded history, with one more error.';

create or replace function pgjobq.dispatch_on_failed(job_id bigint, handler text) returns void
language plpgsql as $$
begin
    perform pgjobq.enqueue(handler,
        array[jsonb_build_object('id', id, 'type', type, 'queue', queue, 'payload', payload,
                                 'attempts', attempts, 'error', error)],
        jsonb_build_object('queue', queue))
    from pgjobq.failed_jobs
    where id = job_id;
end $$;

comment on function pgjobq.dispatch_on_failed is 'Internal: adds the job that follows a failure.';

create or replace function pgjobq.settle(
    ids bigint[], tokens bigint[], actions text[], spent boolean[], erred boolean[],
    delays_ms bigint[], texts text[], on_failed text[]
) returns table (n bigint, answer text)
language plpgsql security definer set search_path = pg_catalog, pg_temp
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off
set enable_sort = off set jit = off set lock_timeout = '200ms' as $$
begin
    return query select * from pgjobq.apply_outcomes(ids, tokens, actions, spent, erred, delays_ms,
                                                     texts, on_failed);
end $$;

comment on function pgjobq.settle is 'Internal: saves a worker''s outcomes. Safe to send again.';

create or replace function pgjobq.complete(job_id bigint, job_token bigint, result text)
returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off
set enable_sort = off set jit = off as $$
begin
    delete from pgjobq.jobs
    where id = job_id and token = job_token and batch_id is null
      and pgjobq.is_plain(followed, options, gates);
    if found then
        return;
    end if;
    perform from pgjobq.jobs where id = job_id and token = job_token for update;
    if not found then
        raise object_not_in_prerequisite_state using
            message = format('job %s is no longer reserved for this run', job_id);
    end if;
    perform pgjobq.apply_outcomes(array[job_id], array[job_token], '{done}', '{t}', '{f}', null,
                                  array[result], null);
end $$;

comment on function pgjobq.complete is
    'Internal: ends a job inside its handler''s transaction, or raises.';

create or replace function pgjobq.record_progress(
    ids bigint[], tokens bigint[], percents bigint[], notes text[]
) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off
set enable_sort = off set jit = off set lock_timeout = '200ms' as $$
begin
    update pgjobq.jobs j
    set progress = o.percent, progress_note = nullif(o.note, '')
    from unnest(ids, tokens, percents, notes) o(id, token, percent, note),
        lateral (select ctid as place from pgjobq.jobs
                 where id = o.id and token = o.token for update skip locked) locked
    where j.ctid = locked.place;
end $$;

comment on function pgjobq.record_progress is 'Internal: saves what running handlers reported.';
