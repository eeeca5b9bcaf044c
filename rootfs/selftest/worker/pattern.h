/* Test data that any rank can recompute, and the kernels that write and verify it. Values are small
 * whole numbers, so a sum is exact in any order and is compared without tolerance. */
#ifndef SELFTEST_PATTERN_H
#define SELFTEST_PATTERN_H

#include <cuda_runtime_api.h>
#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A buffer is a row of chunks. Element i of chunk c is the sum, over `sources` ranks from
 * first_source + c on, of those ranks' element offset + i. */
struct pattern {
    bool bf16;
    unsigned seed;
    int terms; /* how many ranks' values will be added; it bounds each value */
    int first_source, sources;
    size_t chunk, offset;
};

/* One rank's fp32 values, in a single chunk. */
struct pattern pattern_plain(unsigned seed);

/* These use the default stream. */
cudaError_t pattern_fill(void *buffer, size_t count, struct pattern pattern);
cudaError_t pattern_count_wrong(const void *buffer, size_t count, struct pattern pattern,
                                unsigned long long *wrong);
/* Sets every element to NaN, which equals nothing. */
cudaError_t pattern_poison(void *buffer, size_t bytes);

#ifdef __cplusplus
}
#endif

#endif
