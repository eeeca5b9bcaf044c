// Writing keys and values into a cache, plain or paged, as they are or as int8.
#include "attention/move.cuh"

namespace bundleops
{
namespace
{

// Goes through the rows of k, [batch][heads][length], and then through those of v.
struct CacheRoute {
    bundleops_kv_cache cache;
    const void *k, *v;
    const int32_t *starts, *lengths;
    int64_t k_rows;
    Divisor length, heads, page_size;

    struct Place {
        Move move;
        const float *scale;
    };

    __device__ int64_t cache_row(int64_t sequence, int64_t head, int64_t token) const
    {
        int64_t slot = (starts ? __ldg(starts + sequence) : 0) + token;
        if (slot < 0 || (lengths && token >= __ldg(lengths + sequence)))
            return NO_ROW;
        int64_t page = sequence;
        if (cache.page_table) {
            auto [index, within] = page_size.divide(slot);
            if (index >= cache.pages_per_sequence)
                return NO_ROW;
            page = __ldg(cache.page_table + sequence * cache.pages_per_sequence + index);
            slot = within;
        }
        if (page < 0 || page >= cache.pages || slot >= cache.page_size)
            return NO_ROW;
        return (page * cache.heads + head) * cache.page_size + slot;
    }

    __device__ Place locate(int64_t row) const
    {
        bool is_v = row >= k_rows;
        row -= is_v ? k_rows : 0;
        auto [sequence_head, token] = length.divide(row);
        auto [sequence, head] = heads.divide(sequence_head);
        Move move = {{is_v ? cache.v : cache.k, cache_row(sequence, head, token)},
                     {is_v ? v : k, row}};
        return {move, (is_v ? cache.v_scales : cache.k_scales) + head};
    }

    __device__ Move operator()(int64_t row) const
    {
        return locate(row).move;
    }
};

template <typename T>
struct QuantizeIntoCache {
    // Two vectors at a time, since the stores of a short row would otherwise be too narrow.
    static constexpr int PACK = 2 * PER_VECTOR<T>;
    static constexpr int PER_THREAD = 32, UNROLL = PER_THREAD / PACK;

    CacheRoute route;

    struct Row {
        bool skip;
        int8_t *to;
        const T *from;
        float scale;
    };

    __device__ Row locate(int64_t row) const
    {
        CacheRoute::Place place = route.locate(row);
        int64_t head_dim = route.cache.head_dim;
        return {place.move.to.row == NO_ROW, place.move.to.start<int8_t>(head_dim),
                place.move.from.start<T>(head_dim), *place.scale};
    }

    __device__ Pack<T, PACK> load(const Row &row, int64_t column, int count) const
    {
        return Pack<T, PACK>::load(row.from + column, count);
    }

    __device__ void store(const Row &row, int64_t column, int count,
                          const Pack<T, PACK> &loaded) const
    {
        store_floats(row.to + column, loaded.floats().times(scale_inverse(row.scale)), count);
    }
};

void cache_check(Call &call, const bundleops_kv_cache &cache, bundleops_dtype dtype, int64_t batch)
{
    bool quantized = cache.dtype == BUNDLEOPS_INT8;
    call.require(quantized || cache.dtype == dtype,
                 "the cache must be int8 or have the dtype of k and v");
    call.require(quantized || (!cache.k_scales && !cache.v_scales),
                 "only an int8 cache takes scales");
    call.require(cache.page_size > 0, "page_size is %ld; it must be positive", cache.page_size);
    call.require(cache.page_table || cache.pages >= batch,
                 "without a page table the cache needs %ld pages, one for each sequence", batch);

    int64_t count =
        call.count("the cache", {cache.pages, cache.heads, cache.page_size, cache.head_dim});
    call.array("cache.k", cache.k, count, bundleops_dtype_size(cache.dtype));
    call.array("cache.v", cache.v, count, bundleops_dtype_size(cache.dtype));
    if (quantized) {
        call.array("cache.k_scales", cache.k_scales, cache.heads);
        call.array("cache.v_scales", cache.v_scales, cache.heads);
    }
    if (cache.page_table)
        call.array("cache.page_table", cache.page_table,
                   call.count("cache.page_table", {batch, cache.pages_per_sequence}));
}

} // namespace
} // namespace bundleops

using namespace bundleops;

bundleops_status bundleops_kv_cache_write(const bundleops_kv_cache *cache, const void *k,
                                          const void *v, bundleops_dtype dtype,
                                          const int32_t *starts, const int32_t *lengths,
                                          int64_t batch, int64_t length, bundleops_stream stream)
{
    Call call(__func__, stream);
    size_t element_size = call.float_dtype(dtype);
    if (!call.given("cache", cache))
        return call.status();
    int64_t count = call.count("k", {batch, cache->heads, length, cache->head_dim});
    cache_check(call, *cache, dtype, batch);
    call.array("k", k, count, element_size);
    call.array("v", v, count, element_size);
    call.optional("starts", starts);
    call.optional("lengths", lengths);
    if (!call.ok())
        return call.status();

    int64_t k_rows = batch * cache->heads * length;
    CacheRoute route = {*cache,
                        k,
                        v,
                        starts,
                        lengths,
                        k_rows,
                        Divisor(length),
                        Divisor(cache->heads),
                        Divisor(cache->page_size)};
    if (cache->dtype == BUNDLEOPS_INT8) {
        with_float_type(dtype, [&](auto element) {
            stream_rows(call, QuantizeIntoCache<decltype(element)>{route}, 2 * k_rows,
                        cache->head_dim);
        });
    } else {
        move_rows(call, route, 2 * k_rows, cache->head_dim * element_size);
    }
    return call.status();
}
