#include "check/harness.h"

#include <cuda_runtime_api.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "check/element.h"

enum {
    GUARD_SIZE = 128,
    GUARD_BYTE = 0xa5,
    NOISE_LIMIT = 100,
    FLOAT32_ROUNDINGS = 16
};

struct harness {
    jmp_buf on_failure;
    char *detail;
    size_t detail_size;
    size_t compared;
    unsigned short random_state[3];
    struct array *arrays;
    void (*release)(void *);
    void *resource;
};

void trial_fail(const struct trial *trial, const char *format, ...)
{
    struct harness *harness = trial->harness;
    int used = snprintf(harness->detail, harness->detail_size, "%s%s: ", element_name(trial->dtype),
                        trial->awkward ? ", unaligned" : "");
    if ((size_t)used < harness->detail_size) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(harness->detail + used, harness->detail_size - used, format, arguments);
        va_end(arguments);
    }
    longjmp(harness->on_failure, 1);
}

void trial_call(const struct trial *trial, bundleops_status status)
{
    if (status != BUNDLEOPS_OK)
        trial_fail(trial, "%s", bundleops_last_error());
}

static void trial_cuda(const struct trial *trial, cudaError_t error)
{
    if (error != cudaSuccess)
        trial_fail(trial, "%s (%d): %s", cudaGetErrorName(error), error, cudaGetErrorString(error));
}

static void *trial_allocate(const struct trial *trial, size_t size)
{
    void *memory = calloc(1, size ? size : 1);
    if (!memory)
        trial_fail(trial, "out of host memory");
    return memory;
}

void trial_own(const struct trial *trial, void (*release)(void *), void *resource)
{
    trial->harness->release = release;
    trial->harness->resource = resource;
}

double tolerance_for(bundleops_dtype dtype)
{
    return FLOAT32_ROUNDINGS * element_epsilon(BUNDLEOPS_FLOAT32) + element_epsilon(dtype);
}

static struct array *array_new(const struct trial *trial, const char *name, bundleops_dtype dtype,
                               size_t count)
{
    size_t element_size = bundleops_dtype_size(dtype);
    struct array *array = trial_allocate(trial, sizeof *array);
    *array = (struct array){.name = name, .dtype = dtype, .count = count};
    array->next = trial->harness->arrays;
    trial->harness->arrays = array;

    array->lead = GUARD_SIZE + (trial->awkward ? element_size : 0);
    array->size = array->lead + count * element_size + GUARD_SIZE;
    array->values = trial_allocate(trial, count * sizeof *array->values);
    array->staging = trial_allocate(trial, array->size);
    trial_cuda(trial, cudaMalloc((void **)&array->allocation, array->size));
    array->device = array->allocation + array->lead;
    return array;
}

void array_upload(const struct trial *trial, struct array *array)
{
    memset(array->staging, GUARD_BYTE, array->size);
    for (size_t i = 0; i < array->count; i++) {
        element_write(array->staging + array->lead, i, array->dtype, array->values[i]);
        array->values[i] = element_read(array->staging + array->lead, i, array->dtype);
    }
    trial_cuda(trial,
               cudaMemcpy(array->allocation, array->staging, array->size, cudaMemcpyHostToDevice));
}

struct array *array_random(const struct trial *trial, const char *name, bundleops_dtype dtype,
                           size_t count, double low, double high)
{
    struct array *array = array_new(trial, name, dtype, count);
    for (size_t i = 0; i < count; i++)
        array->values[i] = low + (high - low) * erand48(trial->harness->random_state);
    array_upload(trial, array);
    return array;
}

struct array *array_noise(const struct trial *trial, const char *name, bundleops_dtype dtype,
                          size_t count)
{
    return array_random(trial, name, dtype, count, -NOISE_LIMIT, NOISE_LIMIT);
}

struct array *array_of(const struct trial *trial, const char *name, bundleops_dtype dtype,
                       size_t count, const double *values)
{
    struct array *array = array_new(trial, name, dtype, count);
    memcpy(array->values, values, count * sizeof *values);
    array_upload(trial, array);
    return array;
}

/* Returns the GPU's elements, once the guards around them have proved intact. */
static const void *array_fetch(const struct trial *trial, const struct array *array)
{
    trial_cuda(trial,
               cudaMemcpy(array->staging, array->allocation, array->size, cudaMemcpyDeviceToHost));
    const unsigned char *before = array->staging + array->lead - GUARD_SIZE;
    const unsigned char *after = array->staging + array->size - GUARD_SIZE;
    for (size_t i = 0; i < GUARD_SIZE; i++)
        if (before[i] != GUARD_BYTE || after[i] != GUARD_BYTE)
            trial_fail(trial, "memory beside %s was overwritten", array->name);
    return array->staging + array->lead;
}

void array_download(const struct trial *trial, struct array *array)
{
    const void *elements = array_fetch(trial, array);
    for (size_t i = 0; i < array->count; i++)
        array->values[i] = element_read(elements, i, array->dtype);
}

static void array_compare(const struct trial *trial, const struct array *array)
{
    const void *elements = array_fetch(trial, array);
    for (size_t i = 0; i < array->count; i++) {
        double got = element_read(elements, i, array->dtype);
        if (!element_agrees(got, array->values[i], array->tolerance))
            trial_fail(trial, "%s[%zu] is %.9g on the GPU, but %.9g on the CPU", array->name, i,
                       got, array->values[i]);
    }
    trial->harness->compared += array->count;
}

static bool trial_passes(const struct trial *trial, void (*body)(const struct trial *))
{
    if (setjmp(trial->harness->on_failure))
        return false;
    body(trial);
    for (const struct array *array = trial->harness->arrays; array; array = array->next)
        array_compare(trial, array);
    return true;
}

static void harness_clear(struct harness *harness)
{
    if (harness->release)
        harness->release(harness->resource);
    harness->release = NULL;
    while (harness->arrays) {
        struct array *array = harness->arrays;
        harness->arrays = array->next;
        cudaFree(array->allocation);
        free(array->staging);
        free(array->values);
        free(array);
    }
}

bool trials_run(void (*body)(const struct trial *trial), char *detail, size_t detail_size)
{
    static const bundleops_dtype dtypes[] = {BUNDLEOPS_FLOAT32, BUNDLEOPS_FLOAT16,
                                             BUNDLEOPS_BFLOAT16};
    struct harness harness = {.detail = detail, .detail_size = detail_size, .random_state = {1}};
    for (size_t i = 0; i < 2 * COUNT_OF(dtypes); i++) {
        struct trial trial = {.dtype = dtypes[i / 2], .awkward = i % 2, .harness = &harness};
        bool passed = trial_passes(&trial, body);
        harness_clear(&harness);
        if (!passed)
            return false;
    }
    snprintf(detail, detail_size, "%zu values agree with the CPU", harness.compared);
    return true;
}
