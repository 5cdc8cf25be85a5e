/* /metrics, in the text format of Prometheus. */
#ifndef WEB_METRICS_H
#define WEB_METRICS_H

#include "request.h"

void answer_metrics(struct request *request);

#endif
