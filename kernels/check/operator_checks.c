#include "check/operator_checks.h"

#include "training/training_check.h"

const struct operator_check operator_checks[] = {
    {"adam", adam_check},
    {"flatten", flatten_check},
    {"unflatten", unflatten_check},
};

const size_t operator_check_count = sizeof operator_checks / sizeof *operator_checks;
