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

    struct Item {
        uint4 bytes;
        char *to;
        int size;
    };

    __device__ char *address(RowRef ref, int64_t column) const
    {
        return static_cast<char *>(const_cast<void *>(ref.array)) + ref.row * row_size + column;
    }

    __device__ Item fetch(int64_t row, int64_t column, int size) const
    {
        Move move = route(row);
        Item item = {{}, address(move.to, column), move.to.row == NO_ROW ? 0 : size};
        if (move.to.row != NO_ROW && move.from.row != NO_ROW)
            item.bytes = load_bytes(address(move.from, column), size);
        return item;
    }

    __device__ void finish(const Item &item) const
    {
        if (item.size > 0)
            store_bytes(item.to, item.bytes, item.size);
    }
};

template <typename Route>
void move_rows(Call &call, const Route &route, int64_t rows, int64_t row_size)
{
    stream_rows(call, MoveRows<Route>{route, row_size}, rows, row_size);
}

} // namespace bundleops
