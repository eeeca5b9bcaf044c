/*
 * A large image's layers would be on the disk twice: in the store and in the archive. So the store
 * lends them: it keeps only what they are, and reads them from that archive next time. If the
 * archive is gone by then, they are packed once more and stay in the store from then on.
 */
#ifndef BUNDLE_IMAGE_OCI_LENDING_H
#define BUNDLE_IMAGE_OCI_LENDING_H

#include "base/map.h"
#include "image/oci/stored_layer.h"

/* The archives that the store remembers, opened as they are needed. Set only `store`. */
struct borrowers {
    struct store *store;
    bool is_listed;
    text_list unopened; /* their links */
    struct map places;  /* of the members of the others, by name */
};

/* Sets `layer` if it was lent, and its archive is still there. */
bool loan_find(struct borrowers *borrowers, const struct digest *key, struct stored_layer *layer);

/* Whether it was ever lent. If the store has it all the same, it stays there. */
bool loan_was_made(struct store *store, const struct digest *key);

/* Whether `size` bytes of new layers would be lent to an archive at `path`. */
bool lending_applies(const struct store *store, uint64_t size, const char *path);

/* Before and after the layers are written to the archive at `path`. */
void lending_start(const struct stored_layers *layers, const char *path);
void lending_finish(const struct stored_layers *layers, const char *path);

#endif
