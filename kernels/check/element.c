#include "check/element.h"

#include <float.h>
#include <math.h>

/* A 16-bit format: sign, exponent, fraction. */
struct format {
    int fraction_bits, exponent_bias;
};

static const struct format FLOAT16 = {10, 15};
static const struct format BFLOAT16 = {7, 127};

enum {
    SIGN_BIT = 0x8000
};

static unsigned format_infinity(struct format format)
{
    return (2U * format.exponent_bias + 1) << format.fraction_bits;
}

static uint16_t format_encode(struct format format, double value)
{
    unsigned infinity = format_infinity(format);
    if (isnan(value))
        return infinity | 1U << (format.fraction_bits - 1);

    int lowest = 1 - format.exponent_bias;
    double exponent = fmin(fmax(logb(value), lowest), format.exponent_bias);
    /* The leading one, and any carry from rounding, add themselves to the exponent field. */
    double significand = rint(ldexp(fabs(value), format.fraction_bits - (int)exponent));
    double bits = ldexp(exponent - lowest, format.fraction_bits) + significand;
    return (signbit(value) ? SIGN_BIT : 0) | (unsigned)fmin(bits, infinity);
}

static double format_decode(struct format format, uint16_t bits)
{
    unsigned magnitude = bits & ~SIGN_BIT;
    double sign = bits & SIGN_BIT ? -1 : 1;
    if (magnitude >= format_infinity(format))
        return magnitude == format_infinity(format) ? sign * INFINITY : NAN;

    unsigned one = 1U << format.fraction_bits;
    int exponent = magnitude < one ? 1 : magnitude / one;
    unsigned significand = magnitude < one ? magnitude : one + magnitude % one;
    return sign * ldexp(significand, exponent - format.exponent_bias - format.fraction_bits);
}

const char *element_name(bundleops_dtype dtype)
{
    static const char *const names[] = {
        [BUNDLEOPS_FLOAT32] = "float32",   [BUNDLEOPS_FLOAT16] = "float16",
        [BUNDLEOPS_BFLOAT16] = "bfloat16", [BUNDLEOPS_INT8] = "int8",
        [BUNDLEOPS_UINT8] = "uint8",       [BUNDLEOPS_INT32] = "int32",
        [BUNDLEOPS_INT64] = "int64",
    };
    return names[dtype];
}

void element_write(void *array, size_t index, bundleops_dtype dtype, double value)
{
    switch (dtype) {
    case BUNDLEOPS_FLOAT32:
        ((float *)array)[index] = (float)value;
        break;
    case BUNDLEOPS_FLOAT16:
        ((uint16_t *)array)[index] = format_encode(FLOAT16, value);
        break;
    case BUNDLEOPS_BFLOAT16:
        ((uint16_t *)array)[index] = format_encode(BFLOAT16, value);
        break;
    case BUNDLEOPS_INT8:
        ((int8_t *)array)[index] = (int8_t)floor(value);
        break;
    case BUNDLEOPS_UINT8:
        ((uint8_t *)array)[index] = (uint8_t)floor(value);
        break;
    case BUNDLEOPS_INT32:
        ((int32_t *)array)[index] = (int32_t)floor(value);
        break;
    case BUNDLEOPS_INT64:
        ((int64_t *)array)[index] = (int64_t)floor(value);
        break;
    }
}

double element_read(const void *array, size_t index, bundleops_dtype dtype)
{
    switch (dtype) {
    case BUNDLEOPS_FLOAT32:
        return ((const float *)array)[index];
    case BUNDLEOPS_FLOAT16:
        return format_decode(FLOAT16, ((const uint16_t *)array)[index]);
    case BUNDLEOPS_BFLOAT16:
        return format_decode(BFLOAT16, ((const uint16_t *)array)[index]);
    case BUNDLEOPS_INT8:
        return ((const int8_t *)array)[index];
    case BUNDLEOPS_UINT8:
        return ((const uint8_t *)array)[index];
    case BUNDLEOPS_INT32:
        return ((const int32_t *)array)[index];
    case BUNDLEOPS_INT64:
        return (double)((const int64_t *)array)[index];
    }
    return NAN;
}

double element_round(bundleops_dtype dtype, double value)
{
    union {
        float single;
        uint16_t half;
        int32_t word;
        int64_t widest;
    } element;
    element_write(&element, 0, dtype, value);
    return element_read(&element, 0, dtype);
}

double element_epsilon(bundleops_dtype dtype)
{
    switch (dtype) {
    case BUNDLEOPS_FLOAT32:
        return FLT_EPSILON;
    case BUNDLEOPS_FLOAT16:
        return ldexp(1, -FLOAT16.fraction_bits);
    case BUNDLEOPS_BFLOAT16:
        return ldexp(1, -BFLOAT16.fraction_bits);
    default:
        return 0;
    }
}

bool element_agrees(double got, double want, double tolerance)
{
    if (isinf(want))
        return got == want;
    return fabs(got - want) <= tolerance * (1 + fabs(want));
}
