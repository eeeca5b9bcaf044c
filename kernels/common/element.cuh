// The element types, and their conversion to and from float.
//
// Elements are converted a 32-bit word at a time. Given an array of narrow elements instead, the
// compiler splits each word straight after its load, which makes every load wait for the last.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <limits.h>
#include <type_traits>

#include "bundleops.h"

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

template <typename T>
constexpr int PER_WORD = sizeof(uint32_t) / sizeof(T);

template <typename T>
__device__ inline float word_element(uint32_t word, int index)
{
    constexpr int BITS = sizeof(T) * CHAR_BIT;
    if constexpr (std::is_same_v<T, float>)
        return __uint_as_float(word);
    else if constexpr (std::is_same_v<T, __nv_bfloat16>) // the upper half of a float
        return __uint_as_float(index ? word >> BITS << BITS : word << BITS);
    else if constexpr (std::is_same_v<T, __half>)
        return index ? __high2float(reinterpret_cast<__half2 &>(word))
                     : __low2float(reinterpret_cast<__half2 &>(word));
    else
        return static_cast<T>(word >> index * BITS);
}

// Saturates symmetrically, and takes NaN as 0.
__device__ inline uint32_t int8_bits(float value)
{
    return max(-INT8_MAX, min(__float2int_rn(value), INT8_MAX));
}

// Rounds PER_WORD<T> values to nearest, ties to even.
template <typename T>
__device__ inline uint32_t word_from(const float *values)
{
    if constexpr (std::is_same_v<T, float>) {
        return __float_as_uint(values[0]);
    } else if constexpr (std::is_same_v<T, __nv_bfloat16>) {
        __nv_bfloat162 pair = __floats2bfloat162_rn(values[0], values[1]);
        return reinterpret_cast<uint32_t &>(pair);
    } else if constexpr (std::is_same_v<T, __half>) {
        __half2 pair = __floats2half2_rn(values[0], values[1]);
        return reinterpret_cast<uint32_t &>(pair);
    } else {
        constexpr int LOW_BYTES = 0x40, LOW_HALVES = 0x5410; // of the two operands
        return __byte_perm(__byte_perm(int8_bits(values[0]), int8_bits(values[1]), LOW_BYTES),
                           __byte_perm(int8_bits(values[2]), int8_bits(values[3]), LOW_BYTES),
                           LOW_HALVES);
    }
}

// 1 / scale, as nvcc computes it for a normal number, without its branch for the others. Those give
// NaN, and so quantise to 0.
__device__ inline float scale_inverse(float scale)
{
    float estimate;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(estimate) : "f"(scale));
    return fmaf(estimate, -fmaf(scale, estimate, -1), estimate);
}

} // namespace bundleops
