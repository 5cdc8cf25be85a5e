-- Jobs that recur.

create table pgjobq.schedules (
    name pgjobq.name primary key,
    cron text not null,
    time_zone text not null default 'UTC',
    type pgjobq.name not null,
    payload jsonb not null default '{}',
    options jsonb,
    skip_if_exists boolean not null default false,
    next_run_at timestamptz not null,
    last_run_at timestamptz,
    last_job_id bigint,
    last_error text,
    created_at timestamptz not null default now()
);

create index schedules_due on pgjobq.schedules (next_run_at);

comment on table pgjobq.schedules is 'Jobs that any running worker dispatches at each tick.';
comment on column pgjobq.schedules.name is 'Scheduling the same name again replaces the schedule.';
comment on column pgjobq.schedules.cron is 'Five cron fields, a name like @daily, or an interval.';
comment on column pgjobq.schedules.time_zone is 'The zone whose clock the cron fields refer to.';
comment on column pgjobq.schedules.type is 'The type of each job.';
comment on column pgjobq.schedules.payload is 'The payload of each job.';
comment on column pgjobq.schedules.options is 'The options of each job. Durations are in seconds.';
comment on column pgjobq.schedules.skip_if_exists is 'No new job while the last one waits or runs.';
comment on column pgjobq.schedules.next_run_at is 'The next tick; in the past if no worker runs.';
comment on column pgjobq.schedules.last_run_at is 'When it last dispatched a job.';
comment on column pgjobq.schedules.last_job_id is 'The job that it last dispatched.';
comment on column pgjobq.schedules.last_error is 'Why the latest tick was refused, if it was.';
comment on column pgjobq.schedules.created_at is 'When it was first added.';
