-- Checks the JSON form of a chain, and rewrites it without its shorthands. Each link becomes one of
--     {place, type, payload, options}
--     {place, chain: [links], on_failure, payload, queue, batch_id}
--     {place, batch: [links], name, allow_failures, on_success ..., payload, queue, batch_id}
-- Nothing here writes, so catching an error to add its place costs no subtransaction id.

create or replace function pgjobq.refuse_link(place text, cause text, code text default '22023')
returns void language plpgsql as $$
begin
    raise exception 'chain refused at %: %', place, cause using errcode = code;
end
$$;
comment on function pgjobq.refuse_link is 'Internal: raises, naming a place in a chain.';

create or replace function pgjobq.link_name(link jsonb, key text)
returns text language plpgsql as $$
begin
    if jsonb_typeof(link -> key) not in ('string', 'null') then
        perform pgjobq.refuse(format('"%s" must be a string, not a JSON %s', key,
                                     jsonb_typeof(link -> key)));
    end if;
    return case when link ->> key is not null then pgjobq.check_name(key, link ->> key) end;
end
$$;
comment on function pgjobq.link_name is 'Internal: the checked name under a key, or null.';

create or replace function pgjobq.checked_job_link(link jsonb)
returns jsonb language plpgsql as $$
declare
    grouped jsonb := coalesce(nullif(link -> 'options', 'null'), '{}');
    options jsonb;
begin
    if pgjobq.link_name(link, 'type') is null then
        perform pgjobq.refuse('a link needs one of "type", "chain" and "batch", as in '
                              '{"chain": [{"type": "a"}, {"batch": ["b", "c"]}]}');
    elsif jsonb_typeof(grouped) <> 'object' then
        perform pgjobq.refuse('"options" must be an object');
    end if;

    options := pgjobq.checked_options(grouped || (link - '{type,payload,options}'::text[]));
    if options ?| '{unique_key,debounce_key}' then
        perform pgjobq.refuse('a link cannot have a unique_key or a debounce_key, because the job '
                              'that holds the key would be no part of this chain');
    end if;
    return jsonb_build_object('type', link -> 'type', 'options', coalesce(options, '{}'),
                              'payload', pgjobq.check_payload(coalesce(link -> 'payload', '{}')));
end
$$;
comment on function pgjobq.checked_job_link is 'Internal: checks a link that is a job.';

create or replace function pgjobq.checked_group_link(link jsonb, kind text)
returns jsonb language plpgsql as $$
declare
    names text[] := case kind when 'chain' then '{on_failure,queue}'::text[]
                    else '{name,on_success,on_failure,on_finish,on_progress,queue}' end;
    keys text[] := kind || names || '{payload,batch_id}'
        || case kind when 'batch' then array['allow_failures'] end;
    unknown text := (select min(key) from jsonb_object_keys(link - keys) key);
begin
    if unknown is not null then
        perform pgjobq.refuse(format('a %s has no key "%s"; its keys are %s', kind,
                                     left(unknown, 100), array_to_string(keys, ', ')));
    elsif jsonb_typeof(link -> kind) <> 'array' then
        perform pgjobq.refuse(format('"%s" must be an array of links', kind));
    elsif link -> 'chain' = '[]' then
        perform pgjobq.refuse('a chain needs at least one link');
    elsif jsonb_typeof(link -> 'allow_failures') not in ('boolean', 'null') then
        perform pgjobq.refuse('"allow_failures" must be true or false');
    end if;

    perform pgjobq.link_name(link, key) from unnest(names) key;
    perform pgjobq.checked_callback_payload(link -> 'payload');
    return link - 'batch_id' || coalesce(pgjobq.checked_options(
        jsonb_build_object('batch_id', link -> 'batch_id')), '{}');
end
$$;
comment on function pgjobq.checked_group_link is
    'Internal: checks a link that is a chain or a batch, but not the links in it.';

create or replace function pgjobq.checked_link(spec jsonb, place text, depth integer)
returns jsonb language plpgsql as $$
declare
    max_depth constant integer := 32;
    form text := coalesce(jsonb_typeof(spec), 'null');
    link jsonb;
    kind text;
begin
    if form not in ('object', 'array', 'string') then
        perform pgjobq.refuse_link(place, 'a link is an object, an array or a job type, not a JSON '
                                          || form);
    elsif depth > max_depth then
        perform pgjobq.refuse_link(place, format('links nest at most %s deep', max_depth));
    end if;
    link := case form when 'array' then jsonb_build_object('chain', spec)
                      when 'string' then jsonb_build_object('type', spec) else spec end;
    kind := case when link ? 'chain' then 'chain' when link ? 'batch' then 'batch' end;

    begin
        link := jsonb_build_object('place', place)
            || case when kind is null then pgjobq.checked_job_link(link)
                    else pgjobq.checked_group_link(link, kind) end;
    exception when data_exception then
        perform pgjobq.refuse_link(place, sqlerrm);
    end;
    if kind is null then
        return link;
    end if;

    place := place || case form when 'array' then '' else '.' || kind end;
    return link || jsonb_build_object(kind, to_jsonb(array(
        select pgjobq.checked_link(l.value, format('%s[%s]', place, l.number - 1), depth + 1)
        from jsonb_array_elements(link -> kind) with ordinality l (value, number))));
end
$$;
comment on function pgjobq.checked_link is
    'Internal: checks a link and all that is in it. `place` is its path, as in $[1].batch[0].';
