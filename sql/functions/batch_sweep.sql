-- Repairs after a plain DELETE, which no function hears of. Each part works until a deadline, and
-- returns where the next sweep is to go on.

create or replace function pgjobq.recount_batch(batch_id bigint, plenty integer)
returns void language plpgsql as $$
declare
    expected bigint;
    jobs bigint;
    batches bigint;
begin
    -- One statement, so one snapshot, in which only a DELETE or an INSERT can make these differ.
    select b.pending_jobs
               + (select coalesce(sum(c.added - c.succeeded - c.failed - c.skipped), 0)
                  from pgjobq.batch_changes c where c.batch_id = b.id),
           (select count(*)
            from (select from pgjobq.jobs j where j.batch_id = b.id limit plenty) m),
           (select count(*) from pgjobq.batches n where n.parent_id = b.id and n.outcome is null)
    into expected, jobs, batches from pgjobq.batches b where b.id = recount_batch.batch_id;

    if jobs < plenty and jobs + batches <> expected then
        perform pgjobq.change_batch(batch_id, skipped => greatest(expected - jobs - batches, 0),
                                    added => greatest(jobs + batches - expected, 0));
    end if;
end
$$;
comment on function pgjobq.recount_batch is
    'Internal: counts deleted members as skipped, unless `plenty` are left to wait for anyway.';

create or replace function pgjobq.skip_orphans(link text)
returns void language plpgsql as $$
declare
    link_id bigint := split_part(link, ' ', 2);
    is_job boolean := link like 'job %';
    lost boolean;
begin
    -- A link ends in the same transaction as the wait for it, so one snapshot settles the matter.
    select case when is_job then not exists (select from pgjobq.jobs j where j.id = link_id)
                else not exists (select from pgjobq.unfinished_batches u where u.id = link_id) end
           and (exists (select from pgjobq.jobs j where j.waits_for = link)
                or exists (select from pgjobq.batches b
                           where b.waits_for = link and b.shelved_behind is null))
    into lost;
    if lost then
        perform pgjobq.shelve_followers(array[link], keep => false);
    end if;
end
$$;
comment on function pgjobq.skip_orphans is
    'Internal: skips for good what waits for a link, if that link is gone.';

create or replace function pgjobq.sweep_members(after bigint, plenty integer, deadline timestamptz)
returns bigint language plpgsql as $$
begin
    while clock_timestamp() < deadline loop
        after := (select min(u.id) from pgjobq.unfinished_batches u where u.id > after);
        if after is null then
            return 0;
        end if;
        perform pgjobq.skip_orphans(b.waits_for) from pgjobq.batches b
        where b.id = after and b.waits_for <> '';
        perform pgjobq.recount_batch(after, plenty);
    end loop;
    return after;
end
$$;
comment on function pgjobq.sweep_members is 'Internal: checks unfinished batches in turn.';

create or replace function pgjobq.sweep_links(after text, deadline timestamptz)
returns text language plpgsql as $$
declare
    links text[];
begin
    while clock_timestamp() < deadline loop
        links := array(select j.waits_for from pgjobq.jobs j where j.waits_for > after
                       order by j.waits_for limit 1000);
        if links = '{}' then
            return '';
        end if;
        after := links[cardinality(links)];
        -- Limits park jobs too, under names of their own.
        perform pgjobq.skip_orphans(link) from (select distinct unnest(links)) l (link)
        where case when link like 'job %' then (select j.id from pgjobq.jobs j
                                                where j.id = substr(link, 5)::bigint) is null
                   else link like 'batch %' end;
    end loop;
    return after;
end
$$;
comment on function pgjobq.sweep_links is 'Internal: checks the links that jobs wait for in turn.';

create or replace function pgjobq.sweep_chain_callbacks(after bigint, deadline timestamptz)
returns bigint language plpgsql as $$
begin
    while clock_timestamp() < deadline loop
        after := (select min(c.id) from pgjobq.chain_callbacks c where c.id > after);
        if after is null then
            return 0;
        end if;
        -- A stranger among the chain's ids only keeps the row for longer.
        delete from pgjobq.chain_callbacks c
        where c.id = after
          and not exists (select from pgjobq.jobs j
                          where j.id between c.first_job_id and c.last_job_id offset 0)
          and not exists (select from pgjobq.failed_jobs f
                          where f.id between c.first_job_id and c.last_job_id offset 0)
          and not exists (select from pgjobq.shelved_jobs s
                          where s.id between c.first_job_id and c.last_job_id offset 0);
    end loop;
    return after;
end
$$;
comment on function pgjobq.sweep_chain_callbacks is
    'Internal: drops the callbacks of chains in which no job is left to fail.';

create or replace function pgjobq.sweep_batches()
returns void language plpgsql as $$
declare
    share constant interval := '200 ms';
    sweep pgjobq.batch_sweep;
begin
    -- Two sweeps at once would count a missing member twice.
    select * into sweep from pgjobq.batch_sweep for update skip locked;
    if found then
        sweep.link := pgjobq.sweep_links(sweep.link, clock_timestamp() + share);
        -- Counting a large batch keeps a worker from its jobs, so only every third pass does.
        sweep.batch_id := pgjobq.sweep_members(
            sweep.batch_id, case when sweep.passes % 3 = 0 then 5000000 else 100000 end,
            clock_timestamp() + share);
        sweep.callback_id := pgjobq.sweep_chain_callbacks(sweep.callback_id,
                                                          clock_timestamp() + share);
        update pgjobq.batch_sweep
        set (link, batch_id, callback_id) = (sweep.link, sweep.batch_id, sweep.callback_id),
            passes = passes + (sweep.batch_id = 0)::integer;
        perform pgjobq.fold_stalled_batches();
    end if;
end
$$;
comment on function pgjobq.sweep_batches is
    'Internal: sees to it that no batch or chain waits for ever for a deleted job.';
