/* The agent starts and ends tasks on its node as the leader says, and relays what they report. */
#ifndef SELFTEST_AGENT_H
#define SELFTEST_AGENT_H

#include "supervisor/job.h"

/* Serves the leader until it gives the exit status, which is returned. Returns -1 if the leader
 * vanishes or is silent for `patience` seconds, or if a signal comes. No task outlives the call. */
int agent_serve(const struct job *job, int link, double patience);

#endif
