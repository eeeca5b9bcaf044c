// Reductions and sums across threads, in a fixed order so that results repeat exactly.
#pragma once

#include "common/call.cuh"

namespace bundleops
{

constexpr unsigned WHOLE_WARP = 0xffffffff;
constexpr int MAX_THREADS = 1024;
constexpr int MAX_WARPS = MAX_THREADS / WARP_SIZE;

struct Sum {
    template <typename T>
    __device__ T operator()(T a, T b) const
    {
        return a + b;
    }
};

struct Largest {
    template <typename T>
    __device__ T operator()(T a, T b) const
    {
        return a > b ? a : b;
    }
};

template <typename T, typename Combine>
__device__ T reduce_lanes(T value, int lanes, Combine combine)
{
    for (int distance = lanes / 2; distance > 0; distance /= 2)
        value = combine(value, __shfl_xor_sync(WHOLE_WARP, value, distance));
    return value;
}

// Combines the values of the threads that share a threadIdx.y, and gives each of them the result.
// The whole block must call it; blockDim.x is a power of two, and the block is whole warps.
template <typename T, typename Combine>
__device__ T reduce_row(T value, Combine combine)
{
    __shared__ T partials[MAX_WARPS];
    if (blockDim.x <= WARP_SIZE)
        return reduce_lanes(value, blockDim.x, combine);

    int warps = blockDim.x / WARP_SIZE;
    T *row = partials + threadIdx.y * warps;
    value = reduce_lanes(value, WARP_SIZE, combine);
    if (threadIdx.x % WARP_SIZE == 0)
        row[threadIdx.x / WARP_SIZE] = value;
    __syncthreads();
    value = reduce_lanes(row[threadIdx.x & (warps - 1)], warps, combine);
    __syncthreads();
    return value;
}

// The sum of the values of threads 0 to threadIdx.x. The whole block must call it.
__device__ inline int sum_so_far(int value)
{
    __shared__ int warp_totals[MAX_WARPS];
    int lane = threadIdx.x % WARP_SIZE;
    int warp = threadIdx.x / WARP_SIZE;
    for (int distance = 1; distance < WARP_SIZE; distance *= 2) {
        int earlier = __shfl_up_sync(WHOLE_WARP, value, distance);
        value += lane >= distance ? earlier : 0;
    }
    if (lane == WARP_SIZE - 1)
        warp_totals[warp] = value;
    __syncthreads();
    value += reduce_lanes(lane < warp ? warp_totals[lane] : 0, WARP_SIZE, Sum{});
    __syncthreads();
    return value;
}

} // namespace bundleops
