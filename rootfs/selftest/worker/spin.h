/* A kernel that does nothing but arithmetic, so its speed follows the GPU's clock. */
#ifndef SELFTEST_SPIN_H
#define SELFTEST_SPIN_H

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    SPIN_THREADS = 1 << 20,
    SPIN_CHAINS = 4, /* independent sums in each thread, to keep the pipelines full */
    SPIN_STEPS = 1 << 14,
};

/* Every step of every chain is one multiply-add that counts up by one, so each of the SPIN_THREADS
 * results must be SPIN_CHAINS * SPIN_STEPS. */
cudaError_t spin_launch(float *results);

#ifdef __cplusplus
}
#endif

#endif
