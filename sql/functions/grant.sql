-- Access by level. These run with the caller's rights: only the schema's owner hands out access.

create or replace view pgjobq.access as
select pg_catalog.pg_get_userbyid(acl.grantee)::text as role, a.attname::text as level
from pg_catalog.pg_attribute a, pg_catalog.aclexplode(a.attacl) acl
where a.attrelid = 'pgjobq.access_levels'::regclass
  and acl.privilege_type = 'SELECT' and acl.grantee <> 0;

comment on view pgjobq.access is 'The levels of access that grant_access has given.';
comment on column pgjobq.access.role is 'The role, by its present name.';
comment on column pgjobq.access.level is 'producer, worker, reader or admin.';

create or replace function pgjobq.functions_of_level(level text) returns text[]
language sql immutable as $$
    select array_agg(name)
    from (values
        ('{producer,worker,admin}'::text[],
         '{dispatch,dispatch_many,try_dispatch,dispatch_plain,chain,batch_open,batch_seal,
           batch_cancel,dispatch_batch}'::text[]),
        ('{producer,worker,reader,admin}', '{batch_find,batch_find_newest}'),
        ('{worker}',
         '{claim,payload_of,reserve_started,end_round,settle,complete,save_checkpoint,heartbeat,
           record_progress,record_history,free_unstarted,recover,end_sessions,sweep,retire,
           hold_job_limiter}'),
        ('{worker,admin}', '{hold_limiter}'),
        ('{reader,admin}',
         '{list_failed,count_failed,count_waiting,search_jobs,throughput,next_tick,read_queue_stats,
           read_failure_groups,error_group,unserved_jobs,count_reserved,gate_reason,limiter_use}'),
        ('{admin}',
         '{retry,retry_all,forget,flush,prune,cancel,clear,pause,resume,restart,batch_retry,
           batch_prune,set_limiter,remove_limiter,schedule,save_schedule,unschedule,run_schedule}')
    ) as lists (levels, names), unnest(names) as name
    where level = any (levels)
$$;

comment on function pgjobq.functions_of_level is 'Internal: the functions that a level may call.';

create or replace function pgjobq.privileges_of_level(level text) returns setof text
language sql stable as $$
    select 'usage on schema pgjobq'
    union all
    select format('execute on function %s', p.oid::regprocedure)
    from pg_proc p
    where p.pronamespace = 'pgjobq'::regnamespace
      and p.proname = any (pgjobq.functions_of_level(level))
    union all
    select format('select on %s', c.oid::regclass)
    from pg_class c
    where c.relnamespace = 'pgjobq'::regnamespace and c.relkind in ('r', 'v')
      and (level in ('reader', 'admin') or c.relname in ('migrations', 'batches', 'batch_status'))
$$;

comment on function pgjobq.privileges_of_level is 'Internal: a level''s rights, in GRANT''s words.';

create or replace function pgjobq.apply_grants() returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
    statement text;
begin
    -- Two sessions that change the same privilege at once would fail with an internal error.
    lock table pgjobq.access_levels in exclusive mode;
    revoke all on schema pgjobq from public;
    revoke all on all tables in schema pgjobq from public;
    revoke all on all sequences in schema pgjobq from public;
    revoke all on all routines in schema pgjobq from public;
    for statement in
        select format('grant %s to %s', privilege, holders.roles)
        from (select a.level, string_agg(quote_ident(a.role), ', ') as roles
              from pgjobq.access a group by a.level) holders,
             pgjobq.privileges_of_level(holders.level) as privilege
    loop
        execute statement;
    end loop;
end
$$;

comment on function pgjobq.apply_grants is
    'Takes everything from PUBLIC, and gives each role in pgjobq.access what its level needs.';

create or replace function pgjobq.begin_access_change(role text) returns void
language plpgsql as $$
begin
    if not exists (select from pg_roles where rolname::text = role) then
        raise exception 'role "%" does not exist; create it first', role using errcode = 'P0002';
    end if;
    lock table pgjobq.access_levels in exclusive mode;
end
$$;

comment on function pgjobq.begin_access_change is 'Internal: checks the role and waits its turn.';

create or replace function pgjobq.grant_access(role text, level text) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
    level := lower(btrim(level));
    if pgjobq.functions_of_level(level) is null then
        raise exception 'level "%" is not one of producer, worker, reader and admin', level
            using errcode = '22023';
    end if;
    perform pgjobq.begin_access_change(role);
    execute format('grant select (%I) on pgjobq.access_levels to %I', level, role);
    perform pgjobq.apply_grants();
end
$$;

comment on function pgjobq.grant_access is
    'Lets a role act as a producer, worker, reader or admin, now and after each migration.';

create or replace function pgjobq.revoke_access(role text) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
    perform pgjobq.begin_access_change(role);
    if role = (select pg_get_userbyid(nspowner) from pg_namespace where nspname = 'pgjobq') then
        raise exception 'role "%" owns the pgjobq schema, and keeps its access', role
            using errcode = '55000';
    end if;
    execute format('revoke all on all tables in schema pgjobq from %I', role);
    execute format('revoke all on all routines in schema pgjobq from %I', role);
    execute format('revoke all on schema pgjobq from %I', role);
end
$$;

comment on function pgjobq.revoke_access is 'Takes every level of access from a role.';
