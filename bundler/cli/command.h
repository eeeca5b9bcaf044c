/* A command's description drives its parsing, its help, the man page and the completions. */
#ifndef BUNDLE_CLI_COMMAND_H
#define BUNDLE_CLI_COMMAND_H

#include "base/map.h"
#include "base/text.h"

struct command_option {
    const char *name;  /* without dashes */
    char letter;       /* or 0 */
    const char *value; /* "FILE", "DIR", "N", "oci|sif|squashfs" (checked); NULL for a flag */
    const char *help;
    bool required;
};

#define OPTION_JSON                                                                                \
    {                                                                                              \
        .name = "json", .help = "print the result as JSON"                                         \
    }

struct call {
    text_list operands;
    struct map options;
};

struct command {
    const char *name;
    const char *operands; /* "MANIFEST", "OLD NEW", "FILE [ARG...]" */
    size_t fewest_operands, most_operands;
    bool options_end_at_operand; /* what follows the first operand is for another program */
    const char *summary;         /* one line */
    const char *description;
    const char *examples;                 /* one a line */
    const struct command_option *options; /* ends with {0} */
    /* Returns the exit status, or -1 to have `err` printed and its status used. */
    int (*run)(const struct call *call, struct error *err);
};

const char *call_value(const struct call *call, const char *option); /* NULL when not given */
bool call_flag(const struct call *call, const char *option);

#endif
