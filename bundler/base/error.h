/* Errors travel up as -1 plus a struct error, gain context on the way, and are printed once. */
#ifndef BUNDLE_BASE_ERROR_H
#define BUNDLE_BASE_ERROR_H

#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

enum exit_status {
    EXIT_DONE = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2, /* a wrong call, or a manifest that cannot be read */
    EXIT_RUN_FAILED = 125,
};

struct error {
    const char *message; /* what failed and why; may span lines */
    const char *hint;    /* what to do about it, or NULL */
    int code;            /* the errno behind it, or 0 */
    enum exit_status status;
};

/* Each returns -1, so that a caller can `return fail(...)`. The first three start a new error. */
int fail(struct error *err, const char *format, ...) PRINTF_LIKE(2);
int fail_usage(struct error *err, const char *format, ...) PRINTF_LIKE(2);
int fail_errno(struct error *err, const char *format, ...) PRINTF_LIKE(2);

/* Sets the fix. */
int fail_hint(struct error *err, const char *format, ...) PRINTF_LIKE(2);

/* Puts "context: " before the message. */
int fail_context(struct error *err, const char *format, ...) PRINTF_LIKE(2);

#endif
