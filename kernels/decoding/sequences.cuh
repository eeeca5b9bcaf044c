// Reading and checking the text that decoding has produced so far.
#pragma once

#include "common/call.cuh"

namespace bundleops
{

struct Sequence {
    int64_t *tokens;
    int64_t length, prompt_length;
};

__device__ inline Sequence sequence_at(const bundleops_sequences &sequences, int64_t index)
{
    int64_t length = clamp_length(sequences.lengths[index], sequences.capacity);
    int64_t prompt_length = sequences.prompt_lengths ? sequences.prompt_lengths[index] : 0;
    return {sequences.tokens + index * sequences.capacity, length,
            clamp_length(prompt_length, length)};
}

inline bool sequences_check(Call &call, const bundleops_sequences *sequences)
{
    if (!call.given("sequences", sequences))
        return false;
    int64_t count = call.count("sequences", {sequences->batch, sequences->capacity});
    call.require(sequences->capacity <= INT32_MAX, "a capacity of %ld is beyond int32 lengths",
                 sequences->capacity);
    call.array("sequences.tokens", sequences->tokens, count);
    call.array("sequences.lengths", sequences->lengths, sequences->batch);
    call.optional("sequences.prompt_lengths", sequences->prompt_lengths);
    return call.ok();
}

} // namespace bundleops
