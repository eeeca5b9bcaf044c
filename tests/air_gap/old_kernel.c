/* Usage: old_kernel PROGRAM [ARG...]. Runs it with all that came after Linux 3.10 missing. */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NEWEST_CALL SYS_finit_module
#define NEWEST_PRCTL PR_GET_TID_ADDRESS
#define TMPFILE_BIT (O_TMPFILE & ~O_DIRECTORY)

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define UNLESS(test, value, skip) BPF_JUMP(BPF_JMP | (test) | BPF_K, value, 0, skip)
#define REFUSE BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS)
#define REFUSE_ARGUMENT(call, index, test, value)                                                  \
    LOAD(nr), UNLESS(BPF_JEQ, call, 3), LOAD(args[index]), UNLESS(test, value, 1), REFUSE

static struct sock_filter rules[] = {
    LOAD(nr),
    UNLESS(BPF_JGT, NEWEST_CALL, 1),
    REFUSE,
    REFUSE_ARGUMENT(SYS_open, 1, BPF_JSET, TMPFILE_BIT),
    REFUSE_ARGUMENT(SYS_openat, 2, BPF_JSET, TMPFILE_BIT),
    REFUSE_ARGUMENT(SYS_fcntl, 1, BPF_JEQ, F_OFD_GETLK),
    REFUSE_ARGUMENT(SYS_fcntl, 1, BPF_JEQ, F_OFD_SETLK),
    REFUSE_ARGUMENT(SYS_fcntl, 1, BPF_JEQ, F_OFD_SETLKW),
    REFUSE_ARGUMENT(SYS_prctl, 0, BPF_JGT, NEWEST_PRCTL),
    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
};

int main(int argc, char **argv)
{
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    if (argc > 1 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0)
        execvp(argv[1], argv + 1);
    perror("old_kernel");
    return 1;
}
