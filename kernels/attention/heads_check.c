#include <string.h>

#include "attention/attention_check.h"

void unpack_reference(double *padded, const double *packed, const struct host_batch *batch,
                      size_t heads, size_t packed_heads, size_t width)
{
    memset(padded, 0, batch->batch * heads * batch->length * width * sizeof *padded);
    size_t token = 0;
    for (size_t b = 0; b < batch->batch; b++)
        for (size_t position = 0; position < batch->lengths[b]; position++, token++)
            for (size_t head = 0; head < heads; head++)
                memcpy(padded + ((b * heads + head) * batch->length + position) * width,
                       packed + (token * packed_heads + head) * width, width * sizeof *padded);
}

void pack_reference(double *packed, const double *padded, const struct host_batch *batch,
                    size_t heads, size_t width)
{
    for (size_t b = 0; b < batch->batch; b++)
        for (size_t position = 0; position < batch->lengths[b]; position++)
            for (size_t head = 0; head < heads; head++, packed += width)
                memcpy(packed, padded + ((b * heads + head) * batch->length + position) * width,
                       width * sizeof *packed);
}

enum {
    Q_HEADS = 4,
    KV_HEADS = 2,
    ALL_HEADS = Q_HEADS + 2 * KV_HEADS
};

static size_t head_dim_for(const struct trial *trial)
{
    return trial->awkward ? 11 : 24;
}

static struct array *head_major_noise(const struct trial *trial, const char *name, size_t heads)
{
    return array_noise(trial, name, trial->dtype,
                       ragged_batch.batch * heads * ragged_batch.length * head_dim_for(trial));
}

static void *expect_part(const struct trial *trial, const char *name, const struct array *qkv,
                         size_t first_head, size_t heads)
{
    size_t head_dim = head_dim_for(trial);
    struct array *part = head_major_noise(trial, name, heads);
    unpack_reference(part->values, qkv->values + first_head * head_dim, &ragged_batch, heads,
                     ALL_HEADS, head_dim);
    return part->device;
}

static void split_qkv_trial(const struct trial *trial)
{
    bundleops_packing packing = ragged_packing(trial);
    size_t head_dim = head_dim_for(trial);
    struct array *qkv =
        array_noise(trial, "qkv", trial->dtype, packing.tokens * ALL_HEADS * head_dim);
    void *q = expect_part(trial, "q", qkv, 0, Q_HEADS);
    void *k = expect_part(trial, "k", qkv, Q_HEADS, KV_HEADS);
    void *v = expect_part(trial, "v", qkv, Q_HEADS + KV_HEADS, KV_HEADS);
    trial_call(trial, bundleops_split_qkv(q, k, v, qkv->device, trial->dtype, &packing, Q_HEADS,
                                          KV_HEADS, head_dim, NULL));
}

static void merge_heads_trial(const struct trial *trial)
{
    bundleops_packing packing = ragged_packing(trial);
    size_t head_dim = head_dim_for(trial);
    struct array *in = head_major_noise(trial, "in", Q_HEADS);
    struct array *packed =
        array_noise(trial, "packed", trial->dtype, packing.tokens * Q_HEADS * head_dim);
    pack_reference(packed->values, in->values, &ragged_batch, Q_HEADS, head_dim);
    trial_call(trial, bundleops_merge_heads(packed->device, in->device, trial->dtype, &packing,
                                            Q_HEADS, head_dim, NULL));
}

bool split_qkv_check(char *detail, size_t detail_size)
{
    return trials_run(split_qkv_trial, detail, detail_size);
}

bool merge_heads_check(char *detail, size_t detail_size)
{
    return trials_run(merge_heads_trial, detail, detail_size);
}
