// Packs: a few neighbouring elements that one thread moves together.
#pragma once

#include "common/bytes.cuh"
#include "common/element.cuh"

namespace bundleops
{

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
        Floats<N> result;
#pragma unroll
        for (int i = 0; i < N; i++) {
            const uint4 &vector = vectors[i / STEP];
            uint32_t words[] = {vector.x, vector.y, vector.z, vector.w};
            result[i] = word_element<T>(words[i % STEP / PER_WORD<T>], i % PER_WORD<T>);
        }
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
        uint32_t words[PER_VECTOR<uint32_t>] = {};
#pragma unroll
        for (int i = 0; i < Shape::STEP; i += PER_WORD<T>)
            words[i / PER_WORD<T>] = word_from<T>(&values[first + i]);
        store_bytes<Shape::WIDTH>(to + first, {words[0], words[1], words[2], words[3]},
                                  (count - first) * int{sizeof(T)});
    }
}

// How many elements of a pack of N exist, when `remaining` are left from its start.
template <int N>
__device__ inline int pack_count(int64_t remaining)
{
    return remaining < N ? static_cast<int>(remaining) : N;
}

} // namespace bundleops
