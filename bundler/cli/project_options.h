/* The options of commands that start from a manifest. */
#ifndef BUNDLE_CLI_PROJECT_OPTIONS_H
#define BUNDLE_CLI_PROJECT_OPTIONS_H

#include "cli/command.h"
#include "pipeline/project.h"

/* clang-format off */
#define OPTION_LOCKED \
    {.name = "locked", .help = "fail instead of writing a missing or stale lock"}
#define OPTION_OFFLINE \
    {.name = "offline", .help = "make no network request"}
#define OPTION_FROM \
    {.name = "from", .value = "DIR", .help = "take packages from what `bundle fetch` wrote"}
#define OPTION_CHANNEL_ALIAS \
    {.name = "channel-alias", .value = "URL", .help = "the mirror that holds named channels"}
#define OPTION_JOBS \
    {.name = "jobs", .letter = 'j', .value = "N", .help = "how many cores to use (default: all)"}
/* clang-format on */

/* Opens the first operand with whichever of these options, and --update, the call has. */
int project_open_for(const struct call *call, struct project *project, struct error *err);

#endif
