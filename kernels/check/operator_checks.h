/* The one table through which operators join the self-test. */
#ifndef BUNDLEOPS_OPERATOR_CHECKS_H
#define BUNDLEOPS_OPERATOR_CHECKS_H

#include <stdbool.h>
#include <stddef.h>

struct operator_check {
    const char *name;
    /*
     * Compares the operator with its CPU reference on the current CUDA device. Returns true on a
     * pass, and writes one line into detail either way.
     */
    bool (*run)(char *detail, size_t detail_size);
};

extern const struct operator_check operator_checks[];
extern const size_t operator_check_count;

#endif
