-- Unique and debounce keys, limiters, and the gates that hold jobs back.

create unique index jobs_dedupe on pgjobq.jobs (dedupe_key, type) where dedupe_key is not null;
-- "id + 0", so that no statistics can make the primary key look as good for finding the lowest id.
create index jobs_ordered on pgjobq.jobs (((options ->> 'overlap_key') collate "C"), (id + 0))
    where options ? 'overlap_ordered';

create table pgjobq.limiters (
    name pgjobq.name primary key,
    concurrency integer check (concurrency >= 0),
    rate integer check (rate >= 0),
    per interval check (per >= '1 millisecond'),
    max_errors integer check (max_errors > 0),
    hold_for interval check (hold_for > '0'),
    held_until timestamptz,
    constraint rate_goes_with_per check ((rate is null) = (per is null)),
    constraint max_errors_goes_with_hold_for check ((max_errors is null) = (hold_for is null))
);

comment on table pgjobq.limiters is 'Named limits, each counted per limiter_key. Null is no limit.';
comment on column pgjobq.limiters.name is 'What a job gives as its limiter.';
comment on column pgjobq.limiters.concurrency is 'Jobs that may run at once.';
comment on column pgjobq.limiters.rate is 'Jobs that may start in any window of per.';
comment on column pgjobq.limiters.per is 'The length of that window.';
comment on column pgjobq.limiters.max_errors is 'So many errors in a row hold the key.';
comment on column pgjobq.limiters.hold_for is 'How long they hold it.';
comment on column pgjobq.limiters.held_until is 'Nothing starts under any key before this.';

create table pgjobq.limiter_keys (
    gate text collate "C" primary key,
    errors integer not null default 0,
    held_until timestamptz,
    expires_at timestamptz not null
);

create index limiter_keys_expiry on pgjobq.limiter_keys (expires_at);

comment on table pgjobq.limiter_keys is 'Internal: the keys that are held or have had errors.';
comment on column pgjobq.limiter_keys.gate is 'The limiter and key.';
comment on column pgjobq.limiter_keys.errors is 'Errors in a row since the last success or hold.';
comment on column pgjobq.limiter_keys.held_until is 'Nothing starts under the key before this.';
comment on column pgjobq.limiter_keys.expires_at is 'When workers may delete this row.';

create table pgjobq.limiter_starts (
    expires_at timestamptz not null,
    last_at timestamptz not null,
    starts integer not null,
    gate text collate "C" not null,
    primary key (gate, expires_at)
) with (fillfactor = 70, vacuum_truncate = off);

create index limiter_starts_expiry on pgjobq.limiter_starts (expires_at);

comment on table pgjobq.limiter_starts is
    'Internal: starts under a rate, in one row for each hundredth of the window.';
comment on column pgjobq.limiter_starts.expires_at is 'When all of that hundredth has aged out.';
comment on column pgjobq.limiter_starts.last_at is 'The latest start; all count as made then.';
comment on column pgjobq.limiter_starts.starts is 'How many there were.';
comment on column pgjobq.limiter_starts.gate is 'The limiter and key.';

-- No unique key, so that setting an alarm never waits for anyone.
create table pgjobq.gate_alarms (
    wake_at timestamptz not null default now(),
    gate text collate "C" not null
) with (vacuum_index_cleanup = on, vacuum_truncate = off);

alter table pgjobq.gate_alarms replica identity full;
create index gate_alarms_due on pgjobq.gate_alarms (wake_at, gate);

comment on table pgjobq.gate_alarms is 'Internal: when a worker is to look at a gate again.';
comment on column pgjobq.gate_alarms.wake_at is 'When.';
comment on column pgjobq.gate_alarms.gate is 'The gate.';

create table pgjobq.gate_sweep (
    single boolean primary key default true check (single),
    last_gate text collate "C"
);

insert into pgjobq.gate_sweep default values;

comment on table pgjobq.gate_sweep is 'Internal: how far the sweep of gates has come.';
comment on column pgjobq.gate_sweep.single is 'Keeps the table to one row.';
comment on column pgjobq.gate_sweep.last_gate is 'The next sweep goes on after this gate.';
