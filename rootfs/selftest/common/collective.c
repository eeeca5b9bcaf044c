#include "common/collective.h"

#include "common/text.h"

static const struct shape {
    const char *name;
    bool input_per_rank, output_per_rank; /* the buffer holds a chunk for every rank */
    int ring_passes;                      /* 0 where each byte crosses one link */
} shapes[] = {
    [ALL_REDUCE] = {"all-reduce", false, false, 2},
    [ALL_GATHER] = {"all-gather", false, true, 1},
    [REDUCE_SCATTER] = {"reduce-scatter", true, false, 1},
    [BROADCAST] = {"broadcast", false, false, 0},
    [ALL_TO_ALL] = {"all-to-all", true, true, 1},
    [SEND_RECEIVE] = {"send-receive", false, false, 0},
};

const char *collective_name(enum collective_kind kind)
{
    return shapes[kind].name;
}

const char *datatype_name(enum datatype type)
{
    return type == FP32 ? "fp32" : "bf16";
}

size_t datatype_size(enum datatype type)
{
    return type == FP32 ? 4 : 2;
}

bool collective_from_names(struct collective *collective, const char *kind, const char *type)
{
    collective->type = text_equal(type, datatype_name(BF16)) ? BF16 : FP32;
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        if (text_equal(kind, shapes[i].name)) {
            collective->kind = (enum collective_kind)i;
            return text_equal(type, datatype_name(collective->type));
        }
    }
    return false;
}

static size_t chunks_in_larger_buffer(enum collective_kind kind, int world)
{
    return shapes[kind].input_per_rank || shapes[kind].output_per_rank ? (size_t)world : 1;
}

struct collective collective_of_size(enum collective_kind kind, enum datatype type, int world,
                                     size_t bytes)
{
    size_t chunk = bytes / datatype_size(type) / chunks_in_larger_buffer(kind, world);
    return (struct collective){kind, type, world, chunk ? chunk : 1};
}

size_t collective_input_count(const struct collective *collective)
{
    return collective->chunk * (shapes[collective->kind].input_per_rank ? collective->world : 1);
}

size_t collective_output_count(const struct collective *collective)
{
    return collective->chunk * (shapes[collective->kind].output_per_rank ? collective->world : 1);
}

size_t collective_bytes(const struct collective *collective)
{
    return collective->chunk * chunks_in_larger_buffer(collective->kind, collective->world) *
           datatype_size(collective->type);
}

double collective_bus_factor(const struct collective *collective)
{
    int passes = shapes[collective->kind].ring_passes;
    return passes ? passes * (collective->world - 1.0) / collective->world : 1;
}
