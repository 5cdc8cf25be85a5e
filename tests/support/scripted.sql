-- The SQL side of scripted.h.

create function public.script(variadic actions text[]) returns jsonb language sql
    return jsonb_build_object('do', case when cardinality(actions) = 1
                                         then to_jsonb(actions[1]) else to_jsonb(actions) end);

create function public.tagged(tag text, variadic actions text[] default '{ok}') returns jsonb
    language sql return public.script(variadic actions) || jsonb_build_object('tag', tag);

-- A run writes its line anew as it goes on, and the last complete one counts.
create view public.runs as
select distinct on (started_at, thread)
    f[1]::bigint as job_id, f[2]::int as attempt, f[3] as type, f[4] as queue,
    nullif(f[5], '') as tag, nullif(f[6], '')::jsonb as payload, f[7]::int as payload_bytes,
    nullif(f[8], '')::jsonb as checkpoint, nullif(f[9]::int, 0) as worker, f[10]::int as pid,
    f[11]::int as thread, nullif(f[12]::int, 0) as child, to_timestamp(f[13]::float8) as started_at,
    to_timestamp(nullif(f[14]::float8, 0)) as ended_at
from (select string_to_array(line, e'\t') as f, n
      from string_to_table(pg_read_file(current_setting('unix_socket_directories') || '/runs'),
                           e'\n') with ordinality as lines (line, n)
      offset 0) as lines
where cardinality(f) = 15
order by started_at, thread, n desc;
