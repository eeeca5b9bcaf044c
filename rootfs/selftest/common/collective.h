/* The shape of each collective: the worker runs it, the supervisor judges the result. */
#ifndef SELFTEST_COLLECTIVE_H
#define SELFTEST_COLLECTIVE_H

#include <stdbool.h>
#include <stddef.h>

enum collective_kind {
    ALL_REDUCE,
    ALL_GATHER,
    REDUCE_SCATTER,
    BROADCAST,
    ALL_TO_ALL,
    SEND_RECEIVE,
};

enum datatype {
    FP32,
    BF16,
};

struct collective {
    enum collective_kind kind;
    enum datatype type;
    int world;
    size_t chunk; /* elements; the count that NCCL's call takes */
};

const char *collective_name(enum collective_kind kind);
const char *datatype_name(enum datatype type);
size_t datatype_size(enum datatype type);
/* Fills in the kind and the type; false if a name is unknown. */
bool collective_from_names(struct collective *collective, const char *kind, const char *type);

/* The call whose larger buffer comes closest to this size. */
struct collective collective_of_size(enum collective_kind kind, enum datatype type, int world,
                                     size_t bytes);
size_t collective_input_count(const struct collective *collective);
size_t collective_output_count(const struct collective *collective);

/* As nccl-tests defines them: algorithm bandwidth is bytes over time, and bus bandwidth is that
 * times the factor. */
size_t collective_bytes(const struct collective *collective);
double collective_bus_factor(const struct collective *collective);

#endif
