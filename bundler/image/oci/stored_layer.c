#include "image/oci/stored_layer.h"

#include <fcntl.h>
#include <libdeflate.h>
#include <unistd.h>

#include "base/files.h"

#define RELEASE_STEP (16 * MIB)

static int fail_damaged(struct store *store, const struct stored_layer *layer, struct error *err)
{
    if (!layer->borrower)
        return store_fail_damaged(store, layer->file, err);
    unlink(layer->borrower->link);
    fail(err, "%s, from which layers were to be reused, is damaged", layer->file);
    err->kind = ERROR_STORE_DAMAGED;
    return fail_hint(err, "run the command again, which packs them anew");
}

/* Gives the disk back on the way, so that not even the largest layer is on it twice. */
static ssize_t lent_read(struct store *store, struct stored_layer *layer, uint64_t position,
                         void *bytes, size_t size)
{
    if (position == 0) {
        if ((layer->lent_fd = open(layer->file, O_RDWR | O_CLOEXEC)) < 0)
            return -1;
        store_discard(store, AREA_LAYERS, &layer->key);
    }
    ssize_t got = fd_read_at(layer->lent_fd, bytes, size, position);
    uint64_t end = position + size;
    struct stat status; /* the store has kept the file if another command is using it */
    if (end % RELEASE_STEP < size && fstat(layer->lent_fd, &status) == 0 && status.st_nlink == 0)
        fallocate(layer->lent_fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, (off_t)end);
    if (got == (ssize_t)size && end == layer->size)
        fd_drop(&layer->lent_fd);
    return got;
}

/* What was read leaves the page cache, so that the next part can use the same memory. */
static ssize_t borrowed_read(const struct borrower *borrower, uint64_t offset, void *bytes,
                             size_t size)
{
    if (offset >= RELEASE_STEP && offset % RELEASE_STEP < size)
        posix_fadvise(borrower->fd, (off_t)(offset - offset % RELEASE_STEP - RELEASE_STEP),
                      RELEASE_STEP, POSIX_FADV_DONTNEED);
    return fd_read_at(borrower->fd, bytes, size, offset);
}

static ssize_t bytes_read(struct store *store, struct stored_layer *layer, uint64_t position,
                          void *bytes, size_t size)
{
    if (layer->borrower)
        return borrowed_read(layer->borrower, layer->offset + position, bytes, size);
    if (layer->is_being_lent)
        return lent_read(store, layer, position, bytes, size);
    scoped(fd_drop) int fd = open(layer->file, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? -1 : fd_read_at(fd, bytes, size, position);
}

int stored_layer_read(struct store *store, struct stored_layer *layer, uint64_t position,
                      void *bytes, size_t size, struct error *err)
{
    ssize_t got = bytes_read(store, layer, position, bytes, size);
    if (got < 0 && !layer->borrower)
        return fail_errno(err, "cannot read %s", layer->file);
    if (got != (ssize_t)size)
        return fail_damaged(store, layer, err);
    layer->crc_so_far = libdeflate_crc32(position ? layer->crc_so_far : 0, bytes, size);
    bool is_damaged = position + size == layer->size && layer->crc_so_far != layer->crc;
    return is_damaged ? fail_damaged(store, layer, err) : 0;
}
