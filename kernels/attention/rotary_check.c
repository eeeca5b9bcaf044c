#include <math.h>

#include "attention/attention_check.h"

void rotary_fill_reference(const struct host_table *table, double base, double position_scale)
{
    size_t pairs = table->rotary_dim / 2;
    for (size_t pair = 0; pair < pairs; pair++) {
        double frequency = pow(base, -(double)pair / pairs);
        for (size_t position = 0; position < table->positions; position++) {
            double angle = position * position_scale * frequency;
            table->cos[position * pairs + pair] = cos(angle);
            table->sin[position * pairs + pair] = sin(angle);
        }
    }
}

void rotary_apply_reference(double *head, double position, const struct host_table *table,
                            bundleops_rotary_layout layout)
{
    if (position < 0 || position >= table->positions)
        return;
    size_t pairs = table->rotary_dim / 2;
    for (size_t pair = 0; pair < pairs; pair++) {
        size_t first = layout == BUNDLEOPS_ROTARY_HALVES ? pair : 2 * pair;
        size_t second = layout == BUNDLEOPS_ROTARY_HALVES ? pair + pairs : first + 1;
        size_t angle = (size_t)position * pairs + pair;
        double a = head[first], b = head[second];
        head[first] = a * table->cos[angle] - b * table->sin[angle];
        head[second] = b * table->cos[angle] + a * table->sin[angle];
    }
}

enum {
    POSITIONS = 75,
    TOKENS = 45,
    HEADS = 3,
    HEAD_DIM = 64
};

struct table {
    struct host_table host;
    bundleops_rotary_table device;
};

/* Random values, which the reference and the GPU share exactly. */
static struct table table_make(const struct trial *trial, double tolerance)
{
    size_t rotary_dim = trial->awkward ? 22 : HEAD_DIM;
    size_t count = POSITIONS * rotary_dim / 2;
    struct array *cosines = array_random(trial, "cos", BUNDLEOPS_FLOAT32, count, -1, 1);
    struct array *sines = array_random(trial, "sin", BUNDLEOPS_FLOAT32, count, -1, 1);
    cosines->tolerance = sines->tolerance = tolerance;
    return (struct table){{cosines->values, sines->values, POSITIONS, rotary_dim},
                          {cosines->device, sines->device, POSITIONS, rotary_dim}};
}

static void rotary_fill_trial(const struct trial *trial)
{
    /* The large scale stands in for positions in the millions. */
    double base = 10000, position_scale = trial->awkward ? 40000.5 : 1;
    struct table table = table_make(trial, tolerance_for(BUNDLEOPS_FLOAT32));
    rotary_fill_reference(&table.host, base, position_scale);
    trial_call(trial, bundleops_rotary_fill(&table.device, base, position_scale, NULL, NULL));
}

static void rotary_apply_case(const struct trial *trial, const struct table *table,
                              bundleops_rotary_layout layout)
{
    size_t token_stride = (HEADS + 1) * HEAD_DIM + trial->awkward;
    struct array *x = array_random(trial, "x", trial->dtype, TOKENS * token_stride, -2, 2);
    struct array *positions =
        array_random(trial, "positions", BUNDLEOPS_INT64, TOKENS, -5, POSITIONS + 5);
    x->tolerance = tolerance_for(trial->dtype);
    for (size_t token = 0; token < TOKENS; token++)
        for (size_t head = 0; head < HEADS; head++)
            rotary_apply_reference(x->values + token * token_stride + head * HEAD_DIM,
                                   positions->values[token], &table->host, layout);
    trial_call(trial,
               bundleops_rotary_apply(x->device, trial->dtype, positions->device, &table->device,
                                      layout, TOKENS, HEADS, HEAD_DIM, token_stride, NULL));
}

static void rotary_apply_trial(const struct trial *trial)
{
    struct table table = table_make(trial, 0);
    rotary_apply_case(trial, &table, BUNDLEOPS_ROTARY_HALVES);
    rotary_apply_case(trial, &table, BUNDLEOPS_ROTARY_INTERLEAVED);
}

bool rotary_fill_check(char *detail, size_t detail_size)
{
    return trials_run(rotary_fill_trial, detail, detail_size);
}

bool rotary_apply_check(char *detail, size_t detail_size)
{
    return trials_run(rotary_apply_trial, detail, detail_size);
}
