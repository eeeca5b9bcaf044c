#include "cli/project_options.h"

#include "base/parallel.h"

int project_open_for(const struct call *call, struct project *project, struct error *err)
{
    parallel_set_jobs(call_number(call, "jobs"));
    struct project_options options = {.update = call_flag(call, "update"),
                                      .locked = call_flag(call, "locked"),
                                      .offline = call_flag(call, "offline"),
                                      .from_dir = call_value(call, "from"),
                                      .channel_alias = call_value(call, "channel-alias")};
    return project_open(call->operands.items[0], &options, project, err);
}
