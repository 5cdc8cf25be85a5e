-- One migration at a time. After that, give up rather than make dispatches queue behind a lock.
select pg_advisory_xact_lock(hashtext('pgjobq'), hashtext('migrate'));
set local lock_timeout = '500ms';

do $$
declare
    latest record;
begin
    if getdatabaseencoding() <> 'UTF8' then
        raise exception 'database "%" is encoded as %; pgjobq needs one created with ENCODING UTF8',
            current_database(), getdatabaseencoding() using errcode = '0A000';
    end if;
    if current_setting('server_version_num')::integer < 140000 then
        raise exception 'the server is PostgreSQL %; pgjobq needs 14 or later',
            current_setting('server_version') using errcode = '0A000';
    end if;

    -- IF NOT EXISTS would ask for the right to create it even so.
    if not exists (select from pg_namespace where nspname = 'pgjobq') then
        if not has_database_privilege(current_database(), 'create') then
            raise exception 'role "%" may not create a schema in database "%"; migrate as its '
                'owner, or have the owner run: create schema pgjobq authorization %',
                current_user, current_database(), quote_ident(current_user) using errcode = '42501';
        end if;
        create schema pgjobq;
    end if;
    if to_regclass('pgjobq.migrations') is null then
        create table pgjobq.migrations (
            version integer primary key,
            name text,
            applied_at timestamptz not null default now(),
            release integer[],
            checksum text
        );
        comment on schema pgjobq is 'Background jobs. See pgjobq-sql(7).';
        comment on table pgjobq.migrations is 'The migrations that have been applied.';
        comment on column pgjobq.migrations.version is 'The highest is the schema''s version.';
        comment on column pgjobq.migrations.name is 'The migration''s file.';
        comment on column pgjobq.migrations.applied_at is 'When it was applied.';
        comment on column pgjobq.migrations.release is
            'In the latest row: the release of pgjobq whose functions are installed.';
        comment on column pgjobq.migrations.checksum is 'In the latest row: of those functions.';
    end if;

    -- Keep one owner, even if a superuser does this upgrade.
    perform set_config('role', pg_get_userbyid(relowner), true)
    from pg_class where oid = 'pgjobq.migrations'::regclass;

    select coalesce(max(version), 0) as version, max(release) as release into latest
    from pgjobq.migrations;
    if latest.version <> current_setting('pgjobq.from_version')::integer then
        raise exception 'this script migrates from version %, but the schema is at version %',
            current_setting('pgjobq.from_version'), latest.version using errcode = '55000';
    end if;
    if latest.release > current_setting('pgjobq.release')::integer[] then
        raise exception 'the schema has the functions of pgjobq %, which is newer than this script',
            array_to_string(latest.release, '.') using errcode = '55000';
    end if;
end
$$;
