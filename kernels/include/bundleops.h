/*
 * GPU operators for training and inference behind a plain C ABI. Link with -lbundleops.
 *
 * - Arrays are dense and row-major, live in GPU memory unless marked "host", and need no more
 *   than their element's alignment. Outputs come first and must not overlap inputs.
 * - A call queues its work on `stream`, on the GPU that holds its arrays, and returns. It neither
 *   allocates nor synchronises, so it can be captured in a CUDA graph.
 * - A bad argument is refused before anything is queued. Indices and lengths that live on the GPU
 *   cannot be refused: each operator says what it does with those that are out of range.
 */
#ifndef BUNDLEOPS_H
#define BUNDLEOPS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct CUstream_st *bundleops_stream; /* a cudaStream_t */

typedef enum {
    BUNDLEOPS_OK = 0,
    BUNDLEOPS_INVALID_ARGUMENT = 1,
    BUNDLEOPS_OUT_OF_MEMORY = 2,
    BUNDLEOPS_CUDA_ERROR = 3,
} bundleops_status;

/* Operators that compute take the first three; those that only move data take any. */
typedef enum {
    BUNDLEOPS_FLOAT32 = 0,
    BUNDLEOPS_FLOAT16 = 1,
    BUNDLEOPS_BFLOAT16 = 2,
    BUNDLEOPS_INT8 = 3,
    BUNDLEOPS_UINT8 = 4,
    BUNDLEOPS_INT32 = 5,
    BUNDLEOPS_INT64 = 6,
} bundleops_dtype;

/* Why this thread's latest failed call failed. */
const char *bundleops_last_error(void);

/* Bytes in one element, or 0 for an unknown type. */
size_t bundleops_dtype_size(bundleops_dtype dtype);

/* Makes later work on `stream` wait for what `producer` holds now. */
bundleops_status bundleops_stream_wait(bundleops_stream stream, bundleops_stream producer);

/* ---- Training ---- */

typedef struct {
    void *param;
    float *master;         /* optional: updated in place of param, which gets its rounded value */
    float *exp_avg;        /* first moment; starts at zero */
    float *exp_avg_sq;     /* second moment; starts at zero */
    float *max_exp_avg_sq; /* optional: turns on AMSGrad */
    float *step;           /* one value, this tensor's own: the steps taken so far */
    int64_t count;
} bundleops_adam_tensor;

typedef struct {
    double lr, beta1, beta2, eps, weight_decay;
    double grad_scale;       /* multiplies each gradient: 1 for none, negative to maximise */
    int32_t decoupled;       /* nonzero: AdamW; zero: weight decay is added to the gradient */
    int32_t bias_correction; /* nonzero for the usual Adam */
    /* Optional single values on the GPU, which may change between replays of a graph. */
    const float *device_lr;  /* replaces lr */
    const float *loss_scale; /* divides each gradient */
    const float *skip;       /* nonzero: the step changes nothing */
} bundleops_adam_options;

/* A tensor list, laid out once on the GPU. It serves one stream at a time. */
typedef struct bundleops_adam_plan bundleops_adam_plan;

/* `tensors` is a host array. This call allocates and synchronises: make it outside a capture. */
bundleops_status bundleops_adam_plan_create(bundleops_adam_plan **plan,
                                            const bundleops_adam_tensor *tensors,
                                            int64_t tensor_count, bundleops_dtype param_dtype,
                                            bundleops_dtype grad_dtype);
void bundleops_adam_plan_destroy(bundleops_adam_plan *plan);

/* `grads` is a host array with one pointer for each tensor; a tensor with NULL is left alone. */
bundleops_status bundleops_adam_step(bundleops_adam_plan *plan, const void *const *grads,
                                     const bundleops_adam_options *options,
                                     bundleops_stream stream);

/* Copy tensors end to end into `flat`, and back. `tensors` and `counts` are host arrays. */
bundleops_status bundleops_flatten(void *flat, const void *const *tensors, const int64_t *counts,
                                   int64_t tensor_count, bundleops_dtype dtype,
                                   bundleops_stream stream);
bundleops_status bundleops_unflatten(void *const *tensors, const void *flat, const int64_t *counts,
                                     int64_t tensor_count, bundleops_dtype dtype,
                                     bundleops_stream stream);

/* ---- int8 ---- */

/* The scale of element [r][c] is tensor[0] * row[r] * column[c]; NULL stands for ones. */
typedef struct {
    const float *tensor, *row, *column;
} bundleops_scales;

