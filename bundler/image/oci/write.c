#include "image/oci/write.h"

#include <sys/param.h>

#include "image/file/spool.h"
#include "image/oci/frame.h"
#include "image/oci/lending.h"

static int layer_put(struct spool *spool, struct blob_source source, const struct oci_blob *blob,
                     struct error *err)
{
    char block[256 * KIB];
    for (uint64_t position = 0; position < blob->size; position += sizeof block) {
        size_t size = MIN(blob->size - position, sizeof block);
        if (source.read(source.context, blob, position, block, size, err) < 0 ||
            spool_write(spool, block, size, err) < 0)
            return -1;
    }
    return 0;
}

static int members_put(struct spool *spool, const struct oci_description *description,
                       struct error *err)
{
    const struct oci_image *image = &description->image;
    oci_frame frame = oci_frame_make(description);
    for (size_t i = 0; i < frame.count; i++) {
        if (spool_write(spool, frame.items[i].bytes, frame.items[i].size, err) < 0)
            return -1;
        if (i < image->layers.count &&
            layer_put(spool, description->layers, &image->layers.items[i].blob, err) < 0)
            return -1;
    }
    return 0;
}

int oci_archive_write(const struct oci_description *description, const char *path,
                      struct image_summary *summary, struct error *err)
{
    scoped(spool_drop) struct spool spool = {0};
    if (spool_open(&spool, path, err) < 0)
        return -1;
    const struct oci_image *image = &description->image;
    uint64_t size = 0;
    list_each (layer, &image->layers)
        size += layer->blob.size;
    spool_mark_remakable(&spool, size);
    if (members_put(&spool, description, err) < 0)
        return -1;
    *summary = (struct image_summary){
        .size = spool.size,
        .digest = image->manifest.digest,
        .id = image->config.digest,
        .layers = image->layers.count,
    };
    return spool_commit(&spool, err);
}

int oci_write(struct store *store, const struct image_spec *spec, const char *path,
              struct image_summary *summary, struct error *err)
{
    struct oci_description description;
    if (oci_describe(store, spec, &description, err) < 0)
        return -1;
    lending_start(&description.stored, path);
    if (oci_archive_write(&description, path, summary, err) < 0)
        return -1;
    lending_finish(&description.stored, path);
    return 0;
}
