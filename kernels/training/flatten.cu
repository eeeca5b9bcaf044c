// Copies between many tensors and one flat buffer. Tensors of odd sizes leave the two sides out of
// step, so the source is realigned in registers and both still move 16 bytes at a time.
#include <limits.h>

#include "common/bytes.cuh"
#include "common/call.cuh"

namespace bundleops
{
namespace
{

constexpr int COPY_THREADS = 256;
constexpr int COPY_CHUNK = COPY_THREADS * VECTOR_BYTES;

// Stores start on a cache line, since a line that two warps share is written twice.
constexpr int CACHE_LINE = 128;

// As many as fit in the 4 KB of a kernel's arguments.
constexpr int COPIES_PER_LAUNCH = 192;

struct CopyBatch {
    char *tensors[COPIES_PER_LAUNCH];
    int64_t flat_offsets[COPIES_PER_LAUNCH + 1];
    int32_t first_blocks[COPIES_PER_LAUNCH];
    int32_t count;
};

// The 16 bytes that start `shift` bytes into the 32 of low and high.
__device__ uint4 realign(uint4 low, uint4 high, int shift)
{
    uint32_t words[] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
    constexpr int WORDS = sizeof words / sizeof *words;
    // Moving by two words and by one keeps every index constant, and so the array in registers.
#pragma unroll
    for (int distance = 2; distance > 0; distance--) {
#pragma unroll
        for (int i = 0; i + distance < WORDS; i++)
            words[i] = shift & (distance * sizeof *words) ? words[i + distance] : words[i];
    }
    int bits = shift % sizeof *words * CHAR_BIT;
    return {__funnelshift_r(words[0], words[1], bits), __funnelshift_r(words[1], words[2], bits),
            __funnelshift_r(words[2], words[3], bits), __funnelshift_r(words[3], words[4], bits)};
}

__device__ void copy_chunk(char *to, const char *from, int64_t size, int64_t chunk)
{
    int lead = reinterpret_cast<uintptr_t>(to) % CACHE_LINE;
    int64_t at = chunk * COPY_CHUNK + threadIdx.x * VECTOR_BYTES - lead;
    int shift = reinterpret_cast<uintptr_t>(from + at) % VECTOR_BYTES;
    int span = shift ? 2 * VECTOR_BYTES : VECTOR_BYTES;
    if (at >= shift && at - shift + span <= size) {
        auto *source = reinterpret_cast<const uint4 *>(from + at - shift);
        *reinterpret_cast<uint4 *>(to + at) =
            shift ? realign(source[0], source[1], shift) : *source;
        return;
    }
    // At either end, aligned loads would stray outside the source.
    int64_t start = max(at, int64_t{0});
    int64_t edge = min(at + VECTOR_BYTES, size) - start;
    if (edge > 0)
        store_pieces(to + start, load_pieces(from + start, edge), edge);
}

__global__ void __launch_bounds__(COPY_THREADS)
    copy_batch(CopyBatch batch, char *flat, bool to_flat)
{
    int block = blockIdx.x;
    int index = 0;
    for (int end = batch.count; end - index > 1;) {
        int middle = (index + end) / 2;
        if (batch.first_blocks[middle] <= block)
            index = middle;
        else
            end = middle;
    }
    char *tensor = batch.tensors[index];
    char *part = flat + batch.flat_offsets[index];
    copy_chunk(to_flat ? part : tensor, to_flat ? tensor : part,
               batch.flat_offsets[index + 1] - batch.flat_offsets[index],
               block - batch.first_blocks[index]);
}

void copy_check(Call &call, const void *flat, const void *const *tensors, const int64_t *counts,
                int64_t tensor_count, size_t element_size)
{
    if (call.count("tensors", {tensor_count}) == 0)
        return;
    call.given("tensors", tensors);
    call.given("counts", counts);
    int64_t total = 0;
    for (int64_t i = 0; i < tensor_count && call.ok(); i++) {
        total = call.count("flat", {total + call.count("a tensor", {counts[i]})});
        call.array("a tensor", tensors[i], counts[i], element_size);
    }
    call.array("flat", flat, total, element_size);
}

bundleops_status copy_all(Call &call, const void *flat, const void *const *tensors,
                          const int64_t *counts, int64_t tensor_count, bundleops_dtype dtype,
                          bool to_flat)
{
    size_t element_size = call.any_dtype(dtype);
    copy_check(call, flat, tensors, counts, tensor_count, element_size);

    char *flat_bytes = static_cast<char *>(const_cast<void *>(flat));
    int64_t offset = 0;
    for (int64_t next = 0; next < tensor_count && call.ok();) {
        CopyBatch batch = {};
        int64_t blocks = 0;
        for (; next < tensor_count && batch.count < COPIES_PER_LAUNCH; next++, batch.count++) {
            char *tensor = static_cast<char *>(const_cast<void *>(tensors[next]));
            int64_t size = counts[next] * element_size;
            int lead =
                reinterpret_cast<uintptr_t>(to_flat ? flat_bytes + offset : tensor) % CACHE_LINE;
            batch.tensors[batch.count] = tensor;
            batch.flat_offsets[batch.count] = offset;
            batch.first_blocks[batch.count] = blocks;
            blocks += size ? divide_up(lead + size, COPY_CHUNK) : 0;
            offset += size;
        }
        batch.flat_offsets[batch.count] = offset;
        call.launch(copy_batch, blocks, COPY_THREADS, batch, flat_bytes, to_flat);
    }
    return call.status();
}

} // namespace
} // namespace bundleops

using namespace bundleops;

bundleops_status bundleops_flatten(void *flat, const void *const *tensors, const int64_t *counts,
                                   int64_t tensor_count, bundleops_dtype dtype,
                                   bundleops_stream stream)
{
    Call call(__func__, stream);
    return copy_all(call, flat, tensors, counts, tensor_count, dtype, true);
}

bundleops_status bundleops_unflatten(void *const *tensors, const void *flat, const int64_t *counts,
                                     int64_t tensor_count, bundleops_dtype dtype,
                                     bundleops_stream stream)
{
    Call call(__func__, stream);
    return copy_all(call, flat, tensors, counts, tensor_count, dtype, false);
}
