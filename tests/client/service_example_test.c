#include "support/support.h"

DB_TEST(service_invoices_each_order_once_and_stops_on_term)
{
    sql("create table orders (id serial primary key, invoices int not null default 0)");
    struct program *service = start("$BUILD_DIR/examples/service");
    await_sql("20", "select count(*) from orders where invoices = 1");

    kill(service->pid, SIGTERM);
    ck_assert_int_eq(finish(service), 0);
    assert_contains(service->out, "invoice 20 is done");
    assert_sql("0", "select count(*) from pgjobq.jobs");
}
