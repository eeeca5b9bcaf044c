/*
 * A layer of weights is a tar that exists nowhere: whoever reads it gets headers from memory and
 * the rest from the files themselves. The store keeps only its digest.
 */
#ifndef BUNDLE_IMAGE_OCI_PLAIN_LAYER_H
#define BUNDLE_IMAGE_OCI_PLAIN_LAYER_H

#include "image/oci/layer_plan.h"
#include "image/oci/oci.h"
#include "tree/reading.h"

struct tar_span {
    uint64_t size;
    const char *bytes;             /* or NULL */
    const struct content *content; /* otherwise */
};

struct plain_layer {
    struct store *store;
    struct oci_blob blob;
    LIST(struct tar_span) spans;

    /* Where the reader is. */
    size_t span;
    uint64_t span_start, position;
    struct content_reading reading; /* without a content if it entered the file midway */
};

/* Sets layers[i] for each plan that holds weights, hashing those that the store doesn't know. */
int plain_layers_describe(struct store *store, const layer_plan_list *plans,
                          struct plain_layer *layers, struct error *err);

/* A file that is read from its start to its end is checked. */
int plain_layer_read(struct plain_layer *layer, uint64_t position, void *bytes, size_t size,
                     struct error *err);

#endif
