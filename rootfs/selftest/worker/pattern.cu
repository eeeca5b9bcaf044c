#include "worker/pattern.h"

#include <stdint.h>

namespace
{

constexpr unsigned BLOCK_THREADS = 256;
constexpr size_t MAX_BLOCKS = 4096;
/* Every whole number up to these is exact in the type. */
constexpr unsigned BF16_EXACT = 1U << 8;
constexpr unsigned FP32_EXACT = 1U << 24;
/* A bf16 is the upper half of an fp32. */
constexpr unsigned BF16_SHIFT = 16;

__device__ unsigned long long wrong_count;

__device__ uint32_t scramble(uint64_t x)
{
    constexpr uint64_t GOLDEN_RATIO = 0x9E3779B97F4A7C15ULL;
    x *= GOLDEN_RATIO;
    x ^= x >> 32;
    return (x * GOLDEN_RATIO) >> 32;
}

__device__ unsigned source_value(const pattern &data, int source, size_t index)
{
    unsigned exact = data.bf16 ? BF16_EXACT : FP32_EXACT;
    /* With more ranks than the type can count, they take turns to add something. */
    unsigned turns = (data.terms + exact - 1) / exact;
    if (turns > 1 && (source + index) % turns != 0)
        return 0;
    unsigned largest = max(1U, exact / data.terms);
    uint64_t stream = scramble((uint64_t{data.seed} << 32) + source + 1);
    return scramble((stream << 32) + index) % (largest + 1);
}

__device__ float expected_value(const pattern &data, size_t position)
{
    int first = data.first_source + static_cast<int>(position / data.chunk);
    size_t index = data.offset + position % data.chunk;
    unsigned sum = 0;
    for (int source = first; source < first + data.sources; source++)
        sum += source_value(data, source, index);
    return static_cast<float>(sum);
}

__device__ size_t first_position()
{
    return size_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

__device__ size_t grid_threads()
{
    return size_t{gridDim.x} * blockDim.x;
}

__global__ void fill(void *buffer, size_t count, pattern data)
{
    for (size_t i = first_position(); i < count; i += grid_threads()) {
        float value = expected_value(data, i);
        if (data.bf16)
            static_cast<uint16_t *>(buffer)[i] = __float_as_uint(value) >> BF16_SHIFT;
        else
            static_cast<float *>(buffer)[i] = value;
    }
}

__global__ void count_wrong(const void *buffer, size_t count, pattern data)
{
    unsigned long long wrong = 0;
    for (size_t i = first_position(); i < count; i += grid_threads()) {
        uint32_t bits = data.bf16 ? uint32_t{static_cast<const uint16_t *>(buffer)[i]} << BF16_SHIFT
                                  : static_cast<const uint32_t *>(buffer)[i];
        wrong += bits != __float_as_uint(expected_value(data, i));
    }
    if (wrong)
        atomicAdd(&wrong_count, wrong);
}

unsigned blocks_for(size_t count)
{
    size_t blocks = (count + BLOCK_THREADS - 1) / BLOCK_THREADS;
    return blocks < MAX_BLOCKS ? blocks : MAX_BLOCKS;
}

} // namespace

pattern pattern_plain(unsigned seed)
{
    pattern data = {};
    data.seed = seed;
    data.terms = 1;
    data.sources = 1;
    data.chunk = SIZE_MAX;
    return data;
}

cudaError_t pattern_fill(void *buffer, size_t count, pattern data)
{
    fill<<<blocks_for(count), BLOCK_THREADS>>>(buffer, count, data);
    return cudaGetLastError();
}

cudaError_t pattern_count_wrong(const void *buffer, size_t count, pattern data,
                                unsigned long long *wrong)
{
    *wrong = 0;
    cudaError_t error = cudaMemcpyToSymbol(wrong_count, wrong, sizeof *wrong);
    if (error != cudaSuccess)
        return error;
    count_wrong<<<blocks_for(count), BLOCK_THREADS>>>(buffer, count, data);
    error = cudaGetLastError();
    if (error != cudaSuccess)
        return error;
    return cudaMemcpyFromSymbol(wrong, wrong_count, sizeof *wrong);
}

cudaError_t pattern_poison(void *buffer, size_t bytes)
{
    return cudaMemsetAsync(buffer, UINT8_MAX, bytes);
}
