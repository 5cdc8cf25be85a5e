/* A round: quick jobs run while their rows are only locked, and are written once, at its end. */
#ifndef PGJOBQ_WORKER_ROUND_H
#define PGJOBQ_WORKER_ROUND_H

#include "worker/state.h"

/* Adds to the exchange, after a claim: fetch its rows, in pieces if they are many. */
void pjq_round_send_pieces(struct dispatcher *d);
void pjq_round_open(struct dispatcher *d);
/* Offers the pieces that have come, while the server locks the rest. */
void pjq_round_receive_pieces(struct dispatcher *d);
/* Lets no more jobs start if the round's time is up, while a piece is still on its way. */
void pjq_round_keep_time(struct dispatcher *d);
bool pjq_round_is_over(struct dispatcher *d);
/* Takes back the offers that have not started, but for a few that are to be reserved. */
void pjq_round_stop(struct dispatcher *d);

/* Adds to the exchange: reserve the started jobs with this grip, but for a round's plain successes,
 * which are deleted. Returns whether there was anything to write. */
bool pjq_round_send(struct dispatcher *d, enum grip grip);
void pjq_round_receive(struct dispatcher *d);
/* The round's transaction is lost, and with it the locks on the jobs that started. */
void pjq_round_break(struct dispatcher *d);

#endif
