// Top-p sampling by rejection, one block for each row.
//
// Draw a token from the whole distribution. If the tokens ranked above it weigh less than p, it is
// in the nucleus: keep it. If not, the nucleus lies wholly among those tokens: draw again from
// them. Every round draws in proportion to weight from a superset of the nucleus, so the result is
// exact. A round is one pass over the row, and rejects with probability 1 - p at most.
#include <float.h>
#include <math.h>

#include "common/pack.cuh"
#include "common/reduce.cuh"
#include "decoding/setting.cuh"

namespace bundleops
{
namespace
{

constexpr int SAMPLE_THREADS = MAX_THREADS;
constexpr int SAMPLE_UNROLL = 4;
constexpr int MAX_VOCABULARY = 1 << 30;
constexpr int NO_TOKEN = -1;

// SplitMix64's step: a counter in, well-mixed bits out.
__device__ uint64_t scramble(uint64_t bits)
{
    bits += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
}

// A value and whose it is. As bits, larger values come first, and then lower indices.
struct Ranked {
    float value;
    int index;

    static constexpr uint32_t SIGN = 1U << 31;

    __device__ bool above(const Ranked &other) const
    {
        return value > other.value || (value == other.value && index < other.index);
    }

    __device__ unsigned long long bits() const
    {
        uint32_t raw = __float_as_uint(value + 0.0f); // the addition turns -0 into 0
        unsigned long long ordered = raw & SIGN ? ~raw : raw | SIGN;
        return ordered << 32 | static_cast<uint32_t>(~index);
    }
};

// Loses to every finite value, and is above nothing.
__device__ Ranked nothing()
{
    return {-INFINITY, NO_TOKEN};
}

__device__ int best_index(const Ranked &own)
{
    return ~static_cast<uint32_t>(reduce_row(own.bits(), Largest{}));
}

// Of entrants with keys weight / Exp(1), each has the largest in proportion to its weight. Unlike
// a search of running sums, this cannot be led by rounding to an entrant of no weight.
__device__ Ranked race_entry(float weight, int index, uint64_t race)
{
    constexpr float BELOW_ONE = 1 - FLT_EPSILON;
    float uniform = fminf(static_cast<float>(scramble(race + index)) * 0x1p-64f, BELOW_ONE);
    return weight > 0 ? Ranked{weight / -log1pf(-uniform), index} : nothing();
}

template <typename T>
struct LogitRow {
    static constexpr int N = PER_VECTOR<T>;
    static constexpr int STRIDE = SAMPLE_THREADS * N;

    const T *logits;
    int vocabulary;
    float largest, sharpness;

    __device__ Ranked token(int index) const
    {
        return {static_cast<float>(logits[index]), index};
    }

    // The token's unnormalised probability if it ranks above `floor`, or else 0.
    __device__ float weight(const Ranked &token, const Ranked &floor) const
    {
        float weight = token.value == largest ? 1 : __expf((token.value - largest) * sharpness);
        return token.above(floor) ? weight : 0;
    }

    // Visits this thread's share of the row: every SAMPLE_THREADS-th pack.
    template <typename Visit>
    __device__ void visit_share(Visit visit) const
    {
        for (int first = threadIdx.x * N; first < vocabulary; first += SAMPLE_UNROLL * STRIDE) {
            Pack<T> packs[SAMPLE_UNROLL] = {};
#pragma unroll
            for (int p = 0; p < SAMPLE_UNROLL; p++)
                if (int at = first + p * STRIDE; at < vocabulary)
                    packs[p] = Pack<T>::load(logits + at, pack_count<N>(vocabulary - at));
#pragma unroll
            for (int p = 0; p < SAMPLE_UNROLL; p++) {
                Floats<N> values = packs[p].floats();
#pragma unroll
                for (int i = 0; i < N; i++)
                    if (int at = first + p * STRIDE + i; at < vocabulary)
                        visit(Ranked{values[i], at});
            }
        }
    }

