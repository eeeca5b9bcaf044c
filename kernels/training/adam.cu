// Multi-tensor Adam. A small kernel hands each tensor its gradient and this step's coefficients;
// one launch then updates every tensor. Gradient pointers travel as kernel arguments, so they can
// change at each step with no staging buffer to wait for.
#include <math.h>
#include <stdlib.h>

#include "common/call.cuh"
#include "common/pack.cuh"

namespace bundleops
{
namespace
{

constexpr int ADAM_THREADS = 128;
constexpr int ADAM_PACK = PER_VECTOR<float>;
constexpr int ADAM_CHUNK = ADAM_THREADS * ADAM_PACK;

// As many pointers as fit, with the rest, in the 4 KB of a kernel's arguments.
constexpr int GRADIENTS_PER_LAUNCH = 480;

struct GradientBatch {
    const void *pointers[GRADIENTS_PER_LAUNCH];
};

struct AdamSlot {
    bundleops_adam_tensor tensor;
    int64_t first_chunk;

    // Rewritten at each step.
    const void *grad;
    float grad_scale, param_decay, step_size, root_correction;
};

struct AdamRates {
    float beta2, rest1, rest2; // rest = 1 - beta, taken in double precision
    float eps, l2_penalty;
};

__global__ void adam_prepare(AdamSlot *slots, int count, GradientBatch grads,
                             bundleops_adam_options options)
{
    int index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index >= count)
        return;
    AdamSlot &slot = slots[index];
    bool skipped = options.skip && *options.skip != 0;
    slot.grad = skipped ? nullptr : grads.pointers[index];
    // An empty tensor's gradient has no address, but its steps still count.
    if (skipped || (!slot.grad && slot.tensor.count > 0))
        return;

    double step = ++*slot.tensor.step;
    double lr = options.device_lr ? *options.device_lr : options.lr;
    double correction1 = options.bias_correction ? 1 - pow(options.beta1, step) : 1;
    double correction2 = options.bias_correction ? 1 - pow(options.beta2, step) : 1;
    slot.grad_scale = options.grad_scale / (options.loss_scale ? *options.loss_scale : 1);
    slot.param_decay = options.decoupled ? 1 - lr * options.weight_decay : 1;
    slot.step_size = lr / correction1;
    slot.root_correction = rsqrt(correction2);
}

template <typename Param, typename Grad>
__device__ void adam_update_pack(const AdamSlot &slot, const AdamRates &rates, int64_t at)
{
    const bundleops_adam_tensor &tensor = slot.tensor;
    int count = pack_count<ADAM_PACK>(tensor.count - at);
    Param *param = static_cast<Param *>(tensor.param) + at;

    auto grads = Pack<Grad, ADAM_PACK>::load(static_cast<const Grad *>(slot.grad) + at, count);
    auto mean = Pack<float>::load(tensor.exp_avg + at, count).floats();
    auto square = Pack<float>::load(tensor.exp_avg_sq + at, count).floats();
    auto weight = tensor.master ? Pack<float>::load(tensor.master + at, count).floats()
                                : Pack<Param, ADAM_PACK>::load(param, count).floats();
    Floats<ADAM_PACK> peak = {};
    if (tensor.max_exp_avg_sq)
        peak = Pack<float>::load(tensor.max_exp_avg_sq + at, count).floats();

    auto gradient = grads.floats();
#pragma unroll
    for (int i = 0; i < ADAM_PACK; i++) {
        float g = gradient[i] * slot.grad_scale + rates.l2_penalty * weight[i];
        mean[i] += rates.rest1 * (g - mean[i]);
        square[i] = rates.beta2 * square[i] + rates.rest2 * g * g;
        peak[i] = fmaxf(peak[i], square[i]);
        float denominator = sqrtf(peak[i]) * slot.root_correction + rates.eps;
        weight[i] = weight[i] * slot.param_decay - slot.step_size * mean[i] / denominator;
    }

    store_floats(param, weight, count);
    store_floats(tensor.exp_avg + at, mean, count);
    store_floats(tensor.exp_avg_sq + at, square, count);
    if (tensor.master)
        store_floats(tensor.master + at, weight, count);
    if (tensor.max_exp_avg_sq)
        store_floats(tensor.max_exp_avg_sq + at, peak, count);
}

template <typename Param, typename Grad>
__global__ void __launch_bounds__(ADAM_THREADS)
    adam_update(const AdamSlot *slots, const int32_t *chunk_owners, AdamRates rates)
{
    const AdamSlot slot = slots[chunk_owners[blockIdx.x]];
    int64_t at = (blockIdx.x - slot.first_chunk) * ADAM_CHUNK + threadIdx.x * ADAM_PACK;
    if (slot.grad && at < slot.tensor.count)
        adam_update_pack<Param, Grad>(slot, rates, at);
}

} // namespace
} // namespace bundleops

