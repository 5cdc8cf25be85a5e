-- What a worker is told of a job.

create or replace function pgjobq.epoch_ms(moment timestamptz) returns bigint
language sql stable as $$
    select (date_part('epoch', moment) * 1000)::bigint
$$;

comment on function pgjobq.epoch_ms is 'Internal: a time as workers count it.';

create or replace function pgjobq.is_plain(followed boolean, options jsonb, gates text[])
returns boolean
language sql immutable as $$
    select followed is null and gates is null
       and (options is null or not options ?| '{keep_for,chain}')
$$;

comment on function pgjobq.is_plain is
    'Internal: whether a job''s success needs only a delete, and a count if it is in a batch.';

create or replace function pgjobq.unpacked_within(payload jsonb, bytes integer) returns jsonb
language plpgsql immutable as $$
begin
    payload := payload #> '{}';
    return case when pg_column_size(payload) <= bytes then payload end;
end $$;

comment on function pgjobq.unpacked_within is
    'Internal: payload_within for a compressed value, whose stored size says little.';

create or replace function pgjobq.payload_within(payload jsonb, bytes integer) returns jsonb
language sql stable as $$
    select case when pg_column_size(payload) > bytes then null
                when pg_column_compression(payload) is null then payload
                else pgjobq.unpacked_within(payload, bytes) end
$$;

comment on function pgjobq.payload_within is 'Internal: a payload, or null if it is large.';

create or replace function pgjobq.payload_of(job_id bigint, bytes integer) returns text
language plpgsql security definer set search_path = pg_catalog, pg_temp
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off
set enable_sort = off set jit = off as $$
begin
    return (select case when octet_length(p.text) <= bytes then p.text else '' end
            from (select payload::text as text from pgjobq.jobs where id = job_id offset 0) p);
end $$;

comment on function pgjobq.payload_of is
    'Internal: a large payload; empty if it is too large, and null if the job is gone.';

create or replace function pgjobq.run_details(
    followed boolean, options jsonb, gates text[], spent integer, errors integer, losses smallint,
    started_at timestamptz, checkpoint jsonb
) returns text[]
language sql stable as $$
    select case when num_nonnulls(followed, options, gates, nullif(spent, 0), losses, started_at,
                                  checkpoint) > 0 then array[
        (not pgjobq.is_plain(followed, options, gates))::text,
        (gates is not null or losses is not null or options ? 'unique_until_started')::text,
        options ->> 'tries', options ->> 'backoff', options ->> 'retry_for',
        pgjobq.epoch_ms((options ->> 'retry_until')::timestamptz)::text,
        options ->> 'max_exceptions', options ->> 'timeout', options ->> 'fail_on_timeout',
        spent::text, errors::text, losses::text, pgjobq.epoch_ms(started_at)::text,
        checkpoint::text] end
$$;

comment on function pgjobq.run_details is
    'Internal: what a worker needs to know of a job beyond the usual; mostly null.';
