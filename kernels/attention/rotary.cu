// Rotary position embeddings: the table, and its application in both layouts.
#include <math.h>

#include "common/stream.cuh"

namespace bundleops
{
namespace
{

constexpr int FILL_THREADS = 256;
constexpr int FILL_POSITIONS = 16; // for each thread, which share the cost of one frequency

// Angles are reduced in double precision: in float32 they are off by 0.01 at position 131072.
__global__ void rotary_fill(bundleops_rotary_table table, Divisor pairs, double log2_ratio,
                            double position_scale, const float *frequencies)
{
    auto [group, pair] = pairs.divide(int64_t{blockIdx.x} * FILL_THREADS + threadIdx.x);
    double frequency = frequencies ? frequencies[pair] : exp2(log2_ratio * pair);
    double turns_per_position = frequency * position_scale / (2 * M_PI);

    int64_t end = min((group + 1) * FILL_POSITIONS, table.positions);
    for (int64_t position = group * FILL_POSITIONS; position < end; position++) {
        double turns = position * turns_per_position;
        int64_t at = position * pairs.value() + pair;
        sincospif(2 * static_cast<float>(turns - rint(turns)), table.sin + at, table.cos + at);
    }
}

// A row is one head of one token, and a column is one pair.
template <typename T, bundleops_rotary_layout LAYOUT>
struct Rotate {
    static constexpr bool HALVES = LAYOUT == BUNDLEOPS_ROTARY_HALVES;
    static constexpr int N = PER_VECTOR<T>;
    static constexpr int PACK = HALVES ? N : N / 2;
    static constexpr int UNROLL = 1;

    T *x;
    const int64_t *positions;
    bundleops_rotary_table table;
    Divisor heads;
    int64_t head_dim, token_stride;

    // The position is judged only at the store, so that the loads need not wait for it.
    struct Row {
        static constexpr bool skip = false;
        T *head;
        int64_t position;
    };

    struct Loaded {
        Pack<T> first, second; // `second` only where a pair's halves lie apart
    };

    __device__ Row locate(int64_t row) const
    {
        auto [token, head] = heads.divide(row);
        return {x + token * token_stride + head * head_dim, positions[token]};
    }

    __device__ Loaded load(const Row &row, int64_t pair, int count) const
    {
        if (!HALVES)
            return {Pack<T>::load(row.head + 2 * pair, 2 * count), {}};
        return {Pack<T>::load(row.head + pair, count),
                Pack<T>::load(row.head + pair + table.rotary_dim / 2, count)};
    }

    __device__ void store(const Row &row, int64_t pair, int count, const Loaded &loaded) const
    {
        if (row.position < 0 || row.position >= table.positions)
            return;
        int64_t angle = row.position * (table.rotary_dim / 2) + pair;
        auto cos = Pack<float, PACK>::load(table.cos + angle, count).floats();
        auto sin = Pack<float, PACK>::load(table.sin + angle, count).floats();
        auto first = loaded.first.floats();
        auto second = loaded.second.floats();
#pragma unroll
        for (int i = 0; i < PACK; i++) {
            float &a = HALVES ? first[i] : first[2 * i];
            float &b = HALVES ? second[i] : first[2 * i + 1];
            float rotated_a = a * cos[i] - b * sin[i];
            b = b * cos[i] + a * sin[i];
            a = rotated_a;
        }
        if (HALVES) {
            store_floats(row.head + pair, first, count);
            store_floats(row.head + pair + table.rotary_dim / 2, second, count);
        } else {
            store_floats(row.head + 2 * pair, first, 2 * count);
        }
    }
};

bool rotary_check_table(Call &call, const bundleops_rotary_table *table)
{
    if (!call.given("table", table))
        return false;
    call.require(table->rotary_dim > 0 && table->rotary_dim % 2 == 0,
                 "rotary_dim is %ld; it must be even and positive", table->rotary_dim);
    int64_t count = call.count("table", {table->positions, table->rotary_dim / 2});
    call.array("table.cos", table->cos, count);
    call.array("table.sin", table->sin, count);
    return call.ok();
}

} // namespace
} // namespace bundleops

using namespace bundleops;

bundleops_status bundleops_rotary_fill(const bundleops_rotary_table *table, double base,
                                       double position_scale, const float *frequencies,
                                       bundleops_stream stream)
{
    Call call(__func__, stream);
    call.require(frequencies || (base > 0 && isfinite(base)), "base is %g; it must be positive",
                 base);
    call.require(position_scale > 0 && isfinite(position_scale),
                 "position_scale is %g; use 1 for no scaling", position_scale);
    call.optional("frequencies", frequencies);
    if (!rotary_check_table(call, table))
        return call.status();

    int64_t pairs = table->rotary_dim / 2;
    int64_t threads = divide_up(table->positions, FILL_POSITIONS) * pairs;
    call.launch(rotary_fill, divide_up(threads, FILL_THREADS), FILL_THREADS, *table, Divisor(pairs),
                -log2(base) / pairs, position_scale, frequencies);
    return call.status();
}

bundleops_status bundleops_rotary_apply(void *x, bundleops_dtype dtype, const int64_t *positions,
                                        const bundleops_rotary_table *table,
                                        bundleops_rotary_layout layout, int64_t tokens,
                                        int64_t heads, int64_t head_dim, int64_t token_stride,
                                        bundleops_stream stream)
{
    Call call(__func__, stream);
    size_t element_size = call.float_dtype(dtype);
    call.require(layout == BUNDLEOPS_ROTARY_HALVES || layout == BUNDLEOPS_ROTARY_INTERLEAVED,
                 "layout %d is unknown", layout);
    int64_t width = call.count("x", {heads, head_dim});
    call.require(token_stride >= width, "token_stride is %ld, but a token has %ld elements",
                 token_stride, width);
    call.count("x", {tokens, token_stride});
    if (!rotary_check_table(call, table))
        return call.status();
    call.require(table->rotary_dim <= head_dim, "rotary_dim is %ld, but head_dim is only %ld",
                 table->rotary_dim, head_dim);
    call.array("x", x, tokens * width, element_size);
    call.array("positions", positions, tokens);

    with_float_type(dtype, [&](auto element) {
        using T = decltype(element);
        Rotate<T, BUNDLEOPS_ROTARY_HALVES> halves = {static_cast<T *>(x), positions, *table,
                                                     Divisor(heads),      head_dim,  token_stride};
        Rotate<T, BUNDLEOPS_ROTARY_INTERLEAVED> interleaved = {
            static_cast<T *>(x), positions, *table, Divisor(heads), head_dim, token_stride};
        if (layout == BUNDLEOPS_ROTARY_HALVES)
            stream_rows(call, halves, tokens * heads, table->rotary_dim / 2);
        else
            stream_rows(call, interleaved, tokens * heads, table->rotary_dim / 2);
    });
    return call.status();
}
