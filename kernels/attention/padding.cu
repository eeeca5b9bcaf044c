// Between a padded batch and its tokens laid end to end.
#include "attention/packing.cuh"
#include "common/reduce.cuh"

namespace bundleops
{
namespace
{

constexpr int PADDING_THREADS = 256;

// Runs as one block.
__global__ void __launch_bounds__(MAX_THREADS)
    sum_lengths(int32_t *offsets, const int32_t *lengths, int64_t batch, int64_t length)
{
    if (threadIdx.x == 0)
        offsets[0] = 0;
    int total = 0;
    for (int64_t first = 0; first < batch; first += blockDim.x) {
        int64_t sequence = first + threadIdx.x;
        int own = sequence < batch ? clamp_length(lengths[sequence], length) : 0;
        int end = total + sum_so_far(own);
        if (sequence < batch)
            offsets[sequence + 1] = end;
        total += reduce_row(own, Sum{});
    }
}

__global__ void count_padding(int32_t *padding_before, bundleops_packing packing, Divisor length)
{
    int64_t padded_row = int64_t{blockIdx.x} * PADDING_THREADS + threadIdx.x;
    auto [sequence, position] = length.divide(padded_row);
    if (sequence >= packing.batch)
        return;
    int64_t row = packed_row(packing, sequence, position);
    if (row != NO_ROW)
        padding_before[row] = padded_row - row;
}

// Goes through the padded rows, in either direction.
struct PaddingRoute {
    const void *packed, *padded;
    bundleops_packing packing;
    Divisor length;
    bool to_packed;

    __device__ Move operator()(int64_t row) const
    {
        auto [sequence, position] = length.divide(row);
        RowRef in_packed = {packed, packed_row(packing, sequence, position)};
        RowRef in_padded = {padded, row};
        return to_packed ? Move{in_packed, in_padded} : Move{in_padded, in_packed};
    }
};

struct LastTokenRoute {
    const void *last, *packed;
    bundleops_packing packing;

    __device__ Move operator()(int64_t sequence) const
    {
        int64_t length = packing.length;
        if (packing.offsets)
            length = int64_t{packing.offsets[sequence + 1]} - packing.offsets[sequence];
        int64_t row = length > 0 ? packed_row(packing, sequence, length - 1) : NO_ROW;
        return {{last, sequence}, {packed, row}};
    }
};

bundleops_status move_padding(Call &call, const void *packed, const void *padded,
                              bundleops_dtype dtype, const bundleops_packing *packing,
                              int64_t width, bool to_packed)
{
    size_t element_size = call.any_dtype(dtype);
    if (!packing_check(call, packing))
        return call.status();
    call.array("packed", packed, call.count("packed", {packing->tokens, width}), element_size);
    call.array("padded", padded, call.count("padded", {packing->batch, packing->length, width}),
               element_size);
    if (call.ok())
        move_rows(call, PaddingRoute{packed, padded, *packing, Divisor(packing->length), to_packed},
                  packing->batch * packing->length, width * element_size);
    return call.status();
}

} // namespace
} // namespace bundleops

using namespace bundleops;

bundleops_status bundleops_padding_offsets(int32_t *offsets, int32_t *padding_before,
                                           const int32_t *lengths, int64_t batch, int64_t length,
                                           int64_t tokens, bundleops_stream stream)
{
    Call call(__func__, stream);
    int64_t padded_rows = call.count("the batch", {batch, length});
    call.count("padding_before", {tokens});
    call.require(padded_rows <= INT32_MAX, "%ld tokens are too many for int32 offsets",
                 padded_rows);
    call.array("offsets", offsets, 1);
    call.array("lengths", lengths, batch);
    call.optional("padding_before", padding_before);

    call.launch(sum_lengths, 1, MAX_THREADS, offsets, lengths, batch, length);
    if (call.ok() && padding_before)
        call.launch(count_padding, divide_up(padded_rows, PADDING_THREADS), PADDING_THREADS,
                    padding_before, {offsets, batch, length, tokens}, Divisor(length));
    return call.status();
}

bundleops_status bundleops_remove_padding(void *packed, const void *padded, bundleops_dtype dtype,
                                          const bundleops_packing *packing, int64_t width,
                                          bundleops_stream stream)
{
    Call call(__func__, stream);
    return move_padding(call, packed, padded, dtype, packing, width, true);
}

bundleops_status bundleops_rebuild_padding(void *padded, const void *packed, bundleops_dtype dtype,
                                           const bundleops_packing *packing, int64_t width,
                                           bundleops_stream stream)
{
    Call call(__func__, stream);
    return move_padding(call, packed, padded, dtype, packing, width, false);
}

bundleops_status bundleops_last_tokens(void *last, const void *packed, bundleops_dtype dtype,
                                       const bundleops_packing *packing, int64_t width,
                                       bundleops_stream stream)
{
    Call call(__func__, stream);
    size_t element_size = call.any_dtype(dtype);
    if (!packing_check(call, packing))
        return call.status();
    call.array("last", last, call.count("last", {packing->batch, width}), element_size);
    call.array("packed", packed, call.count("packed", {packing->tokens, width}), element_size);
    if (call.ok())
        move_rows(call, LastTokenRoute{last, packed, *packing}, packing->batch,
                  width * element_size);
    return call.status();
}
