#include "decoding/decoding_check.h"

void advance_reference(double *input_id, double *position, const struct host_sequence *sequence,
                       double sampled, bool finished, double pad_token)
{
    size_t length = *sequence->length;
    if (finished || length == sequence->capacity) {
        *input_id = pad_token;
        *position = -1;
        return;
    }
    *input_id = sequence->tokens[length] = sampled;
    *position = length;
    *sequence->length = length + 1;
}

static bool ends_with(const struct host_sequence *sequence, const double *stop, size_t room)
{
    size_t size = 0, length = *sequence->length;
    while (size < room && stop[size] >= 0)
        size++;
    bool matches = size > 0 && sequence->prompt_length + size <= length;
    for (size_t i = 0; matches && i < size; i++)
        matches = sequence->tokens[length - size + i] == stop[i];
    return matches;
}

bool stop_reference(const struct host_sequence *sequence, double max_length, const double *stops,
                    size_t stop_count, size_t stop_length)
{
    for (size_t i = 0; i < stop_count; i++)
        if (ends_with(sequence, stops + i * stop_length, stop_length))
            return true;
    return *sequence->length == sequence->capacity || *sequence->length >= max_length;
}

struct sequences sequences_random(const struct trial *trial, size_t batch, size_t capacity,
                                  double low, double high)
{
    struct array *tokens =
        array_random(trial, "tokens", BUNDLEOPS_INT64, batch * capacity, low, high);
    struct array *lengths = array_random(trial, "lengths", BUNDLEOPS_INT32, batch, 0, capacity + 1);
    struct array *prompts =
        array_random(trial, "prompt_lengths", BUNDLEOPS_INT32, batch, 0, capacity / 2.0);
    bundleops_sequences device = {tokens->device, lengths->device, prompts->device, batch,
                                  capacity};
    return (struct sequences){tokens, lengths, prompts, device};
}

struct host_sequence sequences_row(const struct sequences *sequences, size_t row)
{
    size_t capacity = sequences->device.capacity;
    return (struct host_sequence){sequences->tokens->values + row * capacity,
                                  sequences->lengths->values + row,
                                  sequences->prompt_lengths->values[row], capacity};
}

/* So few tokens that random sequences often end in a stop. */
enum {
    CAPACITY = 8,
    VOCABULARY = 4,
    PAD_TOKEN = 99,
    STOP_LENGTH = 3
};

static const double stop_values[] = {3, -1, -1, 0, 1, -1, 2, 2, 0, -1, -1, -1};

static size_t batch_for(const struct trial *trial)
{
    return trial->awkward ? 1100 : 64;
}

/* One in five is set. */
static struct array *finished_random(const struct trial *trial)
{
    return array_random(trial, "finished", BUNDLEOPS_UINT8, batch_for(trial), 0, 1.25);
}

static void advance_trial(const struct trial *trial)
{
    size_t batch = batch_for(trial);
    struct sequences sequences = sequences_random(trial, batch, CAPACITY, 0, VOCABULARY);
    struct array *finished = finished_random(trial);
    struct array *sampled = array_noise(trial, "sampled", BUNDLEOPS_INT64, batch);
    struct array *input_ids = array_noise(trial, "input_ids", BUNDLEOPS_INT64, batch);
    struct array *positions = array_noise(trial, "positions", BUNDLEOPS_INT64, batch);
    for (size_t row = 0; row < batch; row++) {
        struct host_sequence sequence = sequences_row(&sequences, row);
        advance_reference(&input_ids->values[row], &positions->values[row], &sequence,
                          sampled->values[row], finished->values[row] != 0, PAD_TOKEN);
    }
    trial_call(trial, bundleops_advance(input_ids->device, positions->device, &sequences.device,
                                        sampled->device, finished->device, PAD_TOKEN, NULL));
}

static void detect_stop_trial(const struct trial *trial)
{
    size_t batch = batch_for(trial), stop_count = COUNT_OF(stop_values) / STOP_LENGTH;
    struct sequences sequences = sequences_random(trial, batch, CAPACITY, 0, VOCABULARY);
    struct array *finished = finished_random(trial);
    struct array *running = array_noise(trial, "running", BUNDLEOPS_INT32, 1);
    struct array *limits =
        array_random(trial, "max_lengths", BUNDLEOPS_INT32, batch, 0, 4 * CAPACITY);
    struct array *stops =
        array_of(trial, "stops", BUNDLEOPS_INT64, COUNT_OF(stop_values), stop_values);

    running->values[0] = batch;
    for (size_t row = 0; row < batch; row++) {
        struct host_sequence sequence = sequences_row(&sequences, row);
        if (stop_reference(&sequence, limits->values[row], stop_values, stop_count, STOP_LENGTH))
            finished->values[row] = 1;
        running->values[0] -= finished->values[row];
    }
    trial_call(trial,
               bundleops_detect_stop(finished->device, running->device, &sequences.device,
                                     limits->device, stops->device, stop_count, STOP_LENGTH, NULL));
}

bool advance_check(char *detail, size_t detail_size)
{
    return trials_run(advance_trial, detail, detail_size);
}

bool detect_stop_check(char *detail, size_t detail_size)
{
    return trials_run(detect_stop_trial, detail, detail_size);
}
