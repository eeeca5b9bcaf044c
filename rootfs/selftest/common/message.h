/* The self-test's processes talk in lines of tab-separated fields, the first of which is a verb.
 * docs/selftest.md lists the verbs. */
#ifndef SELFTEST_MESSAGE_H
#define SELFTEST_MESSAGE_H

#include "common/text.h"

enum {
    MESSAGE_MAX_LENGTH = 8192,
    MESSAGE_MAX_FIELDS = 12,
    /* Where a task finds its socket to the supervisor. */
    CHANNEL_FD = 3,
};

/* Fields that the line lacks are empty, never NULL. */
struct message {
    const char *verb;
    const char *field[MESSAGE_MAX_FIELDS];
};

/* Splits the line in place. */
struct message message_parse(char *line);
bool message_is(const struct message *message, const char *verb);
/* Sends one line over a socket, adding the newline. False if the other side has gone. */
bool message_send(int fd, const char *format, ...) PRINTF_LIKE(2);
/* A copy of free text that is safe as one field. */
char *message_field(const char *text);

struct line_reader {
    int fd;
    bool at_end;
    size_t start, end;
    char buffer[MESSAGE_MAX_LENGTH + 1];
};

/* Reads once. False if that brought nothing: at_end then says whether more can come. */
bool line_reader_fill(struct line_reader *reader);
/* The next buffered line, valid until the next fill, or NULL. Overlong lines come in pieces. */
char *line_reader_next(struct line_reader *reader);

#endif
