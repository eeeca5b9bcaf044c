// Loads and stores of up to 16 bytes: one instruction where the address allows, pieces elsewhere.
#pragma once

#include <stdint.h>
#include <string.h>

namespace bundleops
{

constexpr int VECTOR_BYTES = sizeof(uint4);

template <typename Piece>
__device__ inline uint4 load_as(const void *from, int size)
{
    constexpr int PIECES = VECTOR_BYTES / sizeof(Piece);
    Piece pieces[PIECES];
#pragma unroll
    for (int i = 0; i < PIECES; i++)
        pieces[i] = i * int{sizeof(Piece)} < size ? static_cast<const Piece *>(from)[i] : 0;
    uint4 bytes;
    memcpy(&bytes, pieces, sizeof bytes);
    return bytes;
}

template <typename Piece>
__device__ inline void store_as(void *to, uint4 bytes, int size)
{
    constexpr int PIECES = VECTOR_BYTES / sizeof(Piece);
    Piece pieces[PIECES];
    memcpy(pieces, &bytes, sizeof bytes);
#pragma unroll
    for (int i = 0; i < PIECES; i++)
        if (i * int{sizeof(Piece)} < size)
            static_cast<Piece *>(to)[i] = pieces[i];
}

template <typename Piece>
__device__ inline bool divides_into(const void *address, int size)
{
    return (reinterpret_cast<uintptr_t>(address) | size) % sizeof(Piece) == 0;
}

// The rare paths stay out of line, which keeps kernels small and quick to compile.
__device__ __noinline__ inline uint4 load_pieces(const void *from, int size)
{
    if (divides_into<uint32_t>(from, size))
        return load_as<uint32_t>(from, size);
    if (divides_into<uint16_t>(from, size))
        return load_as<uint16_t>(from, size);
    return load_as<uint8_t>(from, size);
}

__device__ __noinline__ inline void store_pieces(void *to, uint4 bytes, int size)
{
    if (divides_into<uint32_t>(to, size))
        store_as<uint32_t>(to, bytes, size);
    else if (divides_into<uint16_t>(to, size))
        store_as<uint16_t>(to, bytes, size);
    else
        store_as<uint8_t>(to, bytes, size);
}

template <int WIDTH>
__device__ inline bool is_whole_vector(const void *address, int size)
{
    static_assert(WIDTH == sizeof(uint4) || WIDTH == sizeof(uint2) || WIDTH == sizeof(uint32_t));
    return size >= WIDTH && reinterpret_cast<uintptr_t>(address) % WIDTH == 0;
}

// Reads min(size, WIDTH) bytes; the rest of the result is zero.
template <int WIDTH = VECTOR_BYTES>
__device__ inline uint4 load_bytes(const void *from, int size)
{
    if (!is_whole_vector<WIDTH>(from, size))
        return load_pieces(from, min(size, WIDTH));
    if constexpr (WIDTH == sizeof(uint4)) {
        return *static_cast<const uint4 *>(from);
    } else if constexpr (WIDTH == sizeof(uint2)) {
        uint2 words = *static_cast<const uint2 *>(from);
        return {words.x, words.y, 0, 0};
    } else {
        return {*static_cast<const uint32_t *>(from), 0, 0, 0};
    }
}

// Writes min(size, WIDTH) bytes.
template <int WIDTH = VECTOR_BYTES>
__device__ inline void store_bytes(void *to, uint4 bytes, int size)
{
    if (!is_whole_vector<WIDTH>(to, size))
        store_pieces(to, bytes, min(size, WIDTH));
    else if constexpr (WIDTH == sizeof(uint4))
        *static_cast<uint4 *>(to) = bytes;
    else if constexpr (WIDTH == sizeof(uint2))
        *static_cast<uint2 *>(to) = {bytes.x, bytes.y};
    else
        *static_cast<uint32_t *>(to) = bytes.x;
}

} // namespace bundleops
