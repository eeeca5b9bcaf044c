/* Time and signals, for processes that wait in poll. */
#ifndef SELFTEST_EVENTS_H
#define SELFTEST_EVENTS_H

#include <poll.h>
#include <stddef.h>

/* How long a killed process may take to go: closing a GPU can take seconds. */
#define KILL_GRACE_SECONDS 10.0

double clock_seconds(void);

/* From now on SIGINT, SIGTERM, SIGHUP and SIGCHLD only wake events_wait. */
void events_open(void);
/* Undoes that, in a child. */
void events_close(void);
/* Waits for input, a signal or the deadline. fds needs room for one more entry than count. */
void events_wait(struct pollfd *fds, size_t count, double deadline);
/* The signal that has asked this process to end, or 0. */
int events_interruption(void);

#endif
