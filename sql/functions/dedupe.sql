-- Unique and debounced dispatch. The index jobs_dedupe decides which job holds a key.

create or replace function pgjobq.dedupe_key_of(options jsonb) returns text
language sql immutable as $$
    select coalesce('debounce:' || (options ->> 'debounce_key'),
                    'unique:' || (options ->> 'unique_key'))
$$;

comment on function pgjobq.dedupe_key_of is 'Internal: the key that a job holds while it waits.';

create or replace function pgjobq.offer_unique(
    template pgjobq.jobs, ids bigint[], payloads jsonb[], keys text[]
) returns bigint[] language plpgsql as $$
declare
    added bigint;
begin
    -- Callers wait for each other's uncommitted keys, so all take them in one order.
    insert into pgjobq.jobs (id, payload, dedupe_key, options, queue, type, available_at, batch_id,
                             gates, waits_for, announce)
    select t.id, coalesce(t.payload, '{}'), 'unique:' || t.key,
           coalesce(template.options, '{}') || jsonb_build_object('unique_key', t.key),
           template.queue, template.type, template.available_at, template.batch_id, template.gates,
           template.waits_for, template.announce and cardinality(ids) = 1
    from (select * from unnest(ids, payloads, keys) as u (id, payload, key)
          order by u.key collate "C", u.id) t
    on conflict (dedupe_key, type) where dedupe_key is not null do nothing;
    get diagnostics added = row_count;
    -- One notice will do, but which rows get in is known only now.
    if template.announce and cardinality(ids) > 1 and added > 0 then
        update pgjobq.jobs set announce = true
        where ctid = (select place from pgjobq.places(ids) limit 1);
    end if;
    if added = cardinality(ids) then
        return ids;
    end if;
    return array(select (select j.id from pgjobq.jobs j
                         where j.dedupe_key = 'unique:' || key and j.type = template.type)
                 from unnest(keys) as key);
end
$$;

comment on function pgjobq.offer_unique is
    'Internal: inserts the jobs whose keys are free. Gives each key''s holder, or null if it left.';

create or replace function pgjobq.insert_unique(
    template pgjobq.jobs, ids bigint[], payloads jsonb[], keys text[]
) returns bigint[] language plpgsql as $$
declare
    holders bigint[];
    job record;
begin
    if cardinality(ids) > 1 then
        begin
            holders := pgjobq.offer_unique(template, ids, payloads, keys);
            if array_position(holders, null) is null then
                return holders;
            end if;
            -- A holder ended under us. Going back for its key while we hold later ones could
            -- deadlock, so undo everything and settle one key at a time.
            raise no_data_found;
        exception when no_data_found then
        end;
    end if;
    holders := array_fill(null::bigint, array[cardinality(ids)]);
    for job in
        select * from unnest(ids, payloads, keys) with ordinality as t (id, payload, key, n)
        order by t.key collate "C", t.n
    loop
        while holders[job.n] is null loop
            holders[job.n] := (pgjobq.offer_unique(template, array[job.id], array[job.payload],
                                                   array[job.key]))[1];
        end loop;
    end loop;
    return holders;
end
$$;

comment on function pgjobq.insert_unique is 'Internal: gives each key a holder, and returns those.';

create or replace function pgjobq.insert_debounced(
    template pgjobq.jobs, new_id bigint, new_payload jsonb
) returns bigint language plpgsql as $$
declare
    key text := pgjobq.dedupe_key_of(template.options);
    longest interval := (template.options ->> 'debounce_max')::float8 * interval '1 second';
    starts_at timestamptz := least(template.available_at, now() + longest);
    holder bigint;
begin
    -- The row lock keeps workers from starting the job before this dispatch has committed.
    insert into pgjobq.jobs as j (id, payload, dedupe_key, available_at, options, queue, type,
                                  batch_id, gates, waits_for, announce)
    values (new_id, new_payload, key, starts_at, template.options, template.queue, template.type,
            template.batch_id, template.gates, template.waits_for, template.announce)
    on conflict (dedupe_key, type) where dedupe_key is not null do update
    set payload = excluded.payload, announce = excluded.announce, checkpoint = null,
        available_at = least(excluded.available_at, j.created_at + longest)
    returning j.id into holder;
    if holder <> new_id then
        return holder;
    end if;
    -- A job that has run and waits to run again is the waiting one: it starts afresh instead.
    select j.id into holder from pgjobq.jobs j
    where j.dedupe_key = template.gates[1] and j.reserved_by is null for update skip locked;
    if not found then
        return new_id;
    end if;
    delete from pgjobq.jobs where id = new_id;
    update pgjobq.jobs
    set payload = new_payload, dedupe_key = key, available_at = starts_at, created_at = now(),
        started_at = null, attempts = 0, errors = null, losses = null, checkpoint = null,
        announce = template.announce
    where id = holder;
    return holder;
end
$$;

comment on function pgjobq.insert_debounced is
    'Internal: gives the payload to the job that waits under the key, or to a new one.';

create or replace function pgjobq.insert_deduped(
    template pgjobq.jobs, payloads jsonb[], unique_keys text[]
) returns table (id bigint, duplicate boolean) language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set jit = off
set plan_cache_mode = force_generic_plan as $$
declare
    n integer := cardinality(payloads);
    ids bigint[] := array(select nextval('pgjobq.jobs_id_seq') from generate_series(1, n));
    holders bigint[];
begin
    if n = 0 then
        return;
    elsif template.options ? 'debounce_key' then
        holders := array_fill(pgjobq.insert_debounced(
            template, ids[1], coalesce(payloads[array_upper(payloads, 1)], '{}')), array[n]);
    else
        holders := pgjobq.insert_unique(template, ids, payloads, coalesce(
            unique_keys, array_fill(template.options ->> 'unique_key', array[n])));
    end if;
    return query select t.holder, t.holder <> t.own from unnest(holders, ids) as t (holder, own);
end
$$;

comment on function pgjobq.insert_deduped is
    'Internal: inserts jobs that have a unique or debounce key. One row for each payload.';

create or replace function pgjobq.drop_superseded(keys text[]) returns void
language plpgsql as $$
declare
    superseded bigint[] := array(
        select old.id from unnest(keys) as key,
        lateral (select j.id from pgjobq.jobs j
                 where j.dedupe_key = key and j.reserved_by is null
                   and (select newer.id from pgjobq.jobs newer
                        where newer.dedupe_key = pgjobq.dedupe_key_of(j.options)
                          and newer.type = j.type) is not null
                 for update skip locked) old);
begin
    if cardinality(superseded) > 0 then
        perform pgjobq.end_jobs(superseded, 'skipped');
    end if;
end
$$;

comment on function pgjobq.drop_superseded is
    'Internal: ends debounced jobs that wait to run again while a newer payload waits too.';