    // Draws a thread by the weight of its share, and then, with all threads, a token of that share.
    __device__ int draw(float share_weight, const Ranked &floor, uint64_t race) const
    {
        int owner = best_index(race_entry(share_weight, threadIdx.x, race));
        uint64_t token_race = scramble(~race);
        Ranked leader = nothing();
        int first = owner * N + threadIdx.x / N * STRIDE + threadIdx.x % N;
        for (int at = first; at < vocabulary; at += SAMPLE_THREADS / N * STRIDE) {
            Ranked entry = race_entry(weight(token(at), floor), at, token_race);
            leader = entry.above(leader) ? entry : leader;
        }
        return best_index(leader);
    }
};

template <typename T>
__device__ int sample_row(LogitRow<T> row, float top_p, float temperature, uint64_t race)
{
    Ranked best = nothing();
    row.visit_share([&](const Ranked &token) { best = token.value > best.value ? token : best; });
    int chosen = best_index(best);
    if (chosen == NO_TOKEN || !(top_p > 0 && temperature > 0))
        return chosen;
    row.largest = row.token(chosen).value;
    row.sharpness = fmaxf(1 / temperature, FLT_MIN); // never 0, since 0 * inf is NaN

    Ranked floor = nothing();
    float nucleus_weight = 0;
    for (;;) {
        float share_weight = 0;
        row.visit_share([&](const Ranked &token) { share_weight += row.weight(token, floor); });
        float weight_above = reduce_row(share_weight, Sum{});
        if (floor.index == NO_TOKEN)
            nucleus_weight = top_p * weight_above;
        else if (weight_above < nucleus_weight)
            return floor.index;

        race = scramble(race);
        chosen = row.draw(share_weight, floor, race);
        if (top_p >= 1 || chosen == NO_TOKEN)
            return chosen;
        floor = row.token(chosen);
    }
}

template <typename T>
__global__ void __launch_bounds__(SAMPLE_THREADS)
    sample_top_p(int64_t *sampled, const T *logits, int vocabulary, bundleops_setting top_p,
                 bundleops_setting temperature, uint64_t seed, const int32_t *counters)
{
    int64_t row = blockIdx.x;
    uint64_t race = scramble(scramble(scramble(seed) + row) + (counters ? counters[row] : 0));
    int token = sample_row(LogitRow<T>{logits + row * vocabulary, vocabulary, 0, 0},
                           setting_at(top_p, row), setting_at(temperature, row), race);
    if (threadIdx.x == 0)
        sampled[row] = token;
}

} // namespace
} // namespace bundleops

using namespace bundleops;

bundleops_status bundleops_sample_top_p(int64_t *sampled, const void *logits, bundleops_dtype dtype,
                                        int64_t batch, int64_t vocabulary, bundleops_setting top_p,
                                        bundleops_setting temperature, uint64_t seed,
                                        const int32_t *counters, bundleops_stream stream)
{
    Call call(__func__, stream);
    size_t element_size = call.float_dtype(dtype);
    call.require(vocabulary > 0 && vocabulary <= MAX_VOCABULARY,
                 "vocabulary is %ld; it must be from 1 to 2^30", vocabulary);
    int64_t count = call.count("logits", {batch, vocabulary});
    setting_check(call, "top_p", top_p, top_p.value >= 0 && top_p.value <= 1, "from 0 to 1");
    setting_check(call, "temperature", temperature, temperature.value >= 0, "0 or more");
    call.array("sampled", sampled, batch);
    call.array("logits", logits, count, element_size);
    call.optional("counters", counters);

    with_float_type(dtype, [&](auto element) {
        using T = decltype(element);
        call.launch(sample_top_p<T>, batch, SAMPLE_THREADS, sampled, static_cast<const T *>(logits),
                    vocabulary, top_p, temperature, seed, counters);
    });
    return call.status();
}
