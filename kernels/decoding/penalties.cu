// Repetition, frequency and presence penalties. A block counts one slice of the vocabulary in
// shared memory, so no workspace is needed and only the logits of tokens that occur are touched.
#include "common/pack.cuh"
#include "decoding/sequences.cuh"
#include "decoding/setting.cuh"

namespace bundleops
{
namespace
{

constexpr int PENALTY_THREADS = 512;
constexpr int SLICE = 8192;

// A tally's low bits count generated occurrences; its top bit marks one in the prompt.
constexpr uint32_t IN_PROMPT = 1U << 31;

struct Penalties {
    bundleops_setting repetition, frequency, presence;
};

__device__ void tally_slice(uint32_t *tallies, const Sequence &sequence, int64_t first, int size)
{
    for (int i = threadIdx.x; i < size; i += PENALTY_THREADS)
        tallies[i] = 0;
    __syncthreads();
    for (int64_t i = threadIdx.x; i < sequence.length; i += PENALTY_THREADS) {
        int64_t token = sequence.tokens[i];
        if (token < first || token >= first + size)
            continue;
        if (i < sequence.prompt_length)
            atomicOr(&tallies[token - first], IN_PROMPT);
        else
            atomicAdd(&tallies[token - first], 1);
    }
    __syncthreads();
}

template <typename T>
__global__ void __launch_bounds__(PENALTY_THREADS)
    apply_penalties(T *logits, int64_t vocabulary, int slices, bundleops_sequences sequences,
                    Penalties penalties)
{
    __shared__ uint32_t tallies[SLICE];
    int64_t row = blockIdx.x / slices;
    int64_t first = int64_t{blockIdx.x % slices} * SLICE;
    int size = pack_count<SLICE>(vocabulary - first);
    tally_slice(tallies, sequence_at(sequences, row), first, size);

    float repetition = setting_at(penalties.repetition, row);
    float frequency = setting_at(penalties.frequency, row);
    float presence = setting_at(penalties.presence, row);
    logits += row * vocabulary + first;
    for (int i = threadIdx.x; i < size; i += PENALTY_THREADS) {
        if (tallies[i] == 0)
            continue;
        float logit = static_cast<float>(logits[i]);
        logit = logit > 0 ? logit / repetition : logit * repetition;
        if (uint32_t generated = tallies[i] & ~IN_PROMPT)
            logit -= generated * frequency + presence;
        logits[i] = T(logit);
    }
}

} // namespace
} // namespace bundleops

using namespace bundleops;

bundleops_status bundleops_apply_penalties(void *logits, bundleops_dtype dtype, int64_t vocabulary,
                                           const bundleops_sequences *sequences,
                                           bundleops_setting repetition,
                                           bundleops_setting frequency, bundleops_setting presence,
                                           bundleops_stream stream)
{
    Call call(__func__, stream);
    size_t element_size = call.float_dtype(dtype);
    setting_check(call, "repetition", repetition, repetition.value > 0, "positive");
    setting_check(call, "frequency", frequency, true, "finite");
    setting_check(call, "presence", presence, true, "finite");
    if (!sequences_check(call, sequences))
        return call.status();
    call.array("logits", logits, call.count("logits", {sequences->batch, vocabulary}),
               element_size);
    if (!call.ok())
        return call.status();

    int64_t slices = divide_up(vocabulary, SLICE);
    with_float_type(dtype, [&](auto element) {
        using T = decltype(element);
        call.launch(apply_penalties<T>, sequences->batch * slices, PENALTY_THREADS,
                    static_cast<T *>(logits), vocabulary, slices, *sequences,
                    {repetition, frequency, presence});
    });
    return call.status();
}
