-- Every limiter.
select now(), json_agg(l order by name) as limiters
from (select *, extract(epoch from per) as per_seconds,
             extract(epoch from hold_for) as hold_seconds
      from pgjobq.limiter_status) l
