// Settings of the sampler, which hold for the whole batch or differ between its sequences.
#pragma once

#include <math.h>

#include "common/call.cuh"

namespace bundleops
{

__device__ inline float setting_at(const bundleops_setting &setting, int64_t sequence)
{
    return setting.per_sequence ? setting.per_sequence[sequence] : setting.value;
}

inline void setting_check(Call &call, const char *name, const bundleops_setting &setting,
                          bool in_range, const char *range)
{
    call.require(setting.per_sequence || (in_range && isfinite(setting.value)),
                 "%s is %g; it must be %s", name, setting.value, range);
    call.optional(name, setting.per_sequence);
}

} // namespace bundleops
