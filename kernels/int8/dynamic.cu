// Quantising each row by its own largest magnitude. A row stays in registers between finding its
// scale and applying it; only what does not fit there is read twice.
#include "common/pack.cuh"
#include "common/reduce.cuh"

namespace bundleops
{
namespace
{

constexpr int HELD_PACKS = 8;
constexpr int MIN_ACROSS = 8; // a cache line for each load
constexpr int MAX_ACROSS = 512;
constexpr int MIN_ROW_BLOCK = 128;

// Magnitudes order as their bit patterns do, with NaN above all: so a NaN is never lost.
template <int N>
__device__ uint32_t widen_peak(uint32_t peak, Floats<N> values)
{
#pragma unroll
    for (int i = 0; i < N; i++)
        peak = max(peak, __float_as_uint(fabsf(values[i])));
    return peak;
}

template <typename T>
__global__ void __launch_bounds__(MAX_ACROSS)
    quantize_rows(int8_t *out, float *scales, const T *in, int64_t rows, int64_t columns)
{
    constexpr int N = PER_VECTOR<T>;
    int64_t row = int64_t{blockIdx.x} * blockDim.y + threadIdx.y;
    int64_t end = row < rows ? columns : 0; // spare threads still join the reduction
    int held_end = pack_count<HELD_PACKS * MAX_ACROSS * N>(end);
    int first = threadIdx.x * N;
    int stride = blockDim.x * N;
    in += row * columns;
    out += row * columns;

    Pack<T> held[HELD_PACKS] = {};
#pragma unroll
    for (int i = 0; i < HELD_PACKS; i++)
        if (int at = first + i * stride; at < held_end)
            held[i] = Pack<T>::load(in + at, held_end - at);
    uint32_t peak = 0;
#pragma unroll 1
    for (int64_t at = first + HELD_PACKS * stride; at < end; at += stride)
        peak = widen_peak(peak, Pack<T>::load(in + at, pack_count<N>(end - at)).floats());
#pragma unroll
    for (int i = 0; i < HELD_PACKS; i++)
        peak = widen_peak(peak, held[i].floats());

    float scale = __uint_as_float(reduce_row(peak, Largest{})) / INT8_MAX;
    float factor = scale_inverse(scale);
    if (threadIdx.x == 0 && row < rows)
        scales[row] = scale;

#pragma unroll
    for (int i = 0; i < HELD_PACKS; i++)
        if (int at = first + i * stride; at < held_end)
            store_floats(out + at, held[i].floats().times(factor), held_end - at);
#pragma unroll 1
    for (int64_t at = first + HELD_PACKS * stride; at < end; at += stride) {
        int count = pack_count<N>(end - at);
        store_floats(out + at, Pack<T>::load(in + at, count).floats().times(factor), count);
    }
}

// Enough threads across to hold a row, and enough rows to fill a block.
dim3 row_block(int64_t packs_per_row)
{
    int across = MIN_ACROSS;
    while (across < MAX_ACROSS && across * HELD_PACKS < packs_per_row)
        across *= 2;
    return dim3(across, divide_up(MIN_ROW_BLOCK, across));
}

} // namespace
} // namespace bundleops

using namespace bundleops;

bundleops_status bundleops_quantize_rows(int8_t *out, float *row_scales, const void *in,
                                         bundleops_dtype dtype, int64_t rows, int64_t columns,
                                         bundleops_stream stream)
{
    Call call(__func__, stream);
    size_t element_size = call.float_dtype(dtype);
    int64_t count = call.count("in", {rows, columns});
    call.array("out", out, count);
    call.array("row_scales", row_scales, rows);
    call.array("in", in, count, element_size);
    if (!call.ok())
        return call.status();

    with_float_type(dtype, [&](auto element) {
        using T = decltype(element);
        dim3 block = row_block(divide_up(columns, PER_VECTOR<T>));
        call.launch(quantize_rows<T>, divide_up(rows, block.y), block, out, row_scales,
                    static_cast<const T *>(in), rows, columns);
    });
    return call.status();
}
