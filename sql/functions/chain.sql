-- Adds the jobs and batches of a checked chain, each parked behind the link before it.
--
-- `scope` is what a link inherits from those around it: batch_id, that batch's waits_for, queue,
-- and the callbacks that a job's failure fires. A job's options have under "chain" those callbacks,
-- the delay that begins at its release, and the link that it comes after unless its batch says so.

create or replace function pgjobq.link_batch_id(link jsonb, own jsonb, scope jsonb)
returns bigint language plpgsql as $$
begin
    if own -> 'batch_id' <> scope -> 'batch_id' then
        perform pgjobq.refuse_link(link ->> 'place',
                                   'a link that is inside a batch cannot have another batch_id');
    end if;
    return coalesce(own -> 'batch_id', scope -> 'batch_id');
end
$$;
comment on function pgjobq.link_batch_id is 'Internal: the batch that a link is a member of.';

create or replace function pgjobq.add_job_link(link jsonb, scope jsonb, waits_for text,
                                               out added pgjobq.added_link)
language plpgsql as $$
declare
    own jsonb := link -> 'options';
    notes jsonb := jsonb_strip_nulls(jsonb_build_object(
        'callbacks', scope -> 'callbacks',
        'after', nullif(waits_for, scope ->> 'waits_for'),
        'delay', case when waits_for is not null then own -> 'delay' end));
    inherited jsonb := jsonb_strip_nulls(jsonb_build_object(
        'queue', scope -> 'queue', 'batch_id', pgjobq.link_batch_id(link, own, scope),
        'chain', nullif(notes, '{}')));
    job record;
begin
    select * into job from pgjobq.enqueue(link ->> 'type', array[link -> 'payload'],
                                          inherited || own, null, waits_for);
    if job.refusal is not null then
        perform pgjobq.refuse_link(link ->> 'place', job.refusal, '55000');
    end if;
    added := ('job ' || job.id, job.id, job.id);
end
$$;
comment on function pgjobq.add_job_link is 'Internal: adds a link that is a job.';

create or replace function pgjobq.add_batch_link(link jsonb, scope jsonb, waits_for text,
                                                 out added pgjobq.added_link)
language plpgsql as $$
declare
    parent bigint := pgjobq.link_batch_id(link, link, scope);
    refusal text := case when parent is not null then pgjobq.join_batch(parent, null) end;
    allow_failures boolean := (link ->> 'allow_failures')::boolean;
    opened bigint;
    member jsonb;
    part pgjobq.added_link;
begin
    if refusal is not null then
        perform pgjobq.refuse_link(link ->> 'place', refusal, '55000');
    end if;
    opened := pgjobq.batch_open(link ->> 'name', allow_failures, link ->> 'on_success',
                                link ->> 'on_failure', link ->> 'on_finish', link ->> 'on_progress',
                                link ->> 'queue', link -> 'payload');
    update pgjobq.batches b set parent_id = parent, waits_for = add_batch_link.waits_for
    where b.id = opened;
    perform pgjobq.count_additions(parent, 1) where parent is not null;

    -- Failures that the batch allows do not fail the chains around it.
    scope := case when allow_failures then scope - 'callbacks' else scope end
        || jsonb_build_object('batch_id', opened, 'waits_for', waits_for);
    for member in select jsonb_array_elements(link -> 'batch') loop
        part := pgjobq.add_link(member, scope, waits_for);
        added.first_job_id := least(added.first_job_id, part.first_job_id);
        added.last_job_id := greatest(added.last_job_id, part.last_job_id);
    end loop;
    perform pgjobq.change_batch(opened, seals => true);
    added.ends_with := 'batch ' || opened;
end
$$;
comment on function pgjobq.add_batch_link is 'Internal: adds a link that is a batch, sealed.';

create or replace function pgjobq.add_chain_link(link jsonb, scope jsonb, waits_for text,
                                                 out added pgjobq.added_link)
language plpgsql as $$
declare
    callback bigint;
    member jsonb;
    part pgjobq.added_link;
begin
    if link ->> 'on_failure' is not null then
        insert into pgjobq.chain_callbacks as c (type, payload)
        values (link ->> 'on_failure', link -> 'payload') returning c.id into callback;
    end if;
    scope := scope || jsonb_strip_nulls(jsonb_build_object(
        'queue', link -> 'queue', 'batch_id', pgjobq.link_batch_id(link, link, scope),
        'callbacks', case when callback is not null
                          then ((scope ->> 'callbacks')::bigint[] || callback)::text end));

    for member in select jsonb_array_elements(link -> 'chain') loop
        if added.ends_with like 'job %' then
            update pgjobq.jobs j set followed = true where j.id = added.last_job_id;
        end if;
        part := pgjobq.add_link(member, scope, coalesce(added.ends_with, waits_for));
        added := (part.ends_with, least(added.first_job_id, part.first_job_id),
                  greatest(added.last_job_id, part.last_job_id));
    end loop;

    update pgjobq.chain_callbacks c
    set (ends_with, first_job_id, last_job_id)
      = (added.ends_with, added.first_job_id, added.last_job_id)
    where c.id = callback;
end
$$;
comment on function pgjobq.add_chain_link is 'Internal: adds a link that is a chain.';

create or replace function pgjobq.add_link(link jsonb, scope jsonb, waits_for text)
returns pgjobq.added_link language plpgsql as $$
begin
    return case when link ? 'chain' then pgjobq.add_chain_link(link, scope, waits_for)
                when link ? 'batch' then pgjobq.add_batch_link(link, scope, waits_for)
                else pgjobq.add_job_link(link, scope, waits_for) end;
end
$$;
comment on function pgjobq.add_link is 'Internal: adds a link of any kind, and all that is in it.';

create or replace function pgjobq.chain(links jsonb)
returns bigint language plpgsql security definer
set search_path = pg_catalog, pg_temp set enable_seqscan = off set enable_bitmapscan = off
set jit = off set plan_cache_mode = force_generic_plan as $$
begin
    return (pgjobq.add_link(pgjobq.checked_link(links, '$', 0), '{}', null)).first_job_id;
end
$$;
comment on function pgjobq.chain is
    'Dispatches jobs and batches that run one after another, and returns the id of the first job. '
    'pgjobq-batches(7) describes the JSON form.';
