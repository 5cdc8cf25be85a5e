-- Every schedule.
select now(), array(select to_jsonb(s) - 'payload' from pgjobq.schedule_status s order by name)
    as schedules
