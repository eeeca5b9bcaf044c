/* Elements of every dtype as doubles, converted on the CPU with no help from the code under test.
 */
#ifndef BUNDLEOPS_ELEMENT_H
#define BUNDLEOPS_ELEMENT_H

#include <stdbool.h>

#include "bundleops.h"

const char *element_name(bundleops_dtype dtype);

/* Floating-point types round to nearest, ties to even; integer types round down. */
void element_write(void *array, size_t index, bundleops_dtype dtype, double value);
double element_read(const void *array, size_t index, bundleops_dtype dtype);
double element_round(bundleops_dtype dtype, double value);

/* The distance from 1 to the next value; 0 for an integer type. */
double element_epsilon(bundleops_dtype dtype);

/* Whether |got - want| <= tolerance * (1 + |want|). NaN agrees with nothing. */
bool element_agrees(double got, double want, double tolerance);

#endif
