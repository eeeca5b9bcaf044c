/* CPU references and checks of the training operators. */
#ifndef BUNDLEOPS_TRAINING_CHECK_H
#define BUNDLEOPS_TRAINING_CHECK_H

#include <stdbool.h>

#include "bundleops.h"

struct adam_state {
    double *weight, *exp_avg, *exp_avg_sq;
    double *max_exp_avg_sq; /* optional */
    double *step;
    size_t count;
};

/* Takes the options' host values only. */
void adam_reference(const struct adam_state *state, const double *grad,
                    const bundleops_adam_options *options);
void flatten_reference(double *flat, double *const *tensors, const int64_t *counts,
                       size_t tensor_count);
void unflatten_reference(double *const *tensors, const double *flat, const int64_t *counts,
                         size_t tensor_count);

bool adam_check(char *detail, size_t detail_size);
bool flatten_check(char *detail, size_t detail_size);
bool unflatten_check(char *detail, size_t detail_size);

#endif
