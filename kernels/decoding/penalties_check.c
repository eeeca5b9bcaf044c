#include "decoding/decoding_check.h"

void penalties_reference(double *logits, size_t vocabulary, const struct host_sequence *sequence,
                         double repetition, double frequency, double presence)
{
    size_t length = *sequence->length;
    for (size_t i = 0; i < length; i++) {
        double token = sequence->tokens[i];
        bool seen_before = false;
        size_t generated = 0;
        for (size_t j = 0; j < length; j++) {
            seen_before |= sequence->tokens[j] == token && j < i;
            generated += sequence->tokens[j] == token && j >= sequence->prompt_length;
        }
        if (seen_before || token < 0 || token >= vocabulary)
            continue;

        double *logit = &logits[(size_t)token];
        *logit = *logit > 0 ? *logit / repetition : *logit * repetition;
        if (generated > 0)
            *logit -= generated * frequency + presence;
    }
}

enum {
    BATCH = 3,
    CAPACITY = 700
};

/* Tokens from 8000 up repeat often, lie in two of the kernel's slices, and overshoot the end. */
static void penalties_trial(const struct trial *trial)
{
    size_t vocabulary = 8400 + trial->awkward;
    struct sequences sequences = sequences_random(trial, BATCH, CAPACITY, 8000, vocabulary + 20);
    struct array *logits = array_random(trial, "logits", trial->dtype, BATCH * vocabulary, -4, 4);
    struct array *repetition = array_random(trial, "repetition", BUNDLEOPS_FLOAT32, BATCH, 1.1, 2);
    struct array *frequency = array_random(trial, "frequency", BUNDLEOPS_FLOAT32, BATCH, 0.2, 1);
    bundleops_setting presence = {.value = 0.75F};
    logits->tolerance = tolerance_for(trial->dtype);
    for (size_t row = 0; row < BATCH; row++) {
        struct host_sequence sequence = sequences_row(&sequences, row);
        penalties_reference(logits->values + row * vocabulary, vocabulary, &sequence,
                            repetition->values[row], frequency->values[row], presence.value);
    }
    trial_call(trial, bundleops_apply_penalties(
                          logits->device, trial->dtype, vocabulary, &sequences.device,
                          (bundleops_setting){.per_sequence = repetition->device},
                          (bundleops_setting){.per_sequence = frequency->device}, presence, NULL));
}

bool penalties_check(char *detail, size_t detail_size)
{
    return trials_run(penalties_trial, detail, detail_size);
}