using namespace bundleops;

struct bundleops_adam_plan {
    bundleops_dtype param_dtype, grad_dtype;
    int64_t tensor_count, chunk_count;
    AdamSlot *slots;            // on the GPU, followed by chunk_owners
    int32_t *chunk_owners;      // which slot each block works on
    const void **checked_grads; // the pointers of the last step, which need no second check
};

// Returns the number of chunks.
static int64_t adam_check_tensors(Call &call, const bundleops_adam_tensor *tensors,
                                  int64_t tensor_count, size_t param_size)
{
    int64_t chunks = 0;
    for (int64_t i = 0; i < tensor_count && call.ok(); i++) {
        const bundleops_adam_tensor &tensor = tensors[i];
        int64_t count = call.count("param", {tensor.count});
        call.array("param", tensor.param, count, param_size);
        call.array("exp_avg", tensor.exp_avg, count);
        call.array("exp_avg_sq", tensor.exp_avg_sq, count);
        call.array("step", tensor.step, 1);
        call.optional("master", tensor.master);
        call.optional("max_exp_avg_sq", tensor.max_exp_avg_sq);
        chunks += divide_up(count, ADAM_CHUNK);
        call.require(chunks <= INT32_MAX, "the tensors are too large for one plan");
    }
    return chunks;
}

static void adam_lay_out(AdamSlot *slots, int32_t *chunk_owners,
                         const bundleops_adam_tensor *tensors, int64_t tensor_count)
{
    int64_t chunk = 0;
    for (int32_t i = 0; i < tensor_count; i++) {
        slots[i].tensor = tensors[i];
        slots[i].first_chunk = chunk;
        for (int64_t at = 0; at < tensors[i].count; at += ADAM_CHUNK)
            chunk_owners[chunk++] = i;
    }
}

static void adam_upload(Call &call, bundleops_adam_plan &plan, const bundleops_adam_tensor *tensors)
{
    size_t size = plan.tensor_count * sizeof(AdamSlot) + plan.chunk_count * sizeof(int32_t);
    auto *slots = static_cast<AdamSlot *>(calloc(1, size));
    if (call.allocated(slots) && call.cuda(cudaMalloc(&plan.slots, size))) {
        plan.chunk_owners = reinterpret_cast<int32_t *>(plan.slots + plan.tensor_count);
        adam_lay_out(slots, reinterpret_cast<int32_t *>(slots + plan.tensor_count), tensors,
                     plan.tensor_count);
        call.cuda(cudaMemcpy(plan.slots, slots, size, cudaMemcpyHostToDevice));
        // cudaMemcpy may return before the bytes land, and a step may come on any stream.
        call.cuda(cudaStreamSynchronize(nullptr));
    }
    free(slots);
}

