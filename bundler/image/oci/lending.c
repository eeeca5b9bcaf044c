/* Whatever fails here costs only the time to pack a layer again, so no error is reported. */
#include "image/oci/lending.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "image/file/members.h"
#include "image/oci/oci.h"

#define LINK_PREFIX "archive-"
#define RECEIPT_NAME "receipt"

struct receipt {
    struct digest digest, tar_digest;
    uint64_t size, tar_size, crc;
};

struct place {
    const struct borrower *borrower;
    const char *path;
    const struct member *member;
};

static int receipt_write(void *context, const char *dir, struct error *err)
{
    const struct stored_layer *layer = context;
    struct receipt receipt = {layer->digest, layer->tar_digest, layer->size, layer->tar_size,
                              layer->crc};
    return file_write(path_join(dir, RECEIPT_NAME), &receipt, sizeof receipt, 0644, err);
}

static const struct receipt *receipt_read(struct store *store, const struct digest *layer_key)
{
    struct digest key = digest_for(RECEIPT_NAME, layer_key);
    struct result result;
    if (!store_lookup(store, AREA_LAYERS, &key, &result))
        return NULL;
    const struct stored_file *recorded = result_find(&result, RECEIPT_NAME);
    size_t size = 0;
    const char *bytes =
        file_read(path_join(result.dir, RECEIPT_NAME), KIB, &size, &(struct error){0});
    if (!recorded || !bytes || size != sizeof(struct receipt))
        return NULL;
    struct digest digest = digest_of(bytes, size);
    return digest_equal(&digest, &recorded->digest) ? (const void *)bytes : NULL;
}

static void borrowers_list(struct borrowers *borrowers)
{
    borrowers->is_listed = true;
    const char *dir = store_area_dir(borrowers->store, AREA_LAYERS, &(struct error){0});
    text_list names = {0};
    if (!dir || dir_list(dir, &names, &(struct error){0}) < 0)
        return;
    list_each (name, &names)
        if (text_starts(*name, LINK_PREFIX))
            list_push(&borrowers->unopened, path_join(dir, *name));
}

static void borrower_open(struct borrowers *borrowers, const char *link)
{
    const char *path = link_read(link, &(struct error){0});
    if (!path)
        return;
    struct borrower borrower = {open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), link};
    if (borrower.fd < 0 && errno == ENOENT)
        unlink(link);
    struct stat status;
    struct members members = {0};
    if (borrower.fd >= 0 && fstat(borrower.fd, &status) == 0 && S_ISREG(status.st_mode))
        members = members_list(borrower.fd, status.st_size);
    if (!members.list.count)
        fd_drop(&borrower.fd);
    struct place place = {keep_copy(&borrower, sizeof borrower), path, NULL};
    list_each (member, &members.list) {
        place.member = member;
        map_put(&borrowers->places, member->name, keep_copy(&place, sizeof place));
    }
}

static const struct place *place_find(struct borrowers *borrowers, const struct oci_blob *blob)
{
    if (!borrowers->is_listed)
        borrowers_list(borrowers);
    const char *name = oci_blob_path(blob);
    const struct place *place;
    while (!(place = map_get(&borrowers->places, name)) && borrowers->unopened.count)
        borrower_open(borrowers, borrowers->unopened.items[--borrowers->unopened.count]);
    return place && place->member->size == blob->size ? place : NULL;
}

bool loan_was_made(struct store *store, const struct digest *key)
{
    return receipt_read(store, key) != NULL;
}

bool loan_find(struct borrowers *borrowers, const struct digest *key, struct stored_layer *layer)
{
    const struct receipt *receipt = receipt_read(borrowers->store, key);
    if (!receipt)
        return false;
    const struct place *place =
        place_find(borrowers, &(struct oci_blob){receipt->digest, receipt->size});
    if (!place)
        return false;
    *layer = (struct stored_layer){.size = receipt->size,
                                   .tar_size = receipt->tar_size,
                                   .digest = receipt->digest,
                                   .tar_digest = receipt->tar_digest,
                                   .crc = (uint32_t)receipt->crc,
                                   .file = place->path,
                                   .borrower = place->borrower,
                                   .offset = place->member->offset};
    return true;
}

/* Another disk may be slow, or be carried away. */
bool lending_applies(const struct store *store, uint64_t size, const char *path)
{
    return !store_keeps_spares(store, size) && store_shares_disk_with(store, path_parent(path));
}

void lending_start(const struct stored_layers *layers, const char *path)
{
    uint64_t size = 0;
    list_each (layer, layers)
        size += layer->may_be_lent ? layer->size : 0;
    bool applies = lending_applies(layers->store, size, path);
    list_each (layer, layers)
        layer->is_being_lent = applies && layer->may_be_lent;
}

static void borrower_remember(struct store *store, const char *path)
{
    const char *dir = store_area_dir(store, AREA_LAYERS, &(struct error){0});
    scoped(buffer_drop) char *real = realpath(path, NULL);
    if (!dir || !real || !store_shares_disk_with(store, real))
        return;
    struct digest digest = digest_of(real, strlen(real));
    const char *link = text_format("%s/" LINK_PREFIX "%s", dir, digest_hex(&digest));
    if (symlink(real, link) < 0) /* it is known already, and now counts as used */
        utimensat(AT_FDCWD, link, NULL, AT_SYMLINK_NOFOLLOW);
}

void lending_finish(const struct stored_layers *layers, const char *path)
{
    bool borrows = false;
    list_each (layer, layers) {
        borrows |= layer->is_being_lent || layer->borrower;
        if (!layer->is_being_lent)
            continue;
        struct digest key = digest_for(RECEIPT_NAME, &layer->key);
        store_result(layers->store, AREA_LAYERS, &key, receipt_write, layer, &(struct result){0},
                     &(struct error){0});
    }
    if (borrows)
        borrower_remember(layers->store, path);
}
