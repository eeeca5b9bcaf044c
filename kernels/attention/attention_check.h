/* CPU references and checks of the attention operators. Shapes are as in bundleops.h. */
#ifndef BUNDLEOPS_ATTENTION_CHECK_H
#define BUNDLEOPS_ATTENTION_CHECK_H

#include "check/harness.h"

struct host_table {
    double *cos, *sin;
    size_t positions, rotary_dim;
};

void rotary_fill_reference(const struct host_table *table, double base, double position_scale);
/* Rotates one head of one token. */
void rotary_apply_reference(double *head, double position, const struct host_table *table,
                            bundleops_rotary_layout layout);

/* A batch as its sequences' lengths, each from 0 to `length`. */
struct host_batch {
    const double *lengths;
    size_t batch, length;
};

void padding_offsets_reference(double *offsets, double *padding_before,
                               const struct host_batch *batch);
void last_tokens_reference(double *last, const double *packed, const struct host_batch *batch,
                           size_t width);

/*
 * Packed [tokens][packed_heads][width] to padded [batch][heads][length][width], taking the first
 * `heads`; and back. With one head these are the rebuilding and the removal of padding.
 */
void unpack_reference(double *padded, const double *packed, const struct host_batch *batch,
                      size_t heads, size_t packed_heads, size_t width);
void pack_reference(double *packed, const double *padded, const struct host_batch *batch,
                    size_t heads, size_t width);

/* The keys or the values of a cache. */
struct host_cache {
    double *rows;
    const double *scales, *page_table; /* optional */
    size_t pages, heads, page_size, head_dim, pages_per_sequence;
};

void kv_cache_write_reference(const struct host_cache *cache, const double *in,
                              const double *starts, const struct host_batch *batch);

/* The batch that the checks share: one sequence is full and one is empty. */
extern const struct host_batch ragged_batch;
bundleops_packing ragged_packing(const struct trial *trial);

bool rotary_fill_check(char *detail, size_t detail_size);
bool rotary_apply_check(char *detail, size_t detail_size);
bool padding_offsets_check(char *detail, size_t detail_size);
bool remove_padding_check(char *detail, size_t detail_size);
bool rebuild_padding_check(char *detail, size_t detail_size);
bool last_tokens_check(char *detail, size_t detail_size);
bool split_qkv_check(char *detail, size_t detail_size);
bool merge_heads_check(char *detail, size_t detail_size);
bool kv_cache_check(char *detail, size_t detail_size);
bool kv_cache_int8_check(char *detail, size_t detail_size);

#endif
