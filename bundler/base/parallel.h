/* Work on several cores. */
#ifndef BUNDLE_BASE_PARALLEL_H
#define BUNDLE_BASE_PARALLEL_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "base/error.h"

/* --jobs; by default the cores that this process may use. */
size_t parallel_jobs(void);
/* For work that often waits for the disk: by default one more. */
size_t parallel_reading_jobs(void);
void parallel_set_jobs(size_t jobs);

/*
 * Calls `work` for each index below `count`, handed out in order, on parallel_jobs() threads.
 * After a failure no new index starts, and the lowest failed index gives the error.
 */
typedef int parallel_work(void *context, size_t index, struct error *err);
int parallel_for(size_t count, parallel_work *work, void *context, struct error *err);
int parallel_for_on(size_t threads, size_t count, parallel_work *work, void *context,
                    struct error *err);

/* While set, every loop stops early and fails with ERROR_CANCELLED: other work has already failed.
 */
void parallel_set_cancelled(bool cancelled);
int parallel_check_cancelled(struct error *err); /* for work that runs long */
int fail_cancelled(struct error *err);

/* Gives a child's wait status. Cancelling kills the child. */
int parallel_await_process(pid_t child);

/* One piece of work beside the caller's: `scoped(task_drop) struct task task = {0};` */
typedef int task_work(void *context, struct error *err);
struct task {
    task_work *work;
    void *context;
    pthread_t thread;
    bool running;
    int result;
    struct error error;
};
void task_start(struct task *task, task_work *work, void *context);
int task_finish(struct task *task, struct error *err);
void task_drop(struct task *task); /* waits for it */

/* A monotonic clock. */
double seconds_now(void);

#endif
