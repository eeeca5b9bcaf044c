// Finding a token of a padded batch among the packed rows.
#pragma once

#include "attention/move.cuh"

namespace bundleops
{

// Returns NO_ROW for padding.
__device__ inline int64_t packed_row(const bundleops_packing &packing, int64_t sequence,
                                     int64_t position)
{
    if (!packing.offsets)
        return sequence * packing.length + position;
    int64_t row = __ldg(packing.offsets + sequence) + position;
    int64_t end = __ldg(packing.offsets + sequence + 1);
    return row >= 0 && row < end && row < packing.tokens ? row : NO_ROW;
}

inline bool packing_check(Call &call, const bundleops_packing *packing)
{
    if (!call.given("packing", packing))
        return false;
    int64_t padded_rows = call.count("packing", {packing->batch, packing->length});
    call.count("packing", {packing->tokens});
    call.require(packing->offsets || packing->tokens == padded_rows,
                 "without offsets, tokens must be batch * length = %ld, not %ld", padded_rows,
                 packing->tokens);
    call.optional("packing.offsets", packing->offsets);
    return call.ok();
}

} // namespace bundleops
