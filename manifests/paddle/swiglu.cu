// A custom Paddle operator: silu(gate) * value, on the GPU or the CPU, in float32.
#include <cmath>
#include <vector>

#include "paddle/extension.h"

namespace
{

constexpr int THREADS = 256;

__host__ __device__ float swiglu(float gate, float value)
{
    return gate / (1.0f + expf(-gate)) * value;
}

__global__ void swiglu_gpu(float *out, const float *gate, const float *value, int64_t count)
{
    int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
    if (i < count)
        out[i] = swiglu(gate[i], value[i]);
}

void swiglu_cpu(float *out, const float *gate, const float *value, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        out[i] = swiglu(gate[i], value[i]);
}

std::vector<paddle::Tensor> swiglu_forward(const paddle::Tensor &gate, const paddle::Tensor &value)
{
    PD_CHECK(gate.shape() == value.shape(), "gate and value must have the same shape");
    PD_CHECK(gate.place() == value.place(), "gate and value must be on the same device");
    paddle::Tensor out = paddle::empty_like(gate);
    int64_t count = gate.numel();
    if (count > 0 && gate.is_gpu()) {
        unsigned blocks = (count + THREADS - 1) / THREADS;
        swiglu_gpu<<<blocks, THREADS, 0, gate.stream()>>>(out.data<float>(), gate.data<float>(),
                                                          value.data<float>(), count);
        cudaError_t status = cudaGetLastError();
        PD_CHECK(status == cudaSuccess, cudaGetErrorString(status));
    } else if (count > 0) {
        swiglu_cpu(out.data<float>(), gate.data<float>(), value.data<float>(), count);
    }
    return {out};
}

std::vector<std::vector<int64_t>> swiglu_shape(const std::vector<int64_t> &gate,
                                               const std::vector<int64_t> &)
{
    return {gate};
}

std::vector<paddle::DataType> swiglu_type(const paddle::DataType &gate, const paddle::DataType &)
{
    return {gate};
}

} // namespace

PD_BUILD_OP(gated_silu)
    .Inputs({"Gate", "Value"})
    .Outputs({"Out"})
    .SetKernelFn(PD_KERNEL(swiglu_forward))
    .SetInferShapeFn(PD_INFER_SHAPE(swiglu_shape))
    .SetInferDtypeFn(PD_INFER_DTYPE(swiglu_type));
