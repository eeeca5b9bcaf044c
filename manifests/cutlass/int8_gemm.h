/* An int8 matrix product on tensor cores, dequantised as it is written. */
#ifndef INT8_GEMM_H
#define INT8_GEMM_H

#include <cuda_runtime_api.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * out[i][j] = row_scales[i] * column_scales[j] * sum over t of a[i][t] * b[j][t]
 *
 * out is float16 [m][n], a is [m][k], and b is [n][k], as a linear layer keeps its weights. k must
 * be a multiple of 16, n of 8, and every array but row_scales aligned to 16 bytes; anything else
 * gives cudaErrorInvalidValue.
 */
__attribute__((visibility("default"))) cudaError_t
int8_gemm(void *out, const int8_t *a, const int8_t *b, const float *row_scales,
          const float *column_scales, int m, int n, int k, cudaStream_t stream);

#ifdef __cplusplus
}
#endif
#endif
