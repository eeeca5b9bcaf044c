// One kernel for every operator that makes a single pass over the rows of an array. A thread finds
// its row once, which is the costly part, and loads several packs of it before it stores any.
// An operator has:
//
//     static constexpr int PACK, UNROLL;  // elements in a pack; packs for each thread
//     Row locate(int64_t row) const;      // anything with a `bool skip`
//     Loaded load(const Row &row, int64_t column, int count) const;
//     void store(const Row &row, int64_t column, int count, const Loaded &loaded) const;
#pragma once

#include "common/call.cuh"
#include "common/pack.cuh"

namespace bundleops
{

constexpr int STREAM_THREADS = 128;

// Division as a multiplication and a shift: the GPU has no integer divider, and finding a row
// takes up to four quotients.
class Divisor
{
  public:
    struct Result {
        int64_t quotient, remainder;
    };

    // A divisor of 0 belongs to an empty array, and is never used.
    explicit Divisor(int64_t value) : value_(value)
    {
        if (value <= 0)
            return;
        while ((int64_t{1} << shift_) < value)
            shift_++;
        unsigned __int128 excess = (int64_t{1} << shift_) - value;
        multiplier_ = (excess << 64) / value + 1;
    }

    __device__ int64_t value() const
    {
        return value_;
    }

    // For 0 <= dividend < 2^63.
    __device__ Result divide(int64_t dividend) const
    {
        int64_t quotient = (__umul64hi(dividend, multiplier_) + dividend) >> shift_;
        return {quotient, dividend - quotient * value_};
    }

  private:
    int64_t value_;
    uint64_t multiplier_ = 0;
    int shift_ = 0;
};

template <typename Operator>
__global__ void __launch_bounds__(STREAM_THREADS)
    stream_packs(Operator op, int64_t rows, int64_t columns, Divisor threads_per_row)
{
    constexpr int PACK = Operator::PACK, UNROLL = Operator::UNROLL;
    auto [index, lane] = threads_per_row.divide(int64_t{blockIdx.x} * STREAM_THREADS + threadIdx.x);
    if (index >= rows)
        return;
    auto row = op.locate(index);
    if (row.skip)
        return;

    // A warp, or what a short row has of one, takes one unbroken stretch of the row.
    int in_warp = static_cast<unsigned>(lane) % WARP_SIZE;
    int stride = pack_count<WARP_SIZE>(threads_per_row.value()) * PACK;
    int64_t first = ((lane - in_warp) * UNROLL + in_warp) * PACK;
    int remaining = pack_count<WARP_SIZE * UNROLL * PACK>(columns - first);

    decltype(op.load(row, 0, 0)) loaded[UNROLL];
#pragma unroll
    for (int i = 0; i < UNROLL; i++)
        if (int at = i * stride; at < remaining)
            loaded[i] = op.load(row, first + at, min(remaining - at, PACK));
#pragma unroll
    for (int i = 0; i < UNROLL; i++)
        if (int at = i * stride; at < remaining)
            op.store(row, first + at, min(remaining - at, PACK), loaded[i]);
}

template <typename Operator>
void stream_rows(Call &call, const Operator &op, int64_t rows, int64_t columns)
{
    int64_t threads_per_row = divide_up(columns, Operator::PACK * Operator::UNROLL);
    if (threads_per_row > WARP_SIZE)
        threads_per_row = divide_up(threads_per_row, WARP_SIZE) * WARP_SIZE;
    call.launch(stream_packs<Operator>, divide_up(rows * threads_per_row, STREAM_THREADS),
                STREAM_THREADS, op, rows, columns, Divisor(threads_per_row));
}

} // namespace bundleops
