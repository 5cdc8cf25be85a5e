-- Named limiters: setting, holding and removing them. None of this makes a worker wait to claim.

create or replace function pgjobq.limiter_refusal(limiter text) returns text
language plpgsql stable as $$
begin
    if exists (select from pgjobq.limiters where name = limiter) then
        return null;
    end if;
    return format('there is no limiter %s; create it with "pgjobq limiter set" or set_limiter',
                  to_jsonb(limiter));
end
$$;

comment on function pgjobq.limiter_refusal is 'Internal: why a limiter cannot be used, or null.';

create or replace function pgjobq.check_limit(what text, value anyelement, low anyelement,
                                              high anyelement)
returns void language plpgsql immutable as $$
begin
    if value not between low and high then
        raise exception '% must be from % to %, not %', what, low, high, value
            using errcode = '22023';
    end if;
end
$$;

comment on function pgjobq.check_limit is 'Internal: raises if a value is out of range.';

create or replace function pgjobq.wake_limiter(name text) returns void
language plpgsql set enable_seqscan = off set enable_sort = off set jit = off as $$
declare
    prefix text := format('["limiter", %s,', to_jsonb(name));
begin
    insert into pgjobq.gate_alarms (gate) select * from pgjobq.parked_gates(prefix, prefix);
    if found then
        perform pg_notify('pgjobq', '');
    end if;
end
$$;

comment on function pgjobq.wake_limiter is 'Internal: has workers look at a limiter''s keys.';

create or replace function pgjobq.on_limiter_change() returns trigger
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    perform pgjobq.wake_limiter(new.name);
    return null;
end
$$;

comment on function pgjobq.on_limiter_change is 'Internal: makes a change take effect at once.';

-- Deferred, to cover the keys at which jobs were parked while the change was uncommitted.
do $$
begin
    if not exists (select from pg_catalog.pg_trigger
                   where tgrelid = 'pgjobq.limiters'::regclass and tgname = 'wake') then
        create constraint trigger wake after insert or update on pgjobq.limiters
            deferrable initially deferred for each row execute function pgjobq.on_limiter_change();
    end if;
end
$$;

create or replace function pgjobq.set_limiter(
    name text, concurrency integer default null, rate integer default null,
    per interval default null, max_errors integer default null, hold_for interval default null
) returns void language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    perform pgjobq.check_name('limiter', name),
            pgjobq.check_limit('concurrency', concurrency, 0, 2147483647),
            pgjobq.check_limit('rate', rate, 0, 2147483647),
            pgjobq.check_limit('per', per, '1 millisecond', '36525 days'),
            pgjobq.check_limit('max_errors', max_errors, 1, 2147483647),
            pgjobq.check_limit('hold_for', hold_for, '1 millisecond', '36525 days');
    if per is not null and rate is null then
        raise exception 'per needs a rate' using errcode = '22023';
    elsif hold_for is not null and max_errors is null then
        raise exception 'hold_for needs max_errors' using errcode = '22023';
    end if;
    insert into pgjobq.limiters (name, concurrency, rate, per, max_errors, hold_for)
    values (name, concurrency, rate, case when rate is not null then coalesce(per, '1 second') end,
            max_errors, case when max_errors is not null then coalesce(hold_for, '1 minute') end)
    on conflict on constraint limiters_pkey do update
    set concurrency = excluded.concurrency, rate = excluded.rate, per = excluded.per,
        max_errors = excluded.max_errors, hold_for = excluded.hold_for;
end
$$;

comment on function pgjobq.set_limiter is
    'Creates a limiter, or replaces all of its limits. What is left out is not limited.';

create or replace function pgjobq.require_limiter(name text) returns void
language plpgsql as $$
declare
    refusal text := pgjobq.limiter_refusal(pgjobq.check_name('limiter', name));
begin
    if refusal is not null then
        raise exception '%', refusal using errcode = 'P0002';
    end if;
end
$$;

comment on function pgjobq.require_limiter is 'Internal: raises unless the limiter exists.';

