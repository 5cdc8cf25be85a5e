-- How jobs come into being.

create or replace function pgjobq.enqueue(
    type text, payloads jsonb[], options jsonb default null, unique_keys text[] default null,
    waits_for text default null
) returns table (id bigint, duplicate boolean, refusal text)
language plpgsql as $$
declare
    job pgjobq.jobs;
    added bigint;
    ids bigint[];
    duplicates boolean[];
begin
    job.type := pgjobq.check_name('type', type);
    job.queue := coalesce(options ->> 'queue', 'default');
    job.available_at := coalesce((options ->> 'run_at')::timestamptz,
                                 clock_timestamp() + (options -> 'delay')::float8 * interval '1 s',
                                 now());
    job.waits_for := waits_for;
    job.announce := waits_for is null and options -> 'no_notify' is null;
    if options is not null then
        job.batch_id := options -> 'batch_id';
        job.options := nullif(options - '{queue,delay,run_at,batch_id,no_notify}'::text[], '{}');
        job.gates := case when job.options is not null then pgjobq.gates_of(type, job.options) end;
        if options ? 'limiter' then
            refusal := pgjobq.limiter_refusal(options ->> 'limiter');
        end if;
        if refusal is null and job.batch_id is not null then
            refusal := pgjobq.join_batch(job.batch_id, job.queue);
        end if;
        if refusal is not null then
            return next;
            return;
        end if;
    end if;

    if unique_keys is not null or options ?| '{unique_key,debounce_key}' then
        select array_agg(d.id), array_agg(d.duplicate), count(*) filter (where not d.duplicate)
        into ids, duplicates, added
        from pgjobq.insert_deduped(job, payloads, unique_keys) d;
        return query select *, null::text from unnest(ids, duplicates);
    else
        return query
            insert into pgjobq.jobs as j
                (available_at, batch_id, announce, queue, type, payload, options, waits_for, gates)
            select job.available_at, job.batch_id, job.announce and p.n = 1, job.queue, job.type,
                   coalesce(p.payload, '{}'), job.options, job.waits_for, job.gates
            from unnest(payloads) with ordinality p(payload, n)
            returning j.id, false, null::text;
        get diagnostics added = row_count;
    end if;
    if job.batch_id is not null and added > 0 then
        perform pgjobq.count_additions(job.batch_id, added);
    end if;
end $$;

comment on function pgjobq.enqueue is
    'Internal: the one way in. Gives a row for each payload, or one row with only a refusal.';

create or replace function pgjobq.try_dispatch(
    type text, payloads jsonb[], options jsonb default null, unique_keys text[] default null
) returns table (id bigint, duplicate boolean, refusal text)
language plpgsql security definer set search_path = pg_catalog, pg_temp
set plan_cache_mode = force_generic_plan set enable_seqscan = off set jit = off as $$
begin
    return query
        select * from pgjobq.enqueue(type, payloads, pgjobq.checked_options(options), unique_keys);
end $$;

comment on function pgjobq.try_dispatch is
    'Internal: dispatch for libpgjobq, which has checked its input and wants refusals as values.';

create or replace function pgjobq.dispatch_plain(type text, payload jsonb, queue text)
returns bigint
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    job_id bigint;
begin
    insert into pgjobq.jobs (queue, type, payload)
    values (coalesce(queue, 'default'), type, coalesce(payload, '{}'))
    returning id into job_id;
    return job_id;
end $$;

comment on function pgjobq.dispatch_plain is
    'Internal: one checked job with no options. That is most dispatches, and a third cheaper.';

create or replace function pgjobq.enqueue_or_raise(
    type text, payloads jsonb[], options jsonb, unique_keys text[] default null
) returns bigint[]
language plpgsql as $$
declare
    ids bigint[];
    refusal text;
begin
    select array_agg(e.id), min(e.refusal) into ids, refusal
    from pgjobq.enqueue(type, payloads, options, unique_keys) e;
    if refusal is not null then
        raise object_not_in_prerequisite_state using message = refusal;
    end if;
    return ids;
