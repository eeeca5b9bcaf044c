/* When one rank is stuck, all hang. Those that wait inside NCCL keep saying so, and the silent one
 * is the culprit. */
#include "worker/worker.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum {
    BEAT_MICROSECONDS = 100 * 1000
};

static atomic_bool is_waiting;

static void *beat(void *unused)
{
    for (;;) {
        usleep(BEAT_MICROSECONDS);
        if (is_waiting)
            reply("waiting");
    }
    return unused;
}

void heartbeat_set_waiting(bool waiting)
{
    static bool started;
    is_waiting = waiting;
    if (waiting && !started) {
        pthread_t thread;
        started = pthread_create(&thread, NULL, beat, NULL) == 0;
    }
}