create or replace function pgjobq.remove_limiter(name text) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    perform pgjobq.require_limiter(name);
    delete from pgjobq.limiters l where l.name = remove_limiter.name;
    delete from pgjobq.limiter_keys where pgjobq.limiter_of(gate) = name;
end
$$;

comment on function pgjobq.remove_limiter is
    'Removes a limiter. Jobs that name it wait until it is set again.';

create or replace function pgjobq.hold_gate(key text, until timestamptz) returns void
language sql as $$
    insert into pgjobq.limiter_keys as k (gate, held_until, expires_at) values (key, until, until)
    on conflict (gate) do update
    set held_until = greatest(k.held_until, until), expires_at = greatest(k.expires_at, until)
$$;

comment on function pgjobq.hold_gate is 'Internal: holds a limiter''s key at least until then.';

create or replace function pgjobq.hold_end(duration interval) returns timestamptz
language plpgsql as $$
begin
    if duration is null then
        raise exception 'a hold needs a duration' using errcode = '22023';
    end if;
    perform pgjobq.check_limit('the duration of a hold', duration, '0', '36525 days');
    return clock_timestamp() + duration;
end
$$;

comment on function pgjobq.hold_end is 'Internal: checks a hold''s duration, and gives its end.';

create or replace function pgjobq.hold_limiter(
    name text, duration interval, limiter_key text default null
) returns void language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    until timestamptz := pgjobq.hold_end(duration);
    key text;
begin
    perform pgjobq.require_limiter(name);
    if limiter_key is null then
        update pgjobq.limiters l
        set held_until = case when duration > '0' then greatest(l.held_until, until) end
        where l.name = hold_limiter.name;
    else
        key := pgjobq.limiter_gate(name, pgjobq.check_name('limiter_key', limiter_key));
    end if;
    if duration = '0' then
        delete from pgjobq.limiter_keys
        where pgjobq.limiter_of(gate) = name and gate = coalesce(key, gate);
        perform pgjobq.wake_limiter(name);
    elsif key is not null then
        perform pgjobq.hold_gate(key, until);
    end if;
end
$$;

comment on function pgjobq.hold_limiter is
    'Starts nothing under a key, or under any, for at least a time. A duration of 0 lifts holds.';

create or replace function pgjobq.hold_job_limiter(job_id bigint, duration interval) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp
set enable_seqscan = off set jit = off as $$
declare
    key text := (select gates[cardinality(gates)] from pgjobq.jobs where id = job_id);
begin
    if pgjobq.limiter_of(key) is not null then
        perform pgjobq.hold_gate(key, pgjobq.hold_end(duration));
    end if;
end
$$;

comment on function pgjobq.hold_job_limiter is 'Internal: holds a job''s limiter and key, if any.';

create or replace function pgjobq.count_limiter_outcomes(gates text[], erred boolean[])
returns void language plpgsql as $$
declare
    run record;
    streak integer;
begin
    perform pgjobq.note_vacated(gates);
    -- In key order, because other workers count under the same keys.
    for run in
        select t.key, t.erred, l.max_errors, l.hold_for
        from unnest(gates, erred) with ordinality as t (key, erred, n),
        lateral (select * from pgjobq.limiters
                 where name = pgjobq.limiter_of(t.key) and max_errors is not null limit 1) l
        order by t.key collate "C", t.n
    loop
        if not run.erred then
            update pgjobq.limiter_keys set errors = 0, expires_at = coalesce(held_until, now())
            where gate = run.key and errors > 0;
            continue;
        end if;
        insert into pgjobq.limiter_keys as k (gate, errors, expires_at)
        values (run.key, 1, now() + interval '1 day')
        on conflict (gate) do update
        set errors = k.errors + 1, expires_at = greatest(k.held_until, excluded.expires_at)
        returning k.errors into streak;
        if streak >= run.max_errors then
            update pgjobq.limiter_keys set errors = 0, expires_at = coalesce(held_until, now())
            where gate = run.key;
            perform pgjobq.hold_gate(run.key, clock_timestamp() + run.hold_for);
        end if;
    end loop;
end
$$;

comment on function pgjobq.count_limiter_outcomes is
    'Internal: counts errors in a row under each key, and holds those that reach max_errors.';
