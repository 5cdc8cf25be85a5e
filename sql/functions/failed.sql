-- Listing, retrying and deleting failed jobs.

create or replace function pgjobq.list_failed(
    queue text default null, type text default null, older_than interval default null,
    newer_than interval default null, before_id bigint default null, max_rows bigint default null
) returns setof pgjobq.failed_jobs
language plpgsql stable security definer set search_path = pg_catalog, pg_temp
set enable_sort = off set plan_cache_mode = force_custom_plan set jit = off as $$
begin
    return query
    select * from pgjobq.failed_jobs f
    where pgjobq.passes_filter(f.queue, f.type, f.failed_at, $1, $2, $3, $4)
      and (before_id is null or f.id < before_id)
    order by f.id desc limit max_rows;
end
$$;

comment on function pgjobq.list_failed is
    'Failed jobs, highest id first. For the next page, pass the last id as before_id.';

create or replace function pgjobq.count_failed(
    queue text default null, type text default null, older_than interval default null,
    newer_than interval default null
) returns bigint
language sql stable security definer set search_path = pg_catalog, pg_temp set jit = off as $$
    select count(*) from pgjobq.failed_jobs f
    where pgjobq.passes_filter(f.queue, f.type, f.failed_at, $1, $2, $3, $4)
$$;

comment on function pgjobq.count_failed is 'How many jobs flush would delete with this filter.';

create or replace function pgjobq.lock_failed(ids bigint[]) returns void
language plpgsql as $$
declare
    wanted bigint;
begin
    perform from pgjobq.failed_jobs where id = any (ids) order by id for update;
    select t.id into wanted from unnest(ids) as t (id)
    where (select f.id from pgjobq.failed_jobs f where f.id = t.id) is null limit 1;
    if found then
        raise exception 'there is no failed job %', wanted using errcode = 'P0002';
    end if;
end
$$;

comment on function pgjobq.lock_failed is 'Internal: locks failed jobs, which must all exist.';

create or replace function pgjobq.with_fresh_deadline(options jsonb, created_at timestamptz)
returns jsonb language sql stable as $$
    select case
        when ((options ->> 'retry_until')::timestamptz <= now()) is not true then options
        when (options ->> 'retry_until')::timestamptz <= created_at then options - 'retry_until'
        else jsonb_build_object('retry_for', extract(epoch from
                 (options ->> 'retry_until')::timestamptz - created_at)) || options - 'retry_until'
    end
$$;

comment on function pgjobq.with_fresh_deadline is
    'Internal: turns a retry_until that has passed into a retry_for of the span that it allowed.';

create or replace function pgjobq.revive(ids bigint[]) returns bigint
language plpgsql as $$
declare
    revived bigint[];
    composed bigint[];
    were_cancelled bigint[];
begin
    with back as (
        insert into pgjobq.jobs (id, created_at, batch_id, followed, announce, queue, type, payload,
                                 options, gates, dedupe_key, last_error, error_history, checkpoint)
        select id, created_at, batch_id, followed, null, queue, type, payload,
               nullif(pgjobq.with_fresh_deadline(options, created_at), '{}'),
               case when options is not null then pgjobq.gates_of(type, options) end,
               case when options is not null then pgjobq.dedupe_key_of(options) end,
               error, error_history, checkpoint
        from pgjobq.failed_jobs where id = any (ids) order by id
        on conflict do nothing
        returning id
    )
    select array_agg(id) into revived from back;
    with gone as (
        delete from pgjobq.failed_jobs where id = any (revived)
        returning id, batch_id, followed, cancelled, options
    )
    select array_agg(id), array_agg(id) filter (where cancelled) into composed, were_cancelled
    from gone where batch_id is not null or followed or options ? 'chain';
    update pgjobq.jobs set announce = true where id = revived[1];
    if composed is not null then
        perform pgjobq.after_jobs_retry(composed, were_cancelled);
    end if;
    return coalesce(cardinality(revived), 0);
end
$$;

comment on function pgjobq.revive is
    'Internal: moves locked failed jobs back to their queues, but for those whose key is held.';

create or replace function pgjobq.revive_all(ids refcursor) returns bigint
language sql set enable_seqscan = off set enable_bitmapscan = off as $$
    select coalesce(sum(pgjobq.revive(chunk)), 0) from pgjobq.in_chunks(ids) as chunk
$$;

comment on function pgjobq.revive_all is 'Internal: revive, for any number of jobs.';

create or replace function pgjobq.retry(ids bigint[]) returns bigint
language plpgsql security definer set search_path = pg_catalog, pg_temp
set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
declare
    chosen refcursor;
    retried bigint;
    held record;
begin
    perform pgjobq.lock_failed(ids);
    open chosen for select distinct unnest(ids) order by 1;
    retried := pgjobq.revive_all(chosen);
    select id, coalesce(options ->> 'unique_key', options ->> 'debounce_key') as key into held
    from pgjobq.failed_jobs where id = any (ids) limit 1;
    if found then
        raise exception 'job % cannot be retried while another job holds its key "%"',
            held.id, held.key using errcode = '55000';
    end if;
    return retried;
end
$$;

comment on function pgjobq.retry is
    'Runs failed jobs again, with their ids and with fresh tries. Returns how many.';

create or replace function pgjobq.retry_all(
    queue text default null, type text default null, older_than interval default null,
    newer_than interval default null
) returns bigint
language plpgsql security definer set search_path = pg_catalog, pg_temp set jit = off as $$
declare
    chosen refcursor;
begin
    open chosen for
        select f.id from pgjobq.failed_jobs f
        where pgjobq.passes_filter(f.queue, f.type, f.failed_at, $1, $2, $3, $4) and not f.cancelled
        order by f.id for update;
    return pgjobq.revive_all(chosen);
end
$$;

comment on function pgjobq.retry_all is
    'Retries failed jobs, but for cancelled ones and those whose key is held. Returns how many.';

create or replace function pgjobq.forget(ids bigint[]) returns bigint
language sql security definer set search_path = pg_catalog, pg_temp
set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
    select pgjobq.lock_failed(ids);
    with gone as (delete from pgjobq.failed_jobs where id = any (ids) returning 1)
    select count(*) from gone;
$$;

comment on function pgjobq.forget is 'Deletes failed jobs by id. Returns how many.';

create or replace function pgjobq.flush(
    queue text default null, type text default null, older_than interval default null,
    newer_than interval default null
) returns bigint
language plpgsql security definer set search_path = pg_catalog, pg_temp set jit = off as $$
declare
    deleted bigint;
begin
    delete from pgjobq.failed_jobs f
    where pgjobq.passes_filter(f.queue, f.type, f.failed_at, $1, $2, $3, $4);
    get diagnostics deleted = row_count;
    return deleted;
end
$$;

comment on function pgjobq.flush is 'Deletes the failed jobs that match. Returns how many.';

create or replace function pgjobq.prune(older_than interval default '24 hours') returns bigint
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    if (older_than >= interval '0') is not true then
        raise exception 'older_than must be an age such as 7 days, not %',
            coalesce(older_than::text, 'null') using errcode = '22023';
    end if;
    return pgjobq.flush(older_than => older_than);
end
$$;

comment on function pgjobq.prune is 'Deletes jobs that failed so long ago. Returns how many.';
