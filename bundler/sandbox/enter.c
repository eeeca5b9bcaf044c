#include "sandbox/enter.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/securebits.h>
#include <net/if.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/process.h"
#include "sandbox/mount_table.h"

enum {
    EXIT_CANNOT_EXECUTE = 126,
    EXIT_NOT_FOUND = 127,
    MAX_DESCRIPTORS = 4096
};

static const char *const host_systems[] = {"/dev", "/proc", "/sys"};
static const char *const harmless_devices[] = {"/dev/null",   "/dev/zero",    "/dev/full",
                                               "/dev/random", "/dev/urandom", "/dev/tty"};
static const struct {
    const char *path, *target;
} device_links[] = {
    {"dev/fd", "/proc/self/fd"},
    {"dev/stdin", "fd/0"},
    {"dev/stdout", "fd/1"},
    {"dev/stderr", "fd/2"},
};

static struct entry_failure *failure;
static jmp_buf *on_failure;

static void must(long result, const char *action, const char *object)
{
    if (result >= 0)
        return;
    failure->code = errno;
    failure->action = action;
    memccpy(failure->object, object, '\0', sizeof failure->object - 1);
    if (on_failure)
        longjmp(*on_failure, 1);
    _exit(EXIT_FAILED);
}

static int setting_write(const char *path, const char *text)
{
    scoped(fd_drop) int fd = open(path, O_WRONLY | O_CLOEXEC);
    return fd < 0 ? -1 : fd_write(fd, text, strlen(text));
}

/* Some hosts let the namespaces be made and then refuse their first use. */
static void namespaces_prepare(const struct entry_plan *plan)
{
    failure->namespaces_forbidden = true;
    if (plan->uid_map) {
        setting_write("/proc/self/setgroups", "deny"); /* kernels before 3.19 lack it */
        must(setting_write("/proc/self/uid_map", plan->uid_map), "map", "the user");
        must(setting_write("/proc/self/gid_map", plan->gid_map), "map", "the group");
    }
    must(mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL), "mount", "in a namespace");
    failure->namespaces_forbidden = false;
}

/* Makes `inside` below the working directory, and returns it as a relative path. */
static const char *mount_point_make(const char *inside, bool directory)
{
    const char *relative = inside + strspn(inside, "/");
    char path[PATH_MAX] = "";
    memccpy(path, relative, '\0', sizeof path - 1);
    for (char *slash = path; slash;) {
        if ((slash = strchr(slash + 1, '/')))
            *slash = '\0';
        int made = slash || directory ? mkdir(path, 0755) : mknod(path, S_IFREG | 0644, 0);
        struct stat status;
        if (made < 0 && lstat(path, &status) == 0) {
            errno = ELOOP;
            made = S_ISLNK(status.st_mode) ? -1 : 0;
        }
        must(made, "make the mount point", inside);
        if (slash)
            *slash = '/';
    }
    return relative;
}

/* A namespace may not drop the flags that the host mounted with, so they are repeated. */
static int remount_read_only(const char *path)
{
    static const unsigned long kept[][2] = {
        {ST_NOSUID, MS_NOSUID},   {ST_NODEV, MS_NODEV},           {ST_NOEXEC, MS_NOEXEC},
        {ST_NOATIME, MS_NOATIME}, {ST_NODIRATIME, MS_NODIRATIME}, {ST_RELATIME, MS_RELATIME},
    };
    struct statvfs status;
    if (statvfs(path, &status) < 0)
        return -1;
    unsigned long flags = MS_REMOUNT | MS_BIND | MS_RDONLY;
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        flags |= status.f_flag & kept[i][0] ? kept[i][1] : 0;
    if (!(flags & (MS_NOATIME | MS_RELATIME)))
        flags |= MS_STRICTATIME;
    return mount(NULL, path, NULL, flags, NULL);
}

/* A remount covers one file system, and kernels before 5.12 have no call for a whole tree. */
static void submounts_write_protect(const char *point)
{
    /* Otherwise what the host mounts there later would arrive writable. */
    must(mount(NULL, point, NULL, MS_REC | MS_PRIVATE, NULL), "write-protect", point);
    char root[PATH_MAX];
    must(getcwd(root, sizeof root) ? 0 : -1, "write-protect", point);
    struct mount_table table;
    must(mount_table_open(&table), "read", MOUNT_TABLE_PATH);
    int found = 0;
    while ((found = mount_table_next(&table)) > 0) {
        if (!path_is_under(table.point, root))
            continue;
        const char *below = text_after(text_after(table.point, root), "/");
        if (!below || !path_is_under(below, point) || remount_read_only(below) == 0)
            continue;
        /* Covered by another mount, or closed to this user: the program cannot reach it either. */
        bool is_unreachable = errno == EINVAL || errno == ENOENT || errno == ENOTDIR ||
                              errno == EACCES || errno == ENOTCONN || errno == ESTALE;
        must(is_unreachable ? 0 : -1, "write-protect", below);
    }
    must(found, "read", MOUNT_TABLE_PATH);
    close(table.fd);
}

static void bind_in(const struct sandbox_mount *bind)
{
    const char *host = bind->host, *inside = bind->inside;
    struct stat status;
    must(stat(host, &status), "mount", host);
    const char *point = mount_point_make(inside, S_ISDIR(status.st_mode));
    must(mount(host, point, NULL, MS_BIND | MS_REC, NULL), "mount", host);
    if (bind->writable)
        return;
    must(remount_read_only(point), "write-protect", inside);
    if (S_ISDIR(status.st_mode) && !bind->has_no_submounts)
        submounts_write_protect(point);
}

static void system_bind(const char *path)
{
    if (path_exists(path))
        bind_in(&(struct sandbox_mount){path, path, .writable = true});
}

