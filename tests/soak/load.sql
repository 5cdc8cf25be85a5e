-- The jobs of a soak run, and what is noted about them while it goes on.

create table faults (
    id serial, kind text, may_repeat text, worker integer, runner integer, began_at timestamptz,
    ended_at timestamptz
);
create table breaches (rule text, detail text);
create table loads (n integer);
create table writes (job_id bigint);
create table deleted (id bigint primary key);
create table dispatched (
    id bigint primary key, type text, payload jsonb, batch_id bigint, created_at timestamptz
);

create function note_dispatch() returns trigger language plpgsql as $$
begin
    insert into public.dispatched select id, type, payload, batch_id, created_at from added;
    return null;
end $$;

create trigger note_dispatch after insert on pgjobq.jobs referencing new table as added
    for each statement execute function note_dispatch();

select pgjobq.set_limiter('two at once', concurrency => 2),
       pgjobq.set_limiter('five a second', rate => 5, per => '1 s'),
       pgjobq.schedule('each second', '1s', 'other', tagged('scheduled', 'sleep 5'));
create table first_tick as select next_run_at as at from pgjobq.schedules;

create function copies(n integer, payload jsonb) returns jsonb[] language sql
    return array_fill(payload, array[n]);

-- No more than `places` jobs with the same `gate` may run at once.
create function gated(gate text, places integer) returns jsonb language sql
    return tagged('gated', 'sleep 25') || jsonb_build_object('gate', gate, 'places', places);

create function link(chain integer, step integer) returns jsonb language sql
    return jsonb_build_object('type', 'c', 'payload',
        tagged('link') || jsonb_build_object('chain', chain, 'step', step));

create function add_burst() returns bigint language sql
    return (select count(*)
            from pgjobq.dispatch_many('job', copies(500, tagged('quick', 'sleep 0.3'))));

-- The types job and c are quick, and the other types of these jobs are not.
create function add_load(n integer) returns void language plpgsql as $$
declare
    write text := 'sql insert into writes values ($1); sleep ';
    key text := floor(random() * 3);
begin
    insert into loads values (n);
    perform pgjobq.dispatch_many('job', copies(20, tagged('quick')));
    perform pgjobq.dispatch_many('other', copies(4, tagged('plain', 'sleep 10')));
    perform pgjobq.dispatch('other', tagged('plain', 'sleep 5'), delay => random() * interval '2s');
    perform pgjobq.dispatch_many('transactional', copies(2, tagged('write', write || 40)));
    perform pgjobq.dispatch_many('at_most_once', copies(2, tagged('once', 'sleep 40')));
    perform pgjobq.dispatch_many('b', copies(4, gated('limiter', 2)), limiter => 'two at once');
    perform pgjobq.dispatch_many('b', copies(2, gated('overlap', 1)), overlap_key => 'k');
    perform pgjobq.dispatch('b', gated('unique ' || key, 1), unique_key => key)
    from generate_series(1, 3);

    case n % 4
    when 0 then
        perform pgjobq.dispatch('hooked', tagged('errs', 'sleep 5; error'), tries => 3,
                                backoff => '50ms');
        perform pgjobq.dispatch('tries5', tagged('errs once',
            'sleep 5; sql select 1 / (attempts - 1) from pgjobq.jobs where id = $1'));
    when 1 then
        perform pgjobq.dispatch_batch('batch', 'c',
            copies(30, tagged('member')) || copies((random() < 0.3)::int, tagged('fails', 'fail')),
            allow_failures => true, on_success => 'on_success', on_failure => 'on_failure',
            on_finish => 'on_finish');
    when 2 then
        perform pgjobq.chain(jsonb_build_array(link(n, 1),
            jsonb_build_object('batch', jsonb_build_array(link(n, 2), link(n, 2))), link(n, 3),
            link(n, 4)));
    else
        perform pgjobq.dispatch('transactional', tagged('write', write || 700));
        perform pgjobq.dispatch('at_most_once', tagged('once', 'sleep 500'));
    end case;

    if n % 10 = 0 then
        perform pgjobq.dispatch('a', tagged('slow', 'sleep 4000'));
    end if;
    if n % 48 = 1 then
        perform pgjobq.dispatch_many('b', copies(35, tagged('rated', 'sleep 5')),
                                     limiter => 'five a second');
    end if;
end $$;

create function update_waiting_jobs() returns void language sql as $$
    update pgjobq.jobs
    set queue = 'other', available_at = available_at + interval '20 ms',
        payload = payload || '{"edited": true}'
    where reserved_by is null
$$;

create function delete_some_jobs() returns void language sql as $$
    with gone as (delete from pgjobq.jobs
                  where payload ->> 'tag' in ('quick', 'plain', 'slow', 'gated') and id % 3 = 0
                  returning id)
    insert into deleted select id from gone
$$;

-- What must be true in every snapshot.
create function inspect() returns void language sql as $$
    insert into breaches
    select '6: a batch counts what is pending', format('batch %s', b.id)
    from pgjobq.batches b
    where finished_at is null
      and not exists (select from pgjobq.batch_changes c where c.batch_id = b.id)
      and pending_jobs <> (select count(*) from pgjobq.jobs j where j.batch_id = b.id)
    union all
    select '6: a job''s end releases what follows', format('job %s', j.id)
    from pgjobq.jobs j
    where waits_for like 'job %'
      and not exists (select from pgjobq.jobs p where 'job ' || p.id = j.waits_for)
      and not exists (select from pgjobq.failed_jobs p where 'job ' || p.id = j.waits_for)
    union all
    select 'one job for each unique key', payload ->> 'gate'
    from pgjobq.jobs
    where payload ->> 'gate' like 'unique%'
    group by 2 having count(*) > 1
$$;