bundleops_status bundleops_adam_plan_create(bundleops_adam_plan **result,
                                            const bundleops_adam_tensor *tensors,
                                            int64_t tensor_count, bundleops_dtype param_dtype,
                                            bundleops_dtype grad_dtype)
{
    Call call(__func__);
    if (!call.given("plan", result))
        return call.status();
    *result = nullptr;
    size_t param_size = call.float_dtype(param_dtype);
    call.float_dtype(grad_dtype);
    call.require(tensor_count > 0 && tensor_count <= INT32_MAX,
                 "tensor_count is %ld; it must be from 1 to 2^31 - 1", tensor_count);
    call.given("tensors", tensors);
    int64_t chunk_count = adam_check_tensors(call, tensors, tensor_count, param_size);
    if (!call.ok())
        return call.status();

    auto *plan = static_cast<bundleops_adam_plan *>(malloc(sizeof(bundleops_adam_plan)));
    if (!call.allocated(plan))
        return call.status();
    auto *checked_grads = static_cast<const void **>(calloc(tensor_count, sizeof(void *)));
    *plan = {param_dtype, grad_dtype, tensor_count, chunk_count, nullptr, nullptr, checked_grads};
    if (call.allocated(checked_grads))
        adam_upload(call, *plan, tensors);
    if (call.ok())
        *result = plan;
    else
        bundleops_adam_plan_destroy(plan);
    return call.status();
}

void bundleops_adam_plan_destroy(bundleops_adam_plan *plan)
{
    if (!plan)
        return;
    // A garbage collector may call this during an unrelated capture, which must survive it.
    cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    cudaThreadExchangeStreamCaptureMode(&mode);
    cudaFree(plan->slots);
    cudaThreadExchangeStreamCaptureMode(&mode);
    free(plan->checked_grads);
    free(plan);
}

static void adam_check_options(Call &call, const bundleops_adam_options &options)
{
    auto check_size = [&](const char *name, double value) {
        call.require(value >= 0 && isfinite(value), "%s is %g; it must be 0 or more", name, value);
    };
    auto check_beta = [&](const char *name, double value) {
        call.require(value >= 0 && value < 1, "%s is %g; it must be in [0, 1)", name, value);
    };
    check_size("lr", options.lr);
    check_size("eps", options.eps);
    check_size("weight_decay", options.weight_decay);
    check_beta("beta1", options.beta1);
    check_beta("beta2", options.beta2);
    call.require(options.grad_scale != 0 && isfinite(options.grad_scale),
                 "grad_scale is %g; use 1 for no scaling", options.grad_scale);
    call.optional("device_lr", options.device_lr);
    call.optional("loss_scale", options.loss_scale);
    call.optional("skip", options.skip);
}

static void adam_check_grads(Call &call, bundleops_adam_plan &plan, const void *const *grads)
{
    size_t grad_size = bundleops_dtype_size(plan.grad_dtype);
    for (int64_t i = 0; i < plan.tensor_count; i++) {
        if (!grads[i] || grads[i] == plan.checked_grads[i])
            continue;
        call.array("a gradient", grads[i], 1, grad_size);
        if (!call.ok())
            return;
        plan.checked_grads[i] = grads[i];
    }
}

bundleops_status bundleops_adam_step(bundleops_adam_plan *plan, const void *const *grads,
                                     const bundleops_adam_options *options, bundleops_stream stream)
{
    Call call(__func__, stream);
    if (call.given("options", options))
        adam_check_options(call, *options);
    if (!call.given("plan", plan) || !call.given("grads", grads))
        return call.status();
    call.array("plan", plan->slots, 1, alignof(AdamSlot));
    adam_check_grads(call, *plan, grads);

    for (int64_t first = 0; first < plan->tensor_count; first += GRADIENTS_PER_LAUNCH) {
        int count = min(plan->tensor_count - first, int64_t{GRADIENTS_PER_LAUNCH});
        GradientBatch batch = {};
        memcpy(batch.pointers, grads + first, count * sizeof *grads);
        call.launch(adam_prepare, divide_up(count, WARP_SIZE), WARP_SIZE, plan->slots + first,
                    count, batch, *options);
    }

    AdamRates rates;
    rates.beta2 = options->beta2;
    rates.rest1 = 1 - options->beta1;
    rates.rest2 = 1 - options->beta2;
    rates.eps = options->eps;
    rates.l2_penalty = options->decoupled ? 0 : options->weight_decay;
    with_float_type(plan->param_dtype, [&](auto param) {
        with_float_type(plan->grad_dtype, [&](auto grad) {
            call.launch(adam_update<decltype(param), decltype(grad)>, plan->chunk_count,
                        ADAM_THREADS, plan->slots, plan->chunk_owners, rates);
        });
    });
    return call.status();
}
