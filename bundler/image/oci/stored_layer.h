/* A packed layer: in the store, or in an archive that it was lent to (lending.h). */
#ifndef BUNDLE_IMAGE_OCI_STORED_LAYER_H
#define BUNDLE_IMAGE_OCI_STORED_LAYER_H

#include "store/store.h"

/* An archive that a build wrote. It stays open, since it may be replaced at any time. */
struct borrower {
    int fd;
    const char *link; /* by which the store remembers it */
};

struct stored_layer {
    uint64_t size, tar_size;
    struct digest digest, tar_digest;
    uint32_t crc; /* of its bytes: shows damage at a tenth of the digest's cost */

    const char *file;
    const struct borrower *borrower; /* NULL for the store's own file */
    uint64_t offset;

    struct digest key;
    bool may_be_lent, is_being_lent; /* then the store's file goes as it is read */
    int lent_fd;                     /* of that file meanwhile */
    uint32_t crc_so_far;
};

struct stored_layers {
    struct store *store;
    struct stored_layer *items;
    size_t count;
};

/* Read it in order. Damage shows at its end, as ERROR_STORE_DAMAGED. */
int stored_layer_read(struct store *store, struct stored_layer *layer, uint64_t position,
                      void *bytes, size_t size, struct error *err);

#endif
