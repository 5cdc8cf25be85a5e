-- Where a worker starts to look in a queue. `types` is an object with a key for each of its own.

create or replace function pgjobq.ready_jobs(
    queue_name text, types jsonb, held bigint[], from_at timestamptz, from_id bigint,
    until timestamptz
) returns table (id bigint, available_at timestamptz, was_locked boolean)
language sql stable as $$
    select id, available_at, xmax <> '0'
    from pgjobq.jobs
    where queue = queue_name and reserved_by is null and waits_for is null
      and (available_at, id) >= (from_at, from_id) and available_at <= until
      and types ? type and id <> all (held)
    order by available_at, id
$$;

comment on function pgjobq.ready_jobs is 'Internal: a stretch of a queue, read without locks.';

-- A queue's head fills with dead index entries and with other workers' types. While passing them
-- is dear, a worker goes on from the oldest ready job that it saw, and scans from the head, which
-- finds late commits, for only a twentieth of its time.
create or replace function pgjobq.find_head(
    queue_name text, types jsonb, held bigint[], moment timestamptz, horizon timestamptz,
    inout bookmark jsonb, out first_at timestamptz, out first_id bigint, out was_locked boolean,
    out look_again_at timestamptz
)
language plpgsql as $$
declare
    began timestamptz := clock_timestamp();
    until timestamptz := bookmark ->> 'until';
    from_head boolean := until is null or until <= moment;
    from_at timestamptz := case when from_head then '-infinity' else bookmark ->> 'at' end;
    from_id bigint := case when from_head then 0 else (bookmark -> 'id')::bigint end;
    cost interval;
begin
    select r.available_at, r.id, r.was_locked into first_at, first_id, was_locked
    from pgjobq.ready_jobs(queue_name, types, held, from_at, from_id, horizon) r
    limit 1;
    if first_at > moment then
        look_again_at := first_at;
        first_id := null;
    end if;

    if from_head then
        cost := clock_timestamp() - began;
        until := case when cost > '1 ms' then began + least(cost * 20, '1 min') end;
    end if;
    if first_id is not null then
        from_at := first_at;
        from_id := first_id;
    elsif from_at < moment - interval '1 s' then
        from_at := moment - interval '1 s';
        from_id := 0;
    end if;
    bookmark := case when until is not null
                then jsonb_build_object('at', from_at, 'id', from_id, 'until', until) end;
    look_again_at := least(look_again_at, until);
end $$;

comment on function pgjobq.find_head is
    'Internal: the oldest ready job that a worker could run, and where and when to look next.';

-- SKIP LOCKED asks the lock manager about each row of other workers' rounds. Comparing xmax first
-- is cheaper, and what it misses is still skipped. A snapshot lists no ids above its xmax,
-- so the next few are added: those transactions will take rows before a cursor gets to them.
create or replace function pgjobq.other_transactions() returns xid[]
language plpgsql as $$
declare
    own bigint := pg_current_xact_id()::text;
    unlisted bigint := pg_snapshot_xmax(pg_current_snapshot())::text;
begin
    return array((select xid(x) from pg_snapshot_xip(pg_current_snapshot()) x limit 16)
                 union all
                 select xid(n::text::xid8) from generate_series(unlisted, unlisted + 24) n
                 where n <> own);
end $$;

comment on function pgjobq.other_transactions is 'Internal: some that are open, or soon will be.';
