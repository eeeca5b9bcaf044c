/* Runs the self-test's operator checks on their own: one line each, and exit 1 if any fails. */
#include <stdio.h>
#include <stdlib.h>

#include "check/operator_checks.h"

int main(void)
{
    int status = EXIT_SUCCESS;
    for (size_t i = 0; i < operator_check_count; i++) {
        char detail[512];
        bool passed = operator_checks[i].run(detail, sizeof detail);
        printf("%s %s: %s\n", passed ? "pass" : "FAIL", operator_checks[i].name, detail);
        if (!passed)
            status = EXIT_FAILURE;
    }
    return status;
}
