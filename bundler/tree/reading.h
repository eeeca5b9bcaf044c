/* Sees that bytes which are read in order are the content's: by their CRC if that is known. */
#ifndef BUNDLE_TREE_READING_H
#define BUNDLE_TREE_READING_H

#include "tree/tree.h"

struct content_reading {
    struct store *store;
    const struct content *content;
    struct hasher *hasher; /* NULL if the CRC is known */
    bool is_weights;
    uint32_t crc;
    struct crc expected;
};
struct content_reading content_reading_start(struct store *store, const struct content *content,
                                             bool is_weights);
void content_reading_add(struct content_reading *reading, const void *bytes, size_t size);
int content_reading_finish(struct content_reading *reading, struct error *err);
void content_reading_drop(struct content_reading *reading);

/* Reads the whole file only for that. */
int content_verify(struct store *store, const struct content *content, struct error *err);

#endif
