#include "base/janitor.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/program.h"

enum {
    MAX_PATHS = 256,
    MAX_PROCESSES = 4096
};

/* Shared by the two processes. */
static struct chores {
    atomic_bool pass_signals;
    _Atomic pid_t processes[MAX_PROCESSES]; /* 0 is a free place */
    atomic_bool due[MAX_PATHS]; /* apart from the paths, so that looking touches only one page */
    char paths[MAX_PATHS][PATH_MAX];
} * chores;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

/* Returns the signal that ended the command, or 0 with its wait status. */
static int child_await(pid_t child, const sigset_t *signals, int *status)
{
    int interruption = 0;
    while (waitpid(child, status, WNOHANG) == 0) {
        siginfo_t info;
        int number = sigwaitinfo(signals, &info);
        if (number < 0 || number == SIGCHLD)
            continue;
        if (!chores->pass_signals) {
            interruption = number;
            kill(child, SIGKILL);
        } else if (info.si_code != SI_KERNEL) { /* the terminal signals the whole group itself */
            kill(child, number);
        }
    }
    return interruption ? interruption : WIFSIGNALED(*status) ? WTERMSIG(*status) : 0;
}

static _Noreturn void janitor_serve(pid_t child, const sigset_t *signals)
{
    int status = 0;
    int fatal_signal = child_await(child, signals, &status);
    /*
     * Sandboxes die with the child, but may be writing until they have. Other children, such as
     * the tee of `bundle > >(tee log)`, are the shell's and may be waiting for us.
     */
    for (size_t i = 0; i < MAX_PROCESSES; i++)
        if (chores->processes[i])
            waitpid(chores->processes[i], NULL, 0);
    for (size_t i = 0; i < MAX_PATHS; i++)
        if (chores->due[i])
            path_remove(chores->paths[i]);
    if (fatal_signal) {
        signal(fatal_signal, SIG_DFL);
        sigprocmask(SIG_UNBLOCK, signals, NULL);
        raise(fatal_signal);
    }
    _exit(WEXITSTATUS(status));
}

static sigset_t signals_to_watch(void)
{
    static const int endings[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                  SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU};
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        struct sigaction current;
        if (sigaction(endings[i], NULL, &current) == 0 && current.sa_handler != SIG_IGN) /* nohup */
            sigaddset(&signals, endings[i]);
    }
    return signals;
}

void janitor_start(void)
{
    sigset_t signals = signals_to_watch(), before;
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &signals, &before);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    chores = mmap(NULL, sizeof *chores, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t janitor = getpid(), child = chores == MAP_FAILED ? -1 : fork();
    if (child < 0) {
        fprintf(stderr, "%s: cannot start: %s\n", program_name, strerror(errno));
        _exit(EXIT_FAILED);
    }
    if (child > 0)
        janitor_serve(child, &signals);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != janitor)
        _exit(EXIT_FAILED);
    sigprocmask(SIG_SETMASK, &before, NULL);
}

void janitor_add(const char *path)
{
    if (!chores || strlen(path) >= PATH_MAX)
        return;
    pthread_mutex_lock(&mutex);
    for (size_t i = 0; i < MAX_PATHS; i++) {
        if (!chores->due[i]) {
            memcpy(chores->paths[i], path, strlen(path) + 1);
            chores->due[i] = true;
            break;
        }
    }
    pthread_mutex_unlock(&mutex);
}

void janitor_forget(const char *path)
{
    pthread_mutex_lock(&mutex);
    for (size_t i = 0; chores && i < MAX_PATHS; i++)
        if (chores->due[i] && text_equal(chores->paths[i], path))
            chores->due[i] = false;
    pthread_mutex_unlock(&mutex);
}

static void process_replace(pid_t old, pid_t new)
{
    for (size_t i = 0; chores && i < MAX_PROCESSES; i++)
        if (atomic_compare_exchange_strong(&chores->processes[i], &(pid_t){old}, new))
            return;
}

void janitor_add_process(pid_t process)
{
    process_replace(0, process);
}

void janitor_forget_process(pid_t process)
{
    process_replace(process, 0);
}

void janitor_pass_signals(void)
{
    if (chores)
        chores->pass_signals = true;
}
