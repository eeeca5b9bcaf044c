#include "base/parallel.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"

static size_t chosen_jobs;
static atomic_bool all_cancelled;
static pthread_mutex_t awaited_mutex = PTHREAD_MUTEX_INITIALIZER;
static LIST(pid_t) awaited;

size_t parallel_jobs(void)
{
    cpu_set_t cores;
    if (chosen_jobs)
        return chosen_jobs;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

size_t parallel_reading_jobs(void)
{
    return chosen_jobs ? chosen_jobs : parallel_jobs() + 1;
}

void parallel_set_jobs(size_t jobs)
{
    chosen_jobs = jobs;
}

void parallel_set_cancelled(bool cancelled)
{
    pthread_mutex_lock(&awaited_mutex);
    all_cancelled = cancelled;
    list_each (child, &awaited)
        if (cancelled)
            kill(*child, SIGKILL);
    pthread_mutex_unlock(&awaited_mutex);
}

int fail_cancelled(struct error *err)
{
    errno = ECANCELED;
    fail_errno(err, "stopped");
    err->kind = ERROR_CANCELLED;
    return -1;
}

int parallel_check_cancelled(struct error *err)
{
    return all_cancelled ? fail_cancelled(err) : 0;
}

static void awaited_remove(pid_t child)
{
    pthread_mutex_lock(&awaited_mutex);
    list_each (each, &awaited)
        if (*each == child)
            *each = awaited.items[--awaited.count];
    pthread_mutex_unlock(&awaited_mutex);
}

int parallel_await_process(pid_t child)
{
    pthread_mutex_lock(&awaited_mutex);
    list_push(&awaited, child);
    if (all_cancelled)
        kill(child, SIGKILL);
    pthread_mutex_unlock(&awaited_mutex);

    /* Until it is reaped, no other process can be given its number. */
    TEMP_FAILURE_RETRY(waitid(P_PID, child, &(siginfo_t){0}, WEXITED | WNOWAIT));
    awaited_remove(child);
    int status = 0;
    waitpid(child, &status, 0);
    return status;
}

static void *task_main(void *argument)
{
    struct task *task = argument;
    task->result = task->work(task->context, &task->error);
    return NULL;
}

void task_start(struct task *task, task_work *work, void *context)
{
    *task = (struct task){.work = work, .context = context};
    task->running = pthread_create(&task->thread, NULL, task_main, task) == 0;
    if (!task->running)
        task_main(task);
}

void task_drop(struct task *task)
{
    if (task->running)
        pthread_join(task->thread, NULL);
    task->running = false;
}

int task_finish(struct task *task, struct error *err)
{
    task_drop(task);
    if (task->result < 0)
        *err = task->error;
    return task->result;
}

struct loop {
    parallel_work *work;
    void *context;
    size_t count;
    atomic_size_t next;
    pthread_mutex_t mutex;
    size_t failed_index; /* `count` while all is well */
    struct error *err;
};

static int loop_serve(void *context, struct error *err)
{
    struct loop *loop = context;
    for (size_t index; (index = loop->next++) < loop->count;) {
        if (parallel_check_cancelled(err) == 0 && loop->work(loop->context, index, err) >= 0)
            continue;
        loop->next = loop->count;
        pthread_mutex_lock(&loop->mutex);
        if (index < loop->failed_index) {
            loop->failed_index = index;
            *loop->err = *err;
        }
        pthread_mutex_unlock(&loop->mutex);
    }
    return 0;
}

int parallel_for_on(size_t threads, size_t count, parallel_work *work, void *context,
                    struct error *err)
{
    struct loop loop = {.work = work,
                        .context = context,
                        .count = count,
                        .mutex = PTHREAD_MUTEX_INITIALIZER,
                        .failed_index = count,
                        .err = err};
    size_t helpers = MAX(MIN(threads, count), 1) - 1;
    scoped(buffer_drop) struct task *tasks = buffer_new(helpers * sizeof *tasks);
    for (size_t i = 0; i < helpers; i++)
        task_start(&tasks[i], loop_serve, &loop);
    loop_serve(&loop, &(struct error){0});
    for (size_t i = 0; i < helpers; i++)
        task_drop(&tasks[i]);
    return loop.failed_index < count ? -1 : 0;
}

int parallel_for(size_t count, parallel_work *work, void *context, struct error *err)
{
    return parallel_for_on(parallel_jobs(), count, work, context, err);
}

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}
