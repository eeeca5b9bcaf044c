#include "common/reply.h"

#include <stdlib.h>

static const char *const status_names[] = {
    [STATUS_SKIP] = "skip",
    [STATUS_PASS] = "pass",
    [STATUS_WARN] = "warn",
    [STATUS_FAIL] = "fail",
};

const char *status_name(enum status status)
{
    return status_names[status];
}

enum status status_from_name(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(status_names); i++)
        if (text_equal(name, status_names[i]))
            return (enum status)i;
    return STATUS_FAIL;
}

void reply_finding(const char *part, enum status status, const char *fix, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *detail = text_vformat(format, arguments);
    va_end(arguments);
    reply("finding\t%s\t%s\t%s\t%s", message_field(part), status_name(status),
          message_field(detail), message_field(fix));
    free(detail);
}

void reply_cuda_error(const char *part, int code, const char *detail)
{
    reply("cuda-error\t%s\t%d\t%s", message_field(part), code, message_field(detail));
}

void reply_doing(const char *step)
{
    char *field = message_field(step);
    reply("doing\t%s", field);
    free(field);
}