end $$;

comment on function pgjobq.enqueue_or_raise is 'Internal: enqueue, with a refusal as an error.';

create or replace function pgjobq.dispatch(
    type text, payload jsonb default '{}',
    queue text default null, delay interval default null, run_at timestamptz default null,
    tries integer default null, backoff text default null, retry_for interval default null,
    retry_until timestamptz default null, max_exceptions integer default null,
    timeout interval default null, fail_on_timeout boolean default null,
    batch_id bigint default null, unique_key text default null,
    unique_until_started boolean default null, debounce_key text default null,
    debounce_max interval default null, overlap_key text default null,
    overlap_ordered boolean default null, limiter text default null, limiter_key text default null,
    keep_for interval default null, no_notify boolean default null
) returns bigint
language plpgsql security definer set search_path = pg_catalog, pg_temp
set plan_cache_mode = force_generic_plan set enable_seqscan = off set jit = off as $$
begin
    if num_nonnulls(delay, run_at, tries, backoff, retry_for, retry_until, max_exceptions, timeout,
                    fail_on_timeout, batch_id, unique_key, unique_until_started, debounce_key,
                    debounce_max, overlap_key, overlap_ordered, limiter, limiter_key, keep_for,
                    no_notify) = 0 then
        return pgjobq.dispatch_plain(pgjobq.check_name('type', type), pgjobq.check_payload(payload),
                                     pgjobq.check_name('queue', coalesce(queue, 'default')));
    end if;
    return (pgjobq.enqueue_or_raise(type, array[pgjobq.check_payload(payload)], pgjobq.options(
        queue, delay, run_at, tries, backoff, retry_for, retry_until, max_exceptions, timeout,
        fail_on_timeout, batch_id, unique_key, unique_until_started, debounce_key, debounce_max,
        overlap_key, overlap_ordered, limiter, limiter_key, keep_for, no_notify)))[1];
end $$;

comment on function pgjobq.dispatch is
    'Adds a job and returns its id, or the id of the job that already holds its key.';

create or replace function pgjobq.dispatch_many(
    type text, payloads jsonb[],
    queue text default null, delay interval default null, run_at timestamptz default null,
    tries integer default null, backoff text default null, retry_for interval default null,
    retry_until timestamptz default null, max_exceptions integer default null,
    timeout interval default null, fail_on_timeout boolean default null,
    batch_id bigint default null, unique_key text default null,
    unique_until_started boolean default null, debounce_key text default null,
    debounce_max interval default null, overlap_key text default null,
    overlap_ordered boolean default null, limiter text default null, limiter_key text default null,
    keep_for interval default null, no_notify boolean default null,
    unique_keys text[] default null
) returns setof bigint
language plpgsql security definer set search_path = pg_catalog, pg_temp
set plan_cache_mode = force_generic_plan set enable_seqscan = off set jit = off as $$
begin
    perform pgjobq.check_payload(p) from unnest(payloads) p where not pgjobq.is_small(p);
    if unique_keys is not null then
        if cardinality(unique_keys) <> cardinality(payloads) then
            perform pgjobq.refuse('unique_keys must have one key for each payload');
        elsif unique_key is not null or debounce_key is not null then
            perform pgjobq.refuse('unique_keys cannot go with unique_key or debounce_key');
        end if;
        perform pgjobq.check_name('unique_key', k) from unnest(unique_keys) k
        where octet_length(k) not between 1 and 128;
    end if;
    return query select unnest(pgjobq.enqueue_or_raise(type, payloads, pgjobq.options(
        queue, delay, run_at, tries, backoff, retry_for, retry_until, max_exceptions, timeout,
        fail_on_timeout, batch_id, unique_key, unique_until_started, debounce_key, debounce_max,
        overlap_key, overlap_ordered, limiter, limiter_key, keep_for, no_notify), unique_keys));
end $$;

comment on function pgjobq.dispatch_many is
    'Adds a job for each payload, and returns their ids in the same order.';
