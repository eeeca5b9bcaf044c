#include "attention/attention_check.h"

void padding_offsets_reference(double *offsets, double *padding_before,
                               const struct host_batch *batch)
{
    size_t token = 0;
    for (size_t b = 0; b < batch->batch; b++) {
        offsets[b] = token;
        for (size_t i = 0; padding_before && i < batch->lengths[b]; i++)
            padding_before[token + i] = b * batch->length - token;
        token += batch->lengths[b];
    }
    offsets[batch->batch] = token;
}

void last_tokens_reference(double *last, const double *packed, const struct host_batch *batch,
                           size_t width)
{
    size_t end = 0;
    for (size_t b = 0; b < batch->batch; b++) {
        end += batch->lengths[b];
        for (size_t i = 0; i < width; i++)
            *last++ = batch->lengths[b] > 0 ? packed[(end - 1) * width + i] : 0;
    }
}

static const double ragged_lengths[] = {5, 19, 0, 1, 12};

enum {
    BATCH = COUNT_OF(ragged_lengths),
    LENGTH = 19
};

const struct host_batch ragged_batch = {ragged_lengths, BATCH, LENGTH};

bundleops_packing ragged_packing(const struct trial *trial)
{
    double offsets[BATCH + 1];
    padding_offsets_reference(offsets, NULL, &ragged_batch);
    struct array *array = array_of(trial, "offsets", BUNDLEOPS_INT32, BATCH + 1, offsets);
    return (bundleops_packing){array->device, BATCH, LENGTH, offsets[BATCH]};
}

static void padding_offsets_trial(const struct trial *trial)
{
    /* The larger batch is more than one block can sum at once. */
    size_t count = trial->awkward ? 1100 : BATCH, length = 6;
    struct array *lengths = array_random(trial, "lengths", BUNDLEOPS_INT32, count, 0, length + 1);
    struct array *offsets = array_noise(trial, "offsets", BUNDLEOPS_INT32, count + 1);
    struct array *before = array_noise(trial, "padding_before", BUNDLEOPS_INT32, count * length);
    padding_offsets_reference(offsets->values, before->values,
                              &(struct host_batch){lengths->values, count, length});
    trial_call(trial, bundleops_padding_offsets(offsets->device, before->device, lengths->device,
                                                count, length, before->count, NULL));
}

struct layouts {
    bundleops_packing packing;
    size_t width;
    struct array *packed, *padded;
};

static struct layouts layouts_make(const struct trial *trial)
{
    bundleops_packing packing = ragged_packing(trial);
    size_t width = trial->awkward ? 37 : 96;
    struct array *packed = array_noise(trial, "packed", trial->dtype, packing.tokens * width);
    struct array *padded = array_noise(trial, "padded", trial->dtype, BATCH * LENGTH * width);
    return (struct layouts){packing, width, packed, padded};
}

static void remove_padding_trial(const struct trial *trial)
{
    struct layouts data = layouts_make(trial);
    pack_reference(data.packed->values, data.padded->values, &ragged_batch, 1, data.width);
    trial_call(trial, bundleops_remove_padding(data.packed->device, data.padded->device,
                                               trial->dtype, &data.packing, data.width, NULL));
}

static void rebuild_padding_trial(const struct trial *trial)
{
    struct layouts data = layouts_make(trial);
    unpack_reference(data.padded->values, data.packed->values, &ragged_batch, 1, 1, data.width);
    trial_call(trial, bundleops_rebuild_padding(data.padded->device, data.packed->device,
                                                trial->dtype, &data.packing, data.width, NULL));
}

static void last_tokens_trial(const struct trial *trial)
{
    struct layouts data = layouts_make(trial);
    struct array *last = array_noise(trial, "last", trial->dtype, BATCH * data.width);
    last_tokens_reference(last->values, data.packed->values, &ragged_batch, data.width);
    trial_call(trial, bundleops_last_tokens(last->device, data.packed->device, trial->dtype,
                                            &data.packing, data.width, NULL));
}

bool padding_offsets_check(char *detail, size_t detail_size)
{
    return trials_run(padding_offsets_trial, detail, detail_size);
}

bool remove_padding_check(char *detail, size_t detail_size)
{
    return trials_run(remove_padding_trial, detail, detail_size);
}

bool rebuild_padding_check(char *detail, size_t detail_size)
{
    return trials_run(rebuild_padding_trial, detail, detail_size);
}

bool last_tokens_check(char *detail, size_t detail_size)
{
    return trials_run(last_tokens_trial, detail, detail_size);
}
