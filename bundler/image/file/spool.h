/*
 * Writes a large output straight to the disk while the caller prepares what follows. The fsync at
 * the end then has nothing to wait for, and gigabytes of archive push nothing out of the page
 * cache.
 */
#ifndef BUNDLE_IMAGE_FILE_SPOOL_H
#define BUNDLE_IMAGE_FILE_SPOOL_H

#include <stdint.h>

#include "base/output.h"
#include "base/parallel.h"

/* `scoped(spool_drop) struct spool spool = {0};` Dropping it uncommitted discards the file. */
struct spool {
    struct output output;
    uint64_t size;
    char *memory, *filling, *writing;
    struct task writer;
};

int spool_open(struct spool *spool, const char *path, struct error *err);

/*
 * For a file that the cache gives again in a moment: unless it replaces one, which a power cut
 * could then take with it, it is not synced, as after cp. It will have about `size` bytes.
 */
void spool_mark_remakable(struct spool *spool, uint64_t size);

int spool_write(struct spool *spool, const void *bytes, size_t size, struct error *err);
int spool_commit(struct spool *spool, struct error *err);
void spool_drop(struct spool *spool);

#endif
