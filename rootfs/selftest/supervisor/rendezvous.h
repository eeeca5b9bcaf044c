/* How the members of a job find each other: all connect to rank 0 over TCP. */
#ifndef SELFTEST_RENDEZVOUS_H
#define SELFTEST_RENDEZVOUS_H

#include "supervisor/job.h"

/* Rank 0: enters itself as the first member, with this link to its own agent. */
void rendezvous_open(struct job *job, int own_link);
/* Rank 0: waits for the others, and reports who came. False unless all did. */
bool rendezvous_gather(struct job *job);
/* Any other rank: returns its link to rank 0, or -1 having reported why there is none. */
int rendezvous_join(struct job *job);
/* A TCP port that is free on this node now, or 0. */
int rendezvous_free_port(void);

#endif
