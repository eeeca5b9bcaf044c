/* CPU references and checks of the decoding operators. A reference handles one sequence. */
#ifndef BUNDLEOPS_DECODING_CHECK_H
#define BUNDLEOPS_DECODING_CHECK_H

#include "check/harness.h"

struct host_sequence {
    double *tokens, *length;
    size_t prompt_length, capacity;
};

void penalties_reference(double *logits, size_t vocabulary, const struct host_sequence *sequence,
                         double repetition, double frequency, double presence);

/* Writes the probability with which each token is drawn. */
void top_p_reference(double *probabilities, const double *logits, size_t vocabulary, double top_p,
                     double temperature);

void advance_reference(double *input_id, double *position, const struct host_sequence *sequence,
                       double sampled, bool finished, double pad_token);
bool stop_reference(const struct host_sequence *sequence, double max_length, const double *stops,
                    size_t stop_count, size_t stop_length);

/* Sequences of random lengths, from empty to full, with tokens in [low, high). */
struct sequences {
    struct array *tokens, *lengths, *prompt_lengths;
    bundleops_sequences device;
};

struct sequences sequences_random(const struct trial *trial, size_t batch, size_t capacity,
                                  double low, double high);
struct host_sequence sequences_row(const struct sequences *sequences, size_t row);

bool penalties_check(char *detail, size_t detail_size);
bool top_p_check(char *detail, size_t detail_size);
bool advance_check(char *detail, size_t detail_size);
bool detect_stop_check(char *detail, size_t detail_size);

#endif
