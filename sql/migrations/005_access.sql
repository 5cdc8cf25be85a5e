-- Who has which level of access. The record is a privilege and not a row, so that PostgreSQL itself
-- keeps it right when a role is renamed or dropped, and through a dump and restore.

create table pgjobq.access_levels (producer boolean, worker boolean, reader boolean, admin boolean);

comment on table pgjobq.access_levels is 'Internal: empty; SELECT on a column records that level.';
comment on column pgjobq.access_levels.producer is 'Internal: dispatches jobs.';
comment on column pgjobq.access_levels.worker is 'Internal: runs jobs.';
comment on column pgjobq.access_levels.reader is 'Internal: reads tables and views.';
comment on column pgjobq.access_levels.admin is 'Internal: reads, dispatches and steers.';
