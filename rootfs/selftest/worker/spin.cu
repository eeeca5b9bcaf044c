#include "worker/spin.h"

namespace
{

constexpr unsigned BLOCK_THREADS = 256;

/* The factor is an argument, and the chains start apart, so the compiler cannot fold the loop. */
__global__ void spin(float *results, float one)
{
    float chains[SPIN_CHAINS];
    for (int chain = 0; chain < SPIN_CHAINS; chain++)
        chains[chain] = chain;
#pragma unroll 32
    for (int step = 0; step < SPIN_STEPS; step++)
        for (float &value : chains)
            value = fmaf(value, one, 1.0F);
    float total = 0;
    for (int chain = 0; chain < SPIN_CHAINS; chain++)
        total += chains[chain] - chain;
    results[blockIdx.x * blockDim.x + threadIdx.x] = total;
}

} // namespace

cudaError_t spin_launch(float *results)
{
    spin<<<SPIN_THREADS / BLOCK_THREADS, BLOCK_THREADS>>>(results, 1.0F);
    return cudaGetLastError();
}
