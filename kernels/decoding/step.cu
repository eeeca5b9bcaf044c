// The bookkeeping between two steps of decoding, kept on the GPU so that a graph can replay it.
#include "common/reduce.cuh"
#include "decoding/sequences.cuh"

namespace bundleops
{
namespace
{

constexpr int STEP_THREADS = 256;
constexpr int64_t NO_POSITION = -1;

__global__ void advance(int64_t *input_ids, int64_t *positions, bundleops_sequences sequences,
                        const int64_t *sampled, const uint8_t *finished, int64_t pad_token)
{
    int64_t row = int64_t{blockIdx.x} * STEP_THREADS + threadIdx.x;
    if (row >= sequences.batch)
        return;
    Sequence sequence = sequence_at(sequences, row);
    bool grows = sequence.length < sequences.capacity && !(finished && finished[row]);
    int64_t token = grows ? sampled[row] : pad_token;
    if (grows) {
        sequence.tokens[sequence.length] = token;
        sequences.lengths[row] = sequence.length + 1;
    }
    input_ids[row] = token;
    if (positions)
        positions[row] = grows ? sequence.length : NO_POSITION;
}

struct StopRules {
    const int32_t *max_lengths;
    const int64_t *stops;
    int64_t stop_count, stop_length;
};

__device__ bool ends_with(const Sequence &sequence, const int64_t *stop, int64_t stop_length)
{
    int64_t length = 0;
    while (length < stop_length && stop[length] >= 0)
        length++;
    if (length == 0 || length > sequence.length - sequence.prompt_length)
        return false;
    const int64_t *tail = sequence.tokens + sequence.length - length;
    for (int64_t i = 0; i < length; i++)
        if (tail[i] != stop[i])
            return false;
    return true;
}

// Runs as one block, so that it can count without a second launch.
__global__ void __launch_bounds__(MAX_THREADS)
    detect_stop(uint8_t *finished, int32_t *running, bundleops_sequences sequences, StopRules rules)
{
    int unfinished = 0;
    for (int64_t row = threadIdx.x; row < sequences.batch; row += blockDim.x) {
        Sequence sequence = sequence_at(sequences, row);
        bool stops = finished[row] || sequence.length == sequences.capacity ||
                     (rules.max_lengths && sequence.length >= rules.max_lengths[row]);
        for (int64_t i = 0; i < rules.stop_count && !stops; i++)
            stops = ends_with(sequence, rules.stops + i * rules.stop_length, rules.stop_length);
        finished[row] = stops;
        unfinished += !stops;
    }
    unfinished = reduce_row(unfinished, Sum{});
    if (running && threadIdx.x == 0)
        *running = unfinished;
}

} // namespace
} // namespace bundleops

using namespace bundleops;

bundleops_status bundleops_advance(int64_t *input_ids, int64_t *positions,
                                   const bundleops_sequences *sequences, const int64_t *sampled,
                                   const uint8_t *finished, int64_t pad_token,
                                   bundleops_stream stream)
{
    Call call(__func__, stream);
    if (!sequences_check(call, sequences))
        return call.status();
    call.array("input_ids", input_ids, sequences->batch);
    call.array("sampled", sampled, sequences->batch);
    call.optional("positions", positions);
    call.optional("finished", finished);
    call.launch(advance, divide_up(sequences->batch, STEP_THREADS), STEP_THREADS, input_ids,
                positions, *sequences, sampled, finished, pad_token);
    return call.status();
}

bundleops_status bundleops_detect_stop(uint8_t *finished, int32_t *running,
                                       const bundleops_sequences *sequences,
                                       const int32_t *max_lengths, const int64_t *stops,
                                       int64_t stop_count, int64_t stop_length,
                                       bundleops_stream stream)
{
    Call call(__func__, stream);
    int64_t stop_tokens = call.count("stops", {stop_count, stop_length});
    if (!sequences_check(call, sequences))
        return call.status();
    call.array("finished", finished, sequences->batch);
    call.array("stops", stops, stop_tokens);
    call.optional("running", running);
    call.optional("max_lengths", max_lengths);
    if (sequences->batch > 0 || running)
        call.launch(detect_stop, 1, MAX_THREADS, finished, running, *sequences,
                    {max_lengths, stops, stop_count, stop_length});
    return call.status();
}
