#include <math.h>

#include "check/harness.h"
#include "int8/int8_check.h"

double int8_reference(double value, double scale)
{
    float scaled = (float)value * (1 / (float)scale);
    return isnan(scaled) || !isnormal((float)scale)
               ? 0
               : fmax(-INT8_MAX, fmin(rintf(scaled), INT8_MAX));
}

static float scale_at(const struct host_scales *scales, size_t row, size_t column)
{
    float scale = scales->tensor ? (float)*scales->tensor : 1;
    scale *= scales->row ? (float)scales->row[row] : 1;
    return scale * (scales->column ? (float)scales->column[column] : 1);
}

void quantize_reference(double *out, const double *in, const struct host_scales *scales,
                        size_t rows, size_t columns)
{
    for (size_t i = 0; i < rows * columns; i++)
        out[i] = int8_reference(in[i], scale_at(scales, i / columns, i % columns));
}

void dequantize_reference(double *out, const double *in, const struct host_scales *scales,
                          size_t rows, size_t columns)
{
    for (size_t i = 0; i < rows * columns; i++)
        out[i] = in[i] * scale_at(scales, i / columns, i % columns);
}

enum {
    ROWS = 37
};

struct scales {
    struct host_scales host;
    bundleops_scales device;
};

static size_t columns_for(const struct trial *trial)
{
    return trial->awkward ? 67 : 256;
}

/* Small enough that some values saturate. */
static struct scales scales_make(const struct trial *trial, bool per_axis)
{
    struct array *tensor = array_random(trial, "scale", BUNDLEOPS_FLOAT32, 1, 0.5, 0.7);
    if (!per_axis)
        return (struct scales){{.tensor = tensor->values}, {.tensor = tensor->device}};
    struct array *row = array_random(trial, "row scales", BUNDLEOPS_FLOAT32, ROWS, 0.5, 2);
    struct array *column =
        array_random(trial, "column scales", BUNDLEOPS_FLOAT32, columns_for(trial), 0.5, 2);
    return (struct scales){{tensor->values, row->values, column->values},
                           {tensor->device, row->device, column->device}};
}

static void quantize_case(const struct trial *trial, struct scales scales)
{
    size_t columns = columns_for(trial);
    struct array *in = array_noise(trial, "in", trial->dtype, ROWS * columns);
    struct array *out = array_noise(trial, "out", BUNDLEOPS_INT8, ROWS * columns);
    quantize_reference(out->values, in->values, &scales.host, ROWS, columns);
    trial_call(trial, bundleops_quantize(out->device, in->device, trial->dtype, &scales.device,
                                         ROWS, columns, NULL));
}

static void dequantize_case(const struct trial *trial, struct scales scales,
                            bundleops_dtype in_dtype, double limit)
{
    size_t columns = columns_for(trial);
    struct array *in = array_random(trial, "in", in_dtype, ROWS * columns, -limit, limit);
    struct array *out = array_noise(trial, "out", trial->dtype, ROWS * columns);
    out->tolerance = tolerance_for(trial->dtype);
    dequantize_reference(out->values, in->values, &scales.host, ROWS, columns);
    trial_call(trial, bundleops_dequantize(out->device, trial->dtype, in->device, in_dtype,
                                           &scales.device, ROWS, columns, NULL));
}

static void quantize_trial(const struct trial *trial)
{
    quantize_case(trial, scales_make(trial, false));
    quantize_case(trial, scales_make(trial, true));
}

static void dequantize_trial(const struct trial *trial)
{
    dequantize_case(trial, scales_make(trial, false), BUNDLEOPS_INT8, INT8_MAX);
    dequantize_case(trial, scales_make(trial, true), BUNDLEOPS_INT32, INT8_MAX * INT8_MAX);
}

bool quantize_check(char *detail, size_t detail_size)
{
    return trials_run(quantize_trial, detail, detail_size);
}

bool dequantize_check(char *detail, size_t detail_size)
{
    return trials_run(dequantize_trial, detail, detail_size);
}
