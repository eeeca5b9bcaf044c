// One kernel for every operator that makes a single pass over the rows of an array. It deals the
// rows out in packs, and has each thread fetch several packs before it finishes any. An operator is
//
//     static constexpr int PACK, UNROLL;  // elements in a pack; packs for each thread
//     Item fetch(int64_t row, int64_t column, int count) const;  // starts the loads
//     void finish(const Item &item) const;                       // computes and stores
#pragma once

#include "common/call.cuh"
#include "common/pack.cuh"

namespace bundleops
{

constexpr int STREAM_THREADS = 256;

// Division as a multiplication and a shift: the GPU has no integer divider, and an index often
// needs three or four quotients for each 16 bytes moved.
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
    stream_packs(Operator op, int64_t packs, Divisor packs_per_row, int64_t columns)
{
    int64_t first = int64_t{blockIdx.x} * STREAM_THREADS * Operator::UNROLL + threadIdx.x;
    decltype(op.fetch(0, 0, 0)) items[Operator::UNROLL];
#pragma unroll
    for (int i = 0; i < Operator::UNROLL; i++) {
        if (first + i * STREAM_THREADS < packs) {
            auto [row, pack] = packs_per_row.divide(first + i * STREAM_THREADS);
            int64_t column = pack * Operator::PACK;
            items[i] = op.fetch(row, column, pack_count<Operator::PACK>(columns - column));
        }
    }
#pragma unroll
    for (int i = 0; i < Operator::UNROLL; i++)
        if (first + i * STREAM_THREADS < packs)
            op.finish(items[i]);
}

template <typename Operator>
void stream_rows(Call &call, const Operator &op, int64_t rows, int64_t columns)
{
    int64_t packs_per_row = divide_up(columns, Operator::PACK);
    int64_t packs = rows * packs_per_row;
    call.launch(stream_packs<Operator>, divide_up(packs, STREAM_THREADS * Operator::UNROLL),
                STREAM_THREADS, op, packs, Divisor(packs_per_row), columns);
}

} // namespace bundleops
