// Between token-major rows, as projections make them, and the head-major arrays of attention.
#include "attention/packing.cuh"

namespace bundleops
{
namespace
{

// One head of one token, from an index into [batch][length][heads].
struct HeadRow {
    int64_t sequence, position, head;
    int64_t packed; // its row in [tokens][heads], or NO_ROW
};

struct HeadGrid {
    bundleops_packing packing;
    Divisor length, heads;

    HeadGrid(const bundleops_packing &packing, int64_t heads)
        : packing(packing), length(packing.length), heads(heads)
    {
    }

    __device__ HeadRow locate(int64_t row) const
    {
        auto [padded_token, head] = heads.divide(row);
        auto [sequence, position] = length.divide(padded_token);
        int64_t token = packed_row(packing, sequence, position);
        return {sequence, position, head, token == NO_ROW ? NO_ROW : token * heads.value() + head};
    }

    // The same token's row in [batch][head_count][length].
    __device__ int64_t transposed(const HeadRow &at, int64_t head, int64_t head_count) const
    {
        return (at.sequence * head_count + head) * packing.length + at.position;
    }
};

struct SplitRoute {
    const void *q, *k, *v, *qkv;
    HeadGrid grid;
    int64_t q_heads, kv_heads;

    __device__ Move operator()(int64_t row) const
    {
        HeadRow at = grid.locate(row);
        bool is_q = at.head < q_heads;
        bool is_v = at.head >= q_heads + kv_heads;
        int64_t head = at.head - (is_q ? 0 : q_heads) - (is_v ? kv_heads : 0);
        const void *array = is_q ? q : is_v ? v : k;
        return {{array, grid.transposed(at, head, is_q ? q_heads : kv_heads)}, {qkv, at.packed}};
    }
};

struct MergeRoute {
    const void *packed, *in;
    HeadGrid grid;

    __device__ Move operator()(int64_t row) const
    {
        HeadRow at = grid.locate(row);
        return {{packed, at.packed}, {in, grid.transposed(at, at.head, grid.heads.value())}};
    }
};

} // namespace
} // namespace bundleops

using namespace bundleops;

bundleops_status bundleops_split_qkv(void *q, void *k, void *v, const void *qkv,
                                     bundleops_dtype dtype, const bundleops_packing *packing,
                                     int64_t q_heads, int64_t kv_heads, int64_t head_dim,
                                     bundleops_stream stream)
{
    Call call(__func__, stream);
    size_t element_size = call.any_dtype(dtype);
    if (!packing_check(call, packing))
        return call.status();
    int64_t q_count = call.count("q", {packing->batch, q_heads, packing->length, head_dim});
    int64_t kv_count = call.count("k", {packing->batch, kv_heads, packing->length, head_dim});
    if (!call.ok())
        return call.status();

    int64_t heads = q_heads + 2 * kv_heads;
    call.array("q", q, q_count, element_size);
    call.array("k", k, kv_count, element_size);
    call.array("v", v, kv_count, element_size);
    call.array("qkv", qkv, call.count("qkv", {packing->tokens, heads, head_dim}), element_size);
    move_rows(call, SplitRoute{q, k, v, qkv, {*packing, heads}, q_heads, kv_heads},
              packing->batch * packing->length * heads, head_dim * element_size);
    return call.status();
}

bundleops_status bundleops_merge_heads(void *packed, const void *in, bundleops_dtype dtype,
                                       const bundleops_packing *packing, int64_t heads,
                                       int64_t head_dim, bundleops_stream stream)
{
    Call call(__func__, stream);
    size_t element_size = call.any_dtype(dtype);
    if (!packing_check(call, packing))
        return call.status();
    int64_t in_count = call.count("in", {packing->batch, heads, packing->length, head_dim});
    call.array("packed", packed, call.count("packed", {packing->tokens, heads, head_dim}),
               element_size);
    call.array("in", in, in_count, element_size);
    if (call.ok())
        move_rows(call, MergeRoute{packed, in, {*packing, heads}},
                  packing->batch * packing->length * heads, head_dim * element_size);
    return call.status();
}