/*
 * out = in * (1 / scale), rounded to even and clamped to [-127, 127]. NaN gives 0, and so does a
 * scale that is zero or subnormal.
 */
bundleops_status bundleops_quantize(int8_t *out, const void *in, bundleops_dtype dtype,
                                    const bundleops_scales *scales, int64_t rows, int64_t columns,
                                    bundleops_stream stream);

/* The same with row_scales[r] = max |in[r]| / 127, which it writes. NaN in a row makes it NaN. */
bundleops_status bundleops_quantize_rows(int8_t *out, float *row_scales, const void *in,
                                         bundleops_dtype dtype, int64_t rows, int64_t columns,
                                         bundleops_stream stream);

/* out = in * scale, where `in` is int8, or the int32 result of an int8 matrix product. */
bundleops_status bundleops_dequantize(void *out, bundleops_dtype out_dtype, const void *in,
                                      bundleops_dtype in_dtype, const bundleops_scales *scales,
                                      int64_t rows, int64_t columns, bundleops_stream stream);

/* ---- Attention ---- */

typedef enum {
    BUNDLEOPS_ROTARY_HALVES = 0,      /* pairs (i, i + rotary_dim / 2): GPT-NeoX, Llama */
    BUNDLEOPS_ROTARY_INTERLEAVED = 1, /* pairs (2i, 2i + 1): GPT-J */
} bundleops_rotary_layout;

typedef struct {
    float *cos, *sin; /* each [positions][rotary_dim / 2] */
    int64_t positions, rotary_dim;
} bundleops_rotary_table;

/*
 * Fills a table for the angles position * position_scale * frequency[i]. The frequencies are
 * base^(-2i / rotary_dim), unless `frequencies` gives rotary_dim / 2 others.
 */
bundleops_status bundleops_rotary_fill(const bundleops_rotary_table *table, double base,
                                       double position_scale, const float *frequencies,
                                       bundleops_stream stream);

/*
 * Rotates the first rotary_dim values of each head of x[tokens][heads][head_dim] in place. Tokens
 * are token_stride elements apart, so x can be the Q and K of a fused QKV. A token whose position
 * is outside the table is left alone.
 */
bundleops_status bundleops_rotary_apply(void *x, bundleops_dtype dtype, const int64_t *positions,
                                        const bundleops_rotary_table *table,
                                        bundleops_rotary_layout layout, int64_t tokens,
                                        int64_t heads, int64_t head_dim, int64_t token_stride,
                                        bundleops_stream stream);

/*
 * How `batch` sequences, padded to `length`, lie end to end in an array of `tokens` rows: sequence
 * b has rows offsets[b] to offsets[b + 1] - 1. Rows outside the array count as padding. With NULL
 * offsets every sequence is full.
 */
typedef struct {
    const int32_t *offsets; /* [batch + 1] */
    int64_t batch, length, tokens;
} bundleops_packing;

/*
 * From lengths[batch], clamped to [0, length], writes offsets[batch + 1] and, unless it is NULL,
 * padding_before[tokens]: packed row t is padded row t + padding_before[t].
 */
bundleops_status bundleops_padding_offsets(int32_t *offsets, int32_t *padding_before,
                                           const int32_t *lengths, int64_t batch, int64_t length,
                                           int64_t tokens, bundleops_stream stream);

/* padded[batch][length][width] to packed[tokens][width], and back with zeros as padding. */
bundleops_status bundleops_remove_padding(void *packed, const void *padded, bundleops_dtype dtype,
                                          const bundleops_packing *packing, int64_t width,
                                          bundleops_stream stream);
bundleops_status bundleops_rebuild_padding(void *padded, const void *packed, bundleops_dtype dtype,
                                           const bundleops_packing *packing, int64_t width,
                                           bundleops_stream stream);

/* last[batch][width] gets each sequence's last packed row, or zeros if it has none. */
bundleops_status bundleops_last_tokens(void *last, const void *packed, bundleops_dtype dtype,
                                       const bundleops_packing *packing, int64_t width,
                                       bundleops_stream stream);

/*
 * qkv[tokens][q_heads + 2 * kv_heads][head_dim] to q[batch][q_heads][length][head_dim], and k and
 * v likewise with kv_heads. Padding is zero.
 */
