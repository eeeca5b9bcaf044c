/* A layer as a stream of tar bytes, checked on the way. */
#ifndef BUNDLE_IMAGE_OCI_LAYER_READ_H
#define BUNDLE_IMAGE_OCI_LAYER_READ_H

#include "image/oci/blob_source.h"

struct layer_reader;

/* Returns the size of the next piece, 0 at the end, or -1. */
ssize_t layer_reader_next(struct layer_reader *reader, const void **bytes, struct error *err);

/* Has libarchive read the layer. If `error` has a message, that outranks libarchive's. */
struct layer_feed {
    struct layer_reader *reader;
    struct error error;
};
struct archive;
int layer_feed_open(struct layer_feed *feed, struct archive *tar, struct error *err);

/*
 * Calls `work` for each layer, largest first and on all cores, then reads what it left unread and
 * checks the layer's digest. An error names the layer, and a wrong digest outranks any other.
 * `skipped` is NULL, or says of each layer whether to leave it out.
 */
typedef int layer_work(void *context, size_t index, struct layer_reader *reader, struct error *err);
int layers_read(const struct oci_image *image, const bool *skipped, struct blob_source source,
                const char *label, layer_work *work, void *context, struct error *err);

#endif