static void tmpfs_mount(const char *inside, const char *options)
{
    must(mount("tmpfs", mount_point_make(inside, true), "tmpfs", MS_NOSUID, options), "mount",
         inside);
}

static void private_systems_mount(void)
{
    tmpfs_mount("/dev", "mode=755");
    for (size_t i = 0; i < COUNT_OF(harmless_devices); i++)
        system_bind(harmless_devices[i]);
    for (size_t i = 0; i < COUNT_OF(device_links); i++)
        must(symlink(device_links[i].target, device_links[i].path), "make", device_links[i].path);
    tmpfs_mount("/dev/shm", "mode=1777");
    tmpfs_mount("/tmp", "mode=1777");

    /* Read-only, since a build run by root could otherwise write /proc/sys. */
    const char *proc = mount_point_make("/proc", true);
    failure->namespaces_forbidden = true;
    must(mount("proc", proc, "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC | MS_RDONLY, NULL), "mount",
         "/proc");
    failure->namespaces_forbidden = false;
}

static void root_assemble(const struct sandbox *sandbox)
{
    must(mount(sandbox->root, sandbox->root, NULL, MS_BIND | MS_REC, NULL), "mount", sandbox->root);
    must(chdir(sandbox->root), "enter", sandbox->root);
    if (sandbox->reach != SANDBOX_HOST)
        private_systems_mount();
    for (size_t i = 0; sandbox->reach == SANDBOX_HOST && i < COUNT_OF(host_systems); i++)
        system_bind(host_systems[i]);
    list_each (each, &sandbox->mounts)
        bind_in(each);
    if (!sandbox->writable_root)
        must(remount_read_only("."), "write-protect", sandbox->root);
}

static void root_switch(const struct sandbox *sandbox)
{
    if (syscall(SYS_pivot_root, ".", ".") == 0) {
        must(umount2(".", MNT_DETACH), "detach", "the host's files");
    } else { /* diskless nodes run from the initial RAM disk, which cannot be pivoted away */
        must(mount(".", "/", NULL, MS_MOVE, NULL), "switch to", sandbox->root);
        must(chroot("."), "switch to", sandbox->root);
    }
    const char *workdir = sandbox->workdir ? sandbox->workdir : "/";
    must(chdir(workdir), "enter", workdir);
}

static void loopback_raise(void)
{
    scoped(fd_drop) int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING};
    must(fd < 0 ? -1 : ioctl(fd, SIOCSIFFLAGS, &request), "raise", "the loopback interface");
}

static void output_redirect(int log_fd)
{
    must(dup2(log_fd, STDOUT_FILENO), "redirect", "the output");
    must(dup2(log_fd, STDERR_FILENO), "redirect", "the output");
    close(STDIN_FILENO);
    must(open("/dev/null", O_RDONLY), "open", "/dev/null");
    setsid();
}

/* Otherwise uid 0 in the namespace could mount the store's files writable again. */
static void privileges_drop(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    must(prctl(PR_SET_SECUREBITS, SECBIT_NOROOT | SECBIT_NOROOT_LOCKED), "drop", "privileges");
    must(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "drop", "privileges");
    must(syscall(SYS_capset, &header, none), "drop", "privileges");
}

static _Noreturn void program_execute(const struct sandbox *sandbox)
{
    static const char *const no_variables[] = {NULL};
    environ = (char **)(sandbox->env.count ? sandbox->env.items : no_variables);
    const char *program = sandbox->argv.items[0];
    execvp(program, (char *const *)sandbox->argv.items);

    bool missing = errno == ENOENT;
    const char *reason = missing ? ": not found\n" : ": cannot be executed\n";
    fd_write(STDERR_FILENO, program, strlen(program));
    fd_write(STDERR_FILENO, reason, strlen(reason));
    _exit(missing ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE);
}

/* The kernel ends all other processes of the namespace with its process 1. */
static void init_give_up(int number)
{
    (void)number;
    _exit(SANDBOX_OUT_OF_TIME);
}

/* Process 1 keeps its capabilities, which stops the program reading it through /proc. */
static _Noreturn void init_serve(const struct sandbox *sandbox)
{
    umask(022);
    pid_t program = vfork(); /* a second copy of our memory would be made only to be dropped */
    must(program, "start", sandbox->argv.items[0]);
    if (program == 0) {
        privileges_drop();
        sigset_t none;
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, NULL);
        signal(SIGPIPE, SIG_DFL);
        program_execute(sandbox);
    }
    signal(SIGALRM, init_give_up);
    alarm(sandbox->seconds_allowed);
    int status = 0;
    for (pid_t ended = 0; ended != program && ended >= 0;)
        ended = TEMP_FAILURE_RETRY(wait(&status));
    _exit(process_exit_code(status));
}

_Noreturn void sandbox_enter(const struct entry_plan *plan)
{
    const struct sandbox *sandbox = plan->sandbox;
    failure = plan->failure;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (plan->log_fd >= 0)
        output_redirect(plan->log_fd);
    /* First of all, since a program that another thread wrote cannot run while we hold it open. */
    for (int fd = STDERR_FILENO + 1; fd < MAX_DESCRIPTORS; fd++)
        close(fd);
    namespaces_prepare(plan);
    root_assemble(sandbox);
    root_switch(sandbox);
    if (sandbox->reach == SANDBOX_ISOLATED)
        loopback_raise();
    must(sethostname("localhost", strlen("localhost")), "set", "the host name");
    init_serve(sandbox);
}

_Noreturn void sandbox_enter_in_place(const struct entry_plan *plan)
{
    failure = plan->failure;
    on_failure = plan->on_failure;
    namespaces_prepare(plan);
    root_assemble(plan->sandbox);
    root_switch(plan->sandbox);
    program_execute(plan->sandbox);
}
