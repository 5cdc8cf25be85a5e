-- What users do with batches.

create or replace function pgjobq.batch_open(
    name text default null, allow_failures boolean default false, on_success text default null,
    on_failure text default null, on_finish text default null, on_progress text default null,
    queue text default null, payload jsonb default null)
returns bigint language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    opened bigint;
begin
    perform pgjobq.check_name(n.what, n.value)
    from (values ('batch name', name), ('on_success', on_success), ('on_failure', on_failure),
                 ('on_finish', on_finish), ('on_progress', on_progress), ('queue', queue))
         n (what, value)
    where n.value is not null;

    insert into pgjobq.batches as b (name, allow_failures, on_success, on_failure, on_finish,
                                     on_progress, queue, payload)
    values (name, coalesce(allow_failures, false), on_success, on_failure, on_finish, on_progress,
            queue, pgjobq.checked_callback_payload(payload))
    returning b.id into opened;
    insert into pgjobq.unfinished_batches values (opened);
    return opened;
end
$$;
comment on function pgjobq.batch_open is
    'Opens a batch and returns its id. Dispatch its members with that batch_id, then seal it.';

create or replace function pgjobq.existing_batch(id bigint)
returns pgjobq.batches language plpgsql stable as $$
declare
    batch pgjobq.batches;
begin
    select * into batch from pgjobq.batches b where b.id = existing_batch.id;
    if not found then
        raise exception 'there is no batch %', id using errcode = 'P0002';
    end if;
    return batch;
end
$$;
comment on function pgjobq.existing_batch is 'Internal: returns the batch''s row, or raises.';

create or replace function pgjobq.batch_tree(root bigint)
returns setof bigint language sql stable as $$
    with recursive tree (id) as (
        select root
        union all
        select b.id from tree,
            lateral (select b.id from pgjobq.batches b where b.parent_id = tree.id offset 0) b)
    select id from tree
$$;
comment on function pgjobq.batch_tree is 'Internal: a batch, and all that are nested in it.';

create or replace function pgjobq.batch_seal(id bigint)
returns void language plpgsql security definer
set search_path = pg_catalog, pg_temp set enable_seqscan = off set jit = off as $$
declare
    batch pgjobq.batches := pgjobq.existing_batch(id);
begin
    perform pgjobq.change_batch(id, seals => true);
    -- Nobody else can see a batch that this transaction opened, so its row need not wait.
    if batch.created_at = now() then
        perform pgjobq.fold_batch(id);
    end if;
end
$$;
comment on function pgjobq.batch_seal is
    'Lets the batch finish, and its callbacks fire. Jobs may still be added until it finishes.';

create or replace function pgjobq.batch_cancel(id bigint)
returns void language plpgsql security definer
set search_path = pg_catalog, pg_temp set enable_seqscan = off set enable_bitmapscan = off
set jit = off as $$
declare
    batch pgjobq.batches := pgjobq.existing_batch(id);
begin
    if batch.shelved_behind is not null then
        perform pgjobq.cancel_shelved_batch(batch);
    elsif batch.finished_at is null then
        perform pgjobq.skip_members(id, at_most => null);
    end if;
    perform pgjobq.change_batch(id, seals => true, cancels => true);
end
$$;
comment on function pgjobq.batch_cancel is
    'Seals and cancels the batch: waiting members are skipped, and running ones run to their end.';

create or replace function pgjobq.batch_retry(id bigint)
returns bigint language plpgsql security definer
set search_path = pg_catalog, pg_temp set enable_seqscan = off set jit = off as $$
declare
    members refcursor;
begin
    open members for
        select f.id from pgjobq.batch_tree((pgjobq.existing_batch($1)).id) tree (id), lateral (
            select f.id from pgjobq.failed_jobs f
            where f.batch_id = tree.id and not f.cancelled for update skip locked) f
        order by f.id;
    return pgjobq.revive_all(members);
end
$$;
comment on function pgjobq.batch_retry is
    'Retries the failed members of the batch and of those nested in it, and returns how many.';

create or replace function pgjobq.batch_prune(older_than interval default '24 hours')
returns bigint language plpgsql security definer
set search_path = pg_catalog, pg_temp set jit = off as $$
declare
    ids bigint[];
begin
    if older_than is null or older_than < interval '0' then
        perform pgjobq.refuse('older_than must be an age, such as 7 days');
    end if;

    -- A batch stays while its parent is unfinished, or while a retry may still start it.
    ids := array(
        select b.id from pgjobq.batches b
        where b.finished_at <= clock_timestamp() - older_than
          and not exists (select from pgjobq.unfinished_batches u where u.id = b.parent_id)
          and not exists (select from pgjobq.shelved_jobs s where s.behind = b.shelved_behind)
          and not exists (select from pgjobq.batch_changes c where c.batch_id = b.id)
        for update skip locked);
    delete from pgjobq.batches b where b.id = any (ids);
    delete from pgjobq.shelved_jobs s where s.behind = any (array(select 'batch ' || unnest(ids)));
    return cardinality(ids);
end
$$;
comment on function pgjobq.batch_prune is
    'Deletes the batches that finished more than older_than ago, and returns how many.';

create or replace function pgjobq.dispatch_batch(
    name text, type text, payloads jsonb[], allow_failures boolean default false,
    on_success text default null, on_failure text default null, on_finish text default null,
    on_progress text default null, queue text default null, payload jsonb default null,
    options jsonb default null)
returns bigint language plpgsql security definer
set search_path = pg_catalog, pg_temp set enable_seqscan = off set jit = off as $$
declare
    checked jsonb := coalesce(pgjobq.checked_options(options), '{}');
    opened bigint := pgjobq.batch_open(name, allow_failures, on_success, on_failure, on_finish,
                                       on_progress, queue, payload);
begin
    if checked ? 'batch_id' then
        perform pgjobq.refuse('the members of a new batch cannot have a batch_id');
    end if;
    perform pgjobq.check_payload(p) from unnest(payloads) p where not pgjobq.is_small(p);
    perform pgjobq.enqueue_or_raise(type, payloads, jsonb_build_object('queue', queue) || checked
                                                    || jsonb_build_object('batch_id', opened));
    perform pgjobq.batch_seal(opened);
    return opened;
end
$$;
comment on function pgjobq.dispatch_batch is
    'Opens a batch, adds a job for each payload, seals it and returns its id. The members have '
    '`options`, such as {"tries": 3}, and go to `queue` unless those name another.';
