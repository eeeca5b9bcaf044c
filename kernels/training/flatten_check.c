#include "check/harness.h"
#include "training/training_check.h"

void flatten_reference(double *flat, double *const *tensors, const int64_t *counts,
                       size_t tensor_count)
{
    for (size_t t = 0; t < tensor_count; t++)
        for (int64_t i = 0; i < counts[t]; i++)
            *flat++ = tensors[t][i];
}

void unflatten_reference(double *const *tensors, const double *flat, const int64_t *counts,
                         size_t tensor_count)
{
    for (size_t t = 0; t < tensor_count; t++)
        for (int64_t i = 0; i < counts[t]; i++)
            tensors[t][i] = *flat++;
}

/* The odd sizes put the tensors after them at many different offsets from a 16-byte boundary. */
static const int64_t tensor_sizes[] = {8192, 1, 0, 9001, 257, 33, 65, 129, 513, 7, 1000};

enum {
    TENSORS = COUNT_OF(tensor_sizes)
};

struct tensor_list {
    struct array *flat;
    double *host[TENSORS];
    void *device[TENSORS];
};

static struct tensor_list tensor_list_make(const struct trial *trial)
{
    struct tensor_list list;
    size_t total = 0;
    for (size_t t = 0; t < TENSORS; t++) {
        struct array *tensor = array_noise(trial, "tensor", trial->dtype, tensor_sizes[t]);
        list.host[t] = tensor->values;
        list.device[t] = tensor->device;
        total += tensor->count;
    }
    list.flat = array_noise(trial, "flat", trial->dtype, total);
    return list;
}

static void flatten_trial(const struct trial *trial)
{
    struct tensor_list list = tensor_list_make(trial);
    flatten_reference(list.flat->values, list.host, tensor_sizes, TENSORS);
    trial_call(trial, bundleops_flatten(list.flat->device, (const void *const *)list.device,
                                        tensor_sizes, TENSORS, trial->dtype, NULL));
}

static void unflatten_trial(const struct trial *trial)
{
    struct tensor_list list = tensor_list_make(trial);
    unflatten_reference(list.host, list.flat->values, tensor_sizes, TENSORS);
    trial_call(trial, bundleops_unflatten(list.device, list.flat->device, tensor_sizes, TENSORS,
                                          trial->dtype, NULL));
}

bool flatten_check(char *detail, size_t detail_size)
{
    return trials_run(flatten_trial, detail, detail_size);
}

bool unflatten_check(char *detail, size_t detail_size)
{
    return trials_run(unflatten_trial, detail, detail_size);
}
