-- Statistics on queue tables are usually wrong, so plans are pinned. A pooler makes up the process
-- id ($1), and so its sessions, which other clients share, are left alone.
select set_config('jit', 'off', false), set_config('enable_seqscan', 'off', false)
where pg_backend_pid() = $1
