-- NOTIFY holds a cluster-wide lock through commit, so only one committer at a time gets to notify.
-- The others stay silent: workers poll again soon after any notice.
create or replace function pgjobq.announce() returns trigger
language plpgsql security definer set search_path = pg_catalog, pg_temp
set enable_seqscan = off as $$
begin
    -- A worker mostly reserves the jobs that it unparks, in the same transaction.
    if old.waits_for is not null then
        if (select reserved_by from pgjobq.jobs where id = new.id) is not null then
            return null;
        end if;
    end if;
    if pg_catalog.pg_try_advisory_xact_lock(31638904224510241) then -- "pgjobq!" as a number
        perform pg_catalog.pg_notify('pgjobq', new.queue);
    end if;
    return null;
end $$;

comment on function pgjobq.announce is 'Internal: wakes idle workers as a transaction commits.';

-- A constraint trigger cannot be replaced, and dropping it would lock the table.
do $$
begin
    if not exists (select from pg_catalog.pg_trigger
                   where tgrelid = 'pgjobq.jobs'::regclass and tgname = 'announce') then
        create constraint trigger announce after insert or update of announce on pgjobq.jobs
            deferrable initially deferred
            for each row when (new.announce) execute function pgjobq.announce();
    end if;
end $$;
