-- A made-up shop's queues, so that every page has something to show.

select setseed(0.5);

insert into pgjobq.history
select minute, runs - retried - failed, retried, failed, runs, runs * run, run * (1.5 + random()),
       runs * wait, wait * (1.5 + random()), queue, type
from (values ('mail', 'send_receipt', 900, 140), ('images', 'thumbnail', 420, 610),
             ('default', 'sync_stock', 260, 35)) types (queue, type, rate, usual),
     generate_series(0, 1440) n,
     lateral (select date_trunc('minute', now()) - n * interval '1 minute' as minute,
                     1 + 0.3 * sin(n / 7.0) + 0.3 * sin(n / 200.0) + 0.2 * random() as load) l,
     lateral (select (rate * load)::int as runs, usual * (0.8 + 0.2 * load) as run,
                     300 * load ^ 4 as wait,
                     (rate * random() * case when n between 18 and 23 then 0.3 else 0.02 end)::int
                         as retried,
                     (rate * random() * case when n between 18 and 21 then 0.1 else 0 end)::int
                         as failed) r;

insert into pgjobq.workers (name, host, pid, concurrency, queues, types, started_at, lease) values
    ('mail', 'app-1', 4211, 8, '{mail,default}', '{send_receipt,sync_stock}',
     now() - interval '2 d', '1 hour'),
    ('images', 'app-2', 913, 4, '{images}', '{thumbnail}', now() - interval '5 h', '1 hour');

select pgjobq.set_limiter('smtp', concurrency => 4, rate => 600, per => '1 min'),
       pgjobq.set_limiter('supplier', 2, max_errors => 5, hold_for => '10 min'),
       pgjobq.schedule('yearly report', '30 2 1 7 *', 'report', time_zone => 'Europe/Paris'),
       pgjobq.schedule('stock', '@monthly', 'sync_stock');

select pgjobq.batch_open('Spring catalogue', allow_failures => true, on_finish => 'sync_stock');
select pgjobq.dispatch_many(
    'thumbnail', array(select jsonb_build_object('image', n, 'sizes', '[128, 512]'::jsonb)
                       from generate_series(1, 2400) n), queue => 'images', batch_id => 1);
select pgjobq.batch_seal(1);
select pgjobq.end_jobs(array(select generate_series(1, 1500)), 'succeeded');
select pgjobq.end_jobs('{1501,1502,1503}', 'failed',
                       array_fill('convert: improper image header'::text, '{3}'));

select pgjobq.dispatch('send_receipt', jsonb_build_object('order', 88000 + n), queue => 'mail',
                       delay => case when n > 150 then interval '1 day' end)
from generate_series(1, 190) n;
select pgjobq.end_jobs(array[id], 'failed',
                       array[format('smtp: 550 no mailbox for customer %s', 7 * id)])
from generate_series(2401, 2412) id;

update pgjobq.jobs set reserved_by = case queue when 'mail' then 1 else 2 end, attempts = 1,
                       reserved_at = now()
where id between 1504 and 1507 or id between 2413 and 2415;
update pgjobq.failed_jobs set attempts = 2, error_history = jsonb_build_array(
    jsonb_build_object('attempt', 1, 'at', now() - interval '5 min', 'error', 'timed out'),
    jsonb_build_object('attempt', 2, 'at', now(), 'error', error));
