// The element types, and packs: a few neighbouring elements that one thread moves together.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <type_traits>

#include "bundleops.h"
#include "common/bytes.cuh"

namespace bundleops
{

// Calls `action` with a value of the C++ type that stands for a floating-point dtype.
template <typename Action>
void with_float_type(bundleops_dtype dtype, Action action)
{
    if (dtype == BUNDLEOPS_FLOAT32)
        action(float{});
    else if (dtype == BUNDLEOPS_FLOAT16)
        action(__half{});
    else if (dtype == BUNDLEOPS_BFLOAT16)
        action(__nv_bfloat16{});
}

// Rounds to nearest, ties to even. int8 saturates symmetrically, and takes NaN as 0.
template <typename T>
__device__ inline T round_to(float value)
{
    if constexpr (std::is_same_v<T, int8_t>)
        return max(-INT8_MAX, min(__float2int_rn(value), INT8_MAX));
    else
        return T(value);
}

template <typename T>
constexpr int PER_VECTOR = VECTOR_BYTES / sizeof(T);

template <int N>
struct Floats {
    float values[N];

    __device__ float &operator[](int i)
    {
        return values[i];
    }

    __device__ Floats times(float factor) const
    {
        Floats result;
#pragma unroll
        for (int i = 0; i < N; i++)
            result[i] = values[i] * factor;
        return result;
    }
};

// A pack holds raw bytes and converts them apart from the load, so that a thread can have several
// loads in flight before it waits for the first.
template <typename T, int N = PER_VECTOR<T>>
struct Pack {
    static constexpr int BYTES = N * sizeof(T);
    static constexpr int WIDTH = BYTES < VECTOR_BYTES ? BYTES : VECTOR_BYTES;
    static constexpr int VECTORS = BYTES / WIDTH;
    static constexpr int STEP = N / VECTORS;

    uint4 vectors[VECTORS];

    // Reads min(count, N) elements; the rest are zero.
    __device__ static Pack load(const T *from, int count)
    {
        Pack pack;
#pragma unroll
        for (int i = 0; i < VECTORS; i++)
            pack.vectors[i] =
                load_bytes<WIDTH>(from + i * STEP, (count - i * STEP) * int{sizeof(T)});
        return pack;
    }

    __device__ Floats<N> floats() const
    {
        T elements[N];
        memcpy(static_cast<void *>(elements), vectors, BYTES);
        Floats<N> result;
#pragma unroll
        for (int i = 0; i < N; i++)
            result[i] = static_cast<float>(elements[i]);
        return result;
    }
};

// Rounds and writes min(count, N) elements.
template <typename T, int N>
__device__ inline void store_floats(T *to, Floats<N> values, int count)
{
    using Shape = Pack<T, N>;
#pragma unroll
    for (int first = 0; first < N; first += Shape::STEP) {
        T elements[Shape::STEP];
#pragma unroll
        for (int i = 0; i < Shape::STEP; i++)
            elements[i] = round_to<T>(values[first + i]);
        uint4 bytes = {};
        memcpy(&bytes, elements, sizeof elements);
        store_bytes<Shape::WIDTH>(to + first, bytes, (count - first) * int{sizeof(T)});
    }
}

// How many elements of a pack of N exist, when `remaining` are left from its start.
template <int N>
__device__ inline int pack_count(int64_t remaining)
{
    return remaining < N ? static_cast<int>(remaining) : N;
}

} // namespace bundleops
