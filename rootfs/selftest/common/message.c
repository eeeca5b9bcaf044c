#include "common/message.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* Leaves room in a line for several such fields and for the envelope of a relayed message. */
enum {
    FIELD_MAX_LENGTH = 2000
};

struct message message_parse(char *line)
{
    struct message message = {.verb = strsep(&line, "\t")};
    for (size_t i = 0; i < MESSAGE_MAX_FIELDS; i++)
        message.field[i] = line ? strsep(&line, "\t") : "";
    return message;
}

bool message_is(const struct message *message, const char *verb)
{
    return text_equal(message->verb, verb);
}

bool message_send(int fd, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *line = text_vformat(format, arguments);
    va_end(arguments);

    size_t length = strnlen(line, MESSAGE_MAX_LENGTH - 1);
    line[length++] = '\n';
    size_t sent = 0;
    while (sent < length) {
        ssize_t count = TEMP_FAILURE_RETRY(send(fd, line + sent, length - sent, MSG_NOSIGNAL));
        if (count < 0)
            break;
        sent += (size_t)count;
    }
    free(line);
    return sent == length;
}

char *message_field(const char *text)
{
    char *field = text_format("%.*s", FIELD_MAX_LENGTH, text);
    for (char *c = field; *c; c++)
        if ((unsigned char)*c < ' ')
            *c = ' ';
    return field;
}

bool line_reader_fill(struct line_reader *reader)
{
    reader->end -= reader->start;
    memmove(reader->buffer, reader->buffer + reader->start, reader->end);
    reader->start = 0;

    ssize_t count = TEMP_FAILURE_RETRY(
        read(reader->fd, reader->buffer + reader->end, MESSAGE_MAX_LENGTH - reader->end));
    if (count > 0)
        reader->end += (size_t)count;
    else if (count == 0 || errno != EAGAIN)
        reader->at_end = true;
    return count > 0;
}

char *line_reader_next(struct line_reader *reader)
{
    char *line = reader->buffer + reader->start;
    size_t available = reader->end - reader->start;
    char *newline = memchr(line, '\n', available);
    if (newline) {
        *newline = '\0';
        reader->start += (size_t)(newline - line) + 1;
        return line;
    }
    if (available == MESSAGE_MAX_LENGTH || (available > 0 && reader->at_end)) {
        line[available] = '\0';
        reader->start = reader->end;
        return line;
    }
    return NULL;
}
