/*
 * What every operator's check is made of. An array exists twice: on the GPU in its dtype, and on
 * the host as doubles. The operator works on one copy and its reference on the other; at the end
 * of a trial every array, inputs too, must agree, and the guard bytes around it must be intact.
 */
#ifndef BUNDLEOPS_HARNESS_H
#define BUNDLEOPS_HARNESS_H

#include <stdbool.h>

#include "bundleops.h"

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

struct array {
    const char *name;
    bundleops_dtype dtype;
    size_t count;
    double *values;
    void *device;
    double tolerance; /* see element_agrees; 0, the default, asks for equality */

    /* The harness's own. */
    unsigned char *allocation, *staging;
    size_t lead, size;
    struct array *next;
};

struct trial {
    bundleops_dtype dtype; /* each floating-point type in turn */
    bool awkward;          /* arrays are off their 16-byte alignment; choose odd sizes to match */
    struct harness *harness;
};

/* Runs `body` for each dtype, with and without `awkward`, and compares its arrays after each. */
bool trials_run(void (*body)(const struct trial *trial), char *detail, size_t detail_size);

/* A failure ends the trial at once, so callers have no errors to pass on. */
_Noreturn void trial_fail(const struct trial *trial, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void trial_call(const struct trial *trial, bundleops_status status);

/* Calls release(resource) when the trial ends, however it ends. One resource a trial. */
void trial_own(const struct trial *trial, void (*release)(void *), void *resource);

/* Room for a few float32 operations, and one rounding to `dtype`. */
double tolerance_for(bundleops_dtype dtype);

/* Arrays last until their trial ends. An output starts as noise, which shows what was not written.
 */
struct array *array_random(const struct trial *trial, const char *name, bundleops_dtype dtype,
                           size_t count, double low, double high);
struct array *array_noise(const struct trial *trial, const char *name, bundleops_dtype dtype,
                          size_t count);
struct array *array_of(const struct trial *trial, const char *name, bundleops_dtype dtype,
                       size_t count, const double *values);

/* Rounds the host's values to the dtype and copies them to the GPU; and the reverse. */
void array_upload(const struct trial *trial, struct array *array);
void array_download(const struct trial *trial, struct array *array);

#endif
