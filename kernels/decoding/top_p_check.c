#include <math.h>
#include <string.h>

#include "decoding/decoding_check.h"

/* The most likely token that has no probability yet, or `vocabulary` if none can be drawn. */
static size_t next_token(const double *probabilities, const double *logits, size_t vocabulary)
{
    size_t best = vocabulary;
    double best_logit = -INFINITY;
    for (size_t i = 0; i < vocabulary; i++) {
        if (probabilities[i] == 0 && logits[i] > best_logit) {
            best = i;
            best_logit = logits[i];
        }
    }
    return best;
}

static double token_weight(double logit, double largest, double temperature)
{
    if (logit == largest)
        return 1;
    return isnan(logit) ? 0 : exp((logit - largest) / temperature);
}

void top_p_reference(double *probabilities, const double *logits, size_t vocabulary, double top_p,
                     double temperature)
{
    memset(probabilities, 0, vocabulary * sizeof *probabilities);
    size_t token = next_token(probabilities, logits, vocabulary);
    if (token == vocabulary)
        return;
    double largest = logits[token], total = 0, kept = 0;
    for (size_t i = 0; i < vocabulary && temperature > 0; i++)
        total += token_weight(logits[i], largest, temperature);

    do {
        probabilities[token] = token_weight(logits[token], largest, temperature);
        kept += probabilities[token];
        if (probabilities[token] == 0)
            break;
        token = next_token(probabilities, logits, vocabulary);
    } while (token < vocabulary && kept < top_p * total);

    for (size_t i = 0; i < vocabulary; i++)
        probabilities[i] /= kept;
}

enum {
    ROWS = 256,
    ROUNDS = 8,
    DRAWS = ROWS * ROUNDS,
    MAX_VOCABULARY = 40,
    LIKELY_TOKENS = 8
};

/* A count this many standard deviations from its mean comes by chance once in 10^8. */
static const double MAX_DEVIATIONS = 6;

static struct array *array_repeating(const struct trial *trial, const char *name,
                                     bundleops_dtype dtype, const double *row, size_t width)
{
    struct array *array = array_noise(trial, name, dtype, ROWS * width);
    for (size_t i = 0; i < array->count; i++)
        array->values[i] = row[i % width];
    array_upload(trial, array);
    return array;
}

static void counts_compare(const struct trial *trial, const struct array *sampled,
                           const double *probabilities, size_t vocabulary)
{
    size_t counts[MAX_VOCABULARY] = {0};
    for (size_t i = 0; i < DRAWS; i++) {
        if (sampled->values[i] < 0 || sampled->values[i] >= vocabulary)
            trial_fail(trial, "drew token %.0f of %zu", sampled->values[i], vocabulary);
        counts[(size_t)sampled->values[i]]++;
    }
    for (size_t token = 0; token < vocabulary; token++) {
        double expected = DRAWS * probabilities[token];
        double deviation = sqrt(expected * (1 - probabilities[token]));
        if (!(fabs(counts[token] - expected) <= MAX_DEVIATIONS * deviation))
            trial_fail(trial, "drew token %zu %zu times in %d, but expected about %.0f", token,
                       counts[token], DRAWS, expected);
    }
}

static void top_p_trial(const struct trial *trial)
{
    /* The cut falls between the two tokens at 2, which tests the rule for equals. */
    static const double likely[LIKELY_TOKENS] = {3, 2, 4, -INFINITY, 2.5, 2, 3.5, 1};
    static const double top_p = 0.87, temperature = 1.25;
    size_t vocabulary = MAX_VOCABULARY - trial->awkward;
    double row[MAX_VOCABULARY], probabilities[MAX_VOCABULARY];
    for (size_t i = 0; i < vocabulary; i++)
        row[i] = i % 5 == 3 ? likely[i / 5] : -8;
    top_p_reference(probabilities, row, vocabulary, top_p, temperature);

    struct array *logits = array_repeating(trial, "logits", trial->dtype, row, vocabulary);
    struct array *cuts = array_repeating(trial, "top_p", BUNDLEOPS_FLOAT32, &top_p, 1);
    bundleops_setting cut = {.per_sequence = cuts->device}, heat = {.value = temperature};
    struct array *sampled = array_noise(trial, "sampled", BUNDLEOPS_INT64, DRAWS);
    for (int round = 0; round < ROUNDS; round++)
        trial_call(trial, bundleops_sample_top_p((int64_t *)sampled->device + round * ROWS,
                                                 logits->device, trial->dtype, ROWS, vocabulary,
                                                 cut, heat, round, NULL, NULL));
    array_download(trial, sampled);
    counts_compare(trial, sampled, probabilities, vocabulary);
}

bool top_p_check(char *detail, size_t detail_size)
{
    return trials_run(top_p_trial, detail, detail_size);
}