bundleops_status bundleops_split_qkv(void *q, void *k, void *v, const void *qkv,
                                     bundleops_dtype dtype, const bundleops_packing *packing,
                                     int64_t q_heads, int64_t kv_heads, int64_t head_dim,
                                     bundleops_stream stream);

/* in[batch][heads][length][head_dim] to packed[tokens][heads][head_dim]. */
bundleops_status bundleops_merge_heads(void *packed, const void *in, bundleops_dtype dtype,
                                       const bundleops_packing *packing, int64_t heads,
                                       int64_t head_dim, bundleops_stream stream);

/*
 * Position p of sequence b is slot p % page_size of page page_table[b][p / page_size]. Without a
 * page table, sequence b has page b alone.
 */
typedef struct {
    void *k, *v;                      /* each [pages][heads][page_size][head_dim] */
    const float *k_scales, *v_scales; /* each [heads]; only for an int8 cache */
    const int32_t *page_table;        /* optional: [batch][pages_per_sequence] */
    int64_t pages, heads, page_size, head_dim, pages_per_sequence;
    bundleops_dtype dtype; /* that of the values written, or int8 to quantise them */
} bundleops_kv_cache;

/*
 * Writes the first lengths[b] tokens (NULL: all) of k and v, each [batch][heads][length][head_dim],
 * at positions from starts[b] (NULL: 0). A token that has no place in the cache is dropped.
 */
bundleops_status bundleops_kv_cache_write(const bundleops_kv_cache *cache, const void *k,
                                          const void *v, bundleops_dtype dtype,
                                          const int32_t *starts, const int32_t *lengths,
                                          int64_t batch, int64_t length, bundleops_stream stream);

/* ---- Decoding ---- */

/* The text so far. Lengths are clamped to [0, capacity]. */
typedef struct {
    int64_t *tokens;               /* [batch][capacity] */
    int32_t *lengths;              /* [batch] */
    const int32_t *prompt_lengths; /* optional [batch]: how many tokens were not generated */
    int64_t batch, capacity;
} bundleops_sequences;

/* One value for the whole batch, unless per_sequence[batch] is given. */
typedef struct {
    float value;
    const float *per_sequence;
} bundleops_setting;

/*
 * Changes logits[batch][vocabulary] in place. For a token in the sequence, a positive logit is
 * divided by repetition and a negative one multiplied. For one generated n > 0 times,
 * n * frequency + presence is then subtracted. Tokens outside
 * the vocabulary are ignored.
 */
bundleops_status bundleops_apply_penalties(void *logits, bundleops_dtype dtype, int64_t vocabulary,
                                           const bundleops_sequences *sequences,
                                           bundleops_setting repetition,
                                           bundleops_setting frequency, bundleops_setting presence,
                                           bundleops_stream stream);

/*
 * Draws sampled[b] from softmax(logits[b] / temperature), cut to the fewest most likely tokens
 * whose probability reaches top_p; among equals the lower index comes first. A temperature or
 * top_p of 0 takes the most likely token. NaN and -inf are never drawn: a row with
 * nothing else gives -1. The draw is a function of seed, b and counters[b] (NULL: 0), so change
 * one of them at each step; the sequences' lengths make good counters.
 */
bundleops_status bundleops_sample_top_p(int64_t *sampled, const void *logits, bundleops_dtype dtype,
                                        int64_t batch, int64_t vocabulary, bundleops_setting top_p,
                                        bundleops_setting temperature, uint64_t seed,
                                        const int32_t *counters, bundleops_stream stream);

/*
 * Appends sampled[b] to each sequence that is neither finished nor full, and makes it the next
 * input: input_ids[b] is the token and positions[b] its index. The others get pad_token and -1.
 * input_ids may be the same array as sampled; positions and finished may be NULL.
 */
bundleops_status bundleops_advance(int64_t *input_ids, int64_t *positions,
                                   const bundleops_sequences *sequences, const int64_t *sampled,
                                   const uint8_t *finished, int64_t pad_token,
                                   bundleops_stream stream);

/*
 * Sets finished[b] when a sequence is full, has reached max_lengths[b] (optional), or its generated
 * part ends with a row of stops[stop_count][stop_length]; a negative token ends a row early.
 * *running (optional) gets the number of sequences still unfinished.
 */
bundleops_status bundleops_detect_stop(uint8_t *finished, int32_t *running,
                                       const bundleops_sequences *sequences,
                                       const int32_t *max_lengths, const int64_t *stops,
                                       int64_t stop_count, int64_t stop_length,
                                       bundleops_stream stream);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
