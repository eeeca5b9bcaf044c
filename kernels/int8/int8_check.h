/* CPU references and checks of the int8 operators. */
#ifndef BUNDLEOPS_INT8_CHECK_H
#define BUNDLEOPS_INT8_CHECK_H

#include <stdbool.h>
#include <stddef.h>

/* One value. The arithmetic is float32's, since a last bit can decide which way a value rounds. */
double int8_reference(double value, double scale);

/* As bundleops_scales. */
struct host_scales {
    const double *tensor, *row, *column;
};

void quantize_reference(double *out, const double *in, const struct host_scales *scales,
                        size_t rows, size_t columns);
void dequantize_reference(double *out, const double *in, const struct host_scales *scales,
                          size_t rows, size_t columns);
void quantize_rows_reference(double *out, double *row_scales, const double *in, size_t rows,
                             size_t columns);

bool quantize_check(char *detail, size_t detail_size);
bool quantize_rows_check(char *detail, size_t detail_size);
bool dequantize_check(char *detail, size_t detail_size);

#endif
