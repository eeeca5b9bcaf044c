#include "image/oci/recover.h"

#include <archive.h>
#include <archive_entry.h>
#include <string.h>

#include "base/files.h"
#include "image/file/limits.h"
#include "image/file/members.h"
#include "image/oci/layer_read.h"

const struct oci_layer *oci_metadata_layer(const struct oci_image *image)
{
    list_each (layer, &image->layers)
        if (text_equal(layer->kind, "metadata"))
            return layer;
    return NULL;
}

static int file_take(struct oci_description *description, struct archive *tar,
                     struct archive_entry *entry, struct error *err)
{
    const char *path = path_normalize(path_join("/", archive_entry_pathname(entry)));
    for (size_t i = 0; i < description->image.files.count; i++) {
        struct oci_file *file = &description->image.files.items[i];
        size_t size = archive_entry_size(entry);
        if (!text_equal(path, path_join(IMAGE_METADATA_DIR, file->name)) ||
            size > ARCHIVE_MAX_FILE_SIZE)
            continue;
        char *bytes = keep(size + 1);
        if (archive_read_data(tar, bytes, size) != (la_ssize_t)size)
            return tar_reader_fail(tar, err);
        struct oci_blob found = oci_blob_of(bytes, size);
        if (!digest_equal(&found.digest, &file->blob.digest))
            return fail(err, "%s does not match its digest", path);
        file->blob = found;
        description->files.items[i] = bytes;
    }
    return 0;
}

static int files_take(void *description, size_t index, struct layer_reader *reader,
                      struct error *err)
{
    (void)index;
    scoped(tar_reader_drop) struct archive *tar = tar_reader_new();
    struct layer_feed feed = {.reader = reader};
    if (layer_feed_open(&feed, tar, err) < 0)
        return -1;
    struct archive_entry *entry = NULL;
    int status = 0;
    while ((status = tar_reader_next(tar, &entry, err)) > 0)
        if ((status = file_take(description, tar, entry, err)) < 0)
            break;
    if (feed.error.message)
        *err = feed.error;
    return status;
}

int oci_files_recover(struct oci_description *description, const char *layer_bytes,
                      struct error *err)
{
    const struct oci_image *image = &description->image;
    while (description->files.count < image->files.count)
        list_push(&description->files, NULL);
    struct oci_image part = {0};
    list_push(&part.layers, *oci_metadata_layer(image));
    if (layers_read(&part, NULL, blob_source_of(layer_bytes), "Reading", files_take, description,
                    err) < 0)
        return -1;
    for (size_t i = 0; i < image->files.count; i++)
        if (!description->files.items[i])
            return fail(err, "the image lacks %s, which its manifest names",
                        image->files.items[i].name);
    return 0;
}
