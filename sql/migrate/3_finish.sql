update pgjobq.migrations
set release = current_setting('pgjobq.release')::integer[],
    checksum = current_setting('pgjobq.checksum')
where version = (select max(version) from pgjobq.migrations);

select pgjobq.apply_grants();
