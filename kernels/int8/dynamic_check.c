#include <math.h>
#include <string.h>

#include "check/harness.h"
#include "int8/int8_check.h"

void quantize_rows_reference(double *out, double *row_scales, const double *in, size_t rows,
                             size_t columns)
{
    for (size_t row = 0; row < rows; row++, in += columns, out += columns) {
        double peak = 0;
        for (size_t i = 0; i < columns; i++)
            if (isnan(in[i]) || fabs(in[i]) > peak)
                peak = fabs(in[i]);
        row_scales[row] = (float)peak / INT8_MAX;
        for (size_t i = 0; i < columns; i++)
            out[i] = int8_reference(in[i], row_scales[row]);
    }
}

static void quantize_rows_case(const struct trial *trial, size_t rows, size_t columns)
{
    struct array *in = array_noise(trial, "in", trial->dtype, rows * columns);
    struct array *out = array_noise(trial, "out", BUNDLEOPS_INT8, rows * columns);
    struct array *scales = array_noise(trial, "row_scales", BUNDLEOPS_FLOAT32, rows);
    /* The first row has no scale to speak of; the last has its peak at its very end. */
    if (rows > 1)
        memset(in->values, 0, columns * sizeof *in->values);
    in->values[in->count - 1] = -300;
    array_upload(trial, in);

    quantize_rows_reference(out->values, scales->values, in->values, rows, columns);
    trial_call(trial, bundleops_quantize_rows(out->device, scales->device, in->device, trial->dtype,
                                              rows, columns, NULL));
}

/* Rows that share a warp, rows that span several, and one too long for a block's registers. */
static void quantize_rows_trial(const struct trial *trial)
{
    quantize_rows_case(trial, 35, 64 + trial->awkward);
    quantize_rows_case(trial, 5, 1536 + trial->awkward);
    quantize_rows_case(trial, 1, 33000 + trial->awkward);
}

bool quantize_rows_check(char *detail, size_t detail_size)
{
    return trials_run(quantize_rows_trial, detail, detail_size);
}
