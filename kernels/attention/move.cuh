// Operators that only move rows. Each is a route, which says where a row comes from and goes to.
#pragma once

#include "common/stream.cuh"

namespace bundleops
{

constexpr int64_t NO_ROW = -1;

// The start of a row in one of an operator's arrays.
struct RowRef {
    const void *array;
    int64_t row;

    template <typename T>
    __device__ T *start(int64_t width) const
    {
        return static_cast<T *>(const_cast<void *>(array)) + row * width;
    }
};

// With no source row the destination gets zeros; with no destination row nothing happens.
struct Move {
    RowRef to, from;
};

template <typename Route>
struct MoveRows {
    static constexpr int PACK = VECTOR_BYTES;
    static constexpr int UNROLL = 2;

    Route route;
    int64_t row_size;

    struct Row {
        bool skip, zeros;
        char *to;
        const char *from;
    };

    __device__ Row locate(int64_t row) const
    {
        Move move = route(row);
        return {move.to.row == NO_ROW, move.from.row == NO_ROW, move.to.start<char>(row_size),
                move.from.start<char>(row_size)};
    }

    __device__ uint4 load(const Row &row, int64_t column, int size) const
    {
        return row.zeros ? uint4{} : load_bytes(row.from + column, size);
    }

    __device__ void store(const Row &row, int64_t column, int size, uint4 bytes) const
    {
        store_bytes(row.to + column, bytes, size);
    }
};

template <typename Route>
void move_rows(Call &call, const Route &route, int64_t rows, int64_t row_size)
{
    stream_rows(call, MoveRows<Route>{route, row_size}, rows, row_size);
}

} // namespace bundleops
