#include <math.h>
#include <string.h>

#include "check/harness.h"
#include "training/training_check.h"

void adam_reference(const struct adam_state *state, const double *grad,
                    const bundleops_adam_options *options)
{
    double step = ++*state->step;
    double correction1 = options->bias_correction ? 1 - pow(options->beta1, step) : 1;
    double correction2 = options->bias_correction ? 1 - pow(options->beta2, step) : 1;

    for (size_t i = 0; i < state->count; i++) {
        double g = grad[i] * options->grad_scale;
        if (options->decoupled)
            state->weight[i] *= 1 - options->lr * options->weight_decay;
        else
            g += options->weight_decay * state->weight[i];

        state->exp_avg[i] = options->beta1 * state->exp_avg[i] + (1 - options->beta1) * g;
        state->exp_avg_sq[i] = options->beta2 * state->exp_avg_sq[i] + (1 - options->beta2) * g * g;
        double square = state->exp_avg_sq[i];
        if (state->max_exp_avg_sq)
            square = state->max_exp_avg_sq[i] = fmax(state->max_exp_avg_sq[i], square);

        double direction = state->exp_avg[i] / correction1;
        state->weight[i] -= options->lr * direction / (sqrt(square / correction2) + options->eps);
    }
}

static const struct tensor_case {
    size_t count;
    bool master, amsgrad, frozen;
} tensor_cases[] = {
    {.count = 9001},
    {.count = 1},
    {.count = 4096, .master = true},
    {.count = 130, .frozen = true},
    {.count = 1027, .master = true, .amsgrad = true},
};

enum {
    TENSORS = COUNT_OF(tensor_cases),
    STEPS = 2
};

struct tensor {
    struct array *param;
    struct adam_state host;
};

static struct array *state_array(const struct trial *trial, const char *name, size_t count,
                                 double low)
{
    struct array *array = array_random(trial, name, BUNDLEOPS_FLOAT32, count, low, 1);
    array->tolerance = tolerance_for(BUNDLEOPS_FLOAT32);
    return array;
}

static struct tensor tensor_make(const struct trial *trial, size_t index,
                                 bundleops_adam_tensor *device)
{
    const struct tensor_case *spec = &tensor_cases[index];
    struct array *param = array_random(trial, "param", trial->dtype, spec->count, -1, 1);
    struct array *mean = state_array(trial, "exp_avg", spec->count, -1);
    struct array *square = state_array(trial, "exp_avg_sq", spec->count, 0.1);
    struct array *step = array_of(trial, "step", BUNDLEOPS_FLOAT32, 1, &(double){index});
    param->tolerance = STEPS * tolerance_for(trial->dtype);

    struct adam_state host = {param->values, mean->values, square->values,
                              NULL,          step->values, spec->count};
    *device = (bundleops_adam_tensor){.param = param->device,
                                      .exp_avg = mean->device,
                                      .exp_avg_sq = square->device,
                                      .step = step->device,
                                      .count = spec->count};
    if (spec->master) {
        struct array *master = state_array(trial, "master", spec->count, -1);
        host.weight = master->values;
        device->master = master->device;
    }
    if (spec->amsgrad) {
        struct array *peak = state_array(trial, "max_exp_avg_sq", spec->count, 0);
        host.max_exp_avg_sq = peak->values;
        device->max_exp_avg_sq = peak->device;
    }
    return (struct tensor){param, host};
}

static void adam_take_step(const struct trial *trial, bundleops_adam_plan *plan,
                           const struct tensor *tensors, bundleops_dtype grad_dtype,
                           const bundleops_adam_options *options)
{
    const void *grads[TENSORS] = {0};
    for (size_t i = 0; i < TENSORS; i++) {
        const struct adam_state *host = &tensors[i].host;
        if (tensor_cases[i].frozen)
            continue;
        struct array *grad = array_random(trial, "grad", grad_dtype, host->count, -4, 4);
        grads[i] = grad->device;
        adam_reference(host, grad->values, options);
        if (tensor_cases[i].master)
            memcpy(tensors[i].param->values, host->weight, host->count * sizeof(double));
    }
    trial_call(trial, bundleops_adam_step(plan, grads, options, NULL));
}

static void plan_release(void *plan)
{
    bundleops_adam_plan_destroy(plan);
}

static void adam_trial(const struct trial *trial)
{
    struct tensor tensors[TENSORS];
    bundleops_adam_tensor device[TENSORS];
    for (size_t i = 0; i < TENSORS; i++)
        tensors[i] = tensor_make(trial, i, &device[i]);

    bundleops_dtype grad_dtype = trial->awkward ? BUNDLEOPS_FLOAT32 : trial->dtype;
    bundleops_adam_plan *plan;
    trial_call(trial, bundleops_adam_plan_create(&plan, device, TENSORS, trial->dtype, grad_dtype));
    trial_own(trial, plan_release, plan);

    /* Coupled decay comes first, while both sides still hold the same rounded weights. */
    for (int step = 0; step < STEPS; step++) {
        bundleops_adam_options options = {.lr = 0.1,
                                          .beta1 = 0.9,
                                          .beta2 = 0.99,
                                          .eps = 1e-3,
                                          .weight_decay = 0.2,
                                          .grad_scale = 0.5,
                                          .decoupled = step > 0,
                                          .bias_correction = step > 0 || !trial->awkward};
        adam_take_step(trial, plan, tensors, grad_dtype, &options);
    }
}

bool adam_check(char *detail, size_t detail_size)
{
    return trials_run(adam_trial, detail, detail_size);
}
