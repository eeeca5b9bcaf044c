#include "image/oci/layer_read.h"

#include <archive.h>
#include <libdeflate.h>
#include <string.h>
#include <sys/param.h>
#include <zstd.h>

#include "base/parallel.h"
#include "base/report.h"
#include "image/file/limits.h"
#include "image/file/members.h"

#define WINDOW_SIZE (3 * CHUNK_MAX_PACKED)

struct layer_reader {
    struct blob_source source;
    const struct oci_layer *layer;
    struct progress *progress;
    struct hasher *hasher;
    struct libdeflate_decompressor *inflater;
    ZSTD_DCtx *zstd;
    uint64_t packed_size, tar_size; /* so far */
    size_t start, end;              /* of what is unread in the window */
    unsigned char *window, *plain;
};

static struct layer_reader reader_start(struct blob_source source, const struct oci_layer *layer,
                                        struct progress *progress)
{
    struct layer_reader reader = {
        .source = source,
        .layer = layer,
        .progress = progress,
        .hasher = hasher_new(),
        .inflater = libdeflate_alloc_decompressor(),
        .zstd = ZSTD_createDCtx(),
        .window = buffer_new(WINDOW_SIZE),
        .plain = buffer_new(CHUNK_MAX_PLAIN),
    };
    if (!reader.inflater || !reader.zstd)
        abort();
    return reader;
}

static void reader_drop(struct layer_reader *reader)
{
    hasher_drop(&reader->hasher);
    libdeflate_free_decompressor(reader->inflater);
    ZSTD_freeDCtx(reader->zstd);
    free(reader->window);
    free(reader->plain);
}

static int window_fill(struct layer_reader *reader, struct error *err)
{
    const struct oci_blob *blob = &reader->layer->blob;
    size_t unread = reader->end - reader->start;
    size_t size = MIN(WINDOW_SIZE - unread, blob->size - reader->packed_size);
    if (size == 0)
        return 0;
    memmove(reader->window, reader->window + reader->start, unread);
    unsigned char *fresh = reader->window + unread;
    if (reader->source.read(reader->source.context, blob, reader->packed_size, fresh, size, err) <
        0)
        return -1;
    hasher_add(reader->hasher, fresh, size);
    progress_add(reader->progress, (int64_t)size);
    reader->packed_size += size;
    reader->start = 0;
    reader->end = unread + size;
    return 0;
}

/* Takes one gzip member or zstd frame from the window. Returns its size, or -1. */
static ssize_t chunk_unpack(struct layer_reader *reader, const void **bytes)
{
    const unsigned char *packed = reader->window + reader->start;
    size_t available = reader->end - reader->start;
    size_t used = available, size = available;
    *bytes = reader->plain;
    if (reader->layer->compression == COMPRESSION_GZIP) {
        if (libdeflate_gzip_decompress_ex(reader->inflater, packed, available, reader->plain,
                                          CHUNK_MAX_PLAIN, &used, &size) != LIBDEFLATE_SUCCESS)
            return -1;
    } else if (reader->layer->compression == COMPRESSION_ZSTD) {
        used = ZSTD_findFrameCompressedSize(packed, available);
        if (ZSTD_isError(used))
            return -1;
        size = ZSTD_decompressDCtx(reader->zstd, reader->plain, CHUNK_MAX_PLAIN, packed, used);
        if (ZSTD_isError(size))
            return -1;
    } else {
        *bytes = packed;
    }
    reader->start += used;
    return (ssize_t)size;
}

ssize_t layer_reader_next(struct layer_reader *reader, const void **bytes, struct error *err)
{
    ssize_t size = 0;
    while (size == 0) {
        if (reader->end - reader->start < CHUNK_MAX_PACKED && window_fill(reader, err) < 0)
            return -1;
        if (reader->start == reader->end)
            break;
        if ((size = chunk_unpack(reader, bytes)) < 0)
            return fail(err, "its compressed data is not valid, or not in pieces of at most 1 MiB");
    }
    reader->tar_size += size;
    if (reader->tar_size > reader->layer->tar_size)
        return fail(err, "it holds more data than the manifest declares");
    if (size == 0 && reader->tar_size < reader->layer->tar_size)
        return fail(err, "it holds less data than the manifest declares");
    return size;
}

static la_ssize_t tar_feed(struct archive *tar, void *context, const void **bytes)
{
    (void)tar;
    struct layer_feed *feed = context;
    return layer_reader_next(feed->reader, bytes, &feed->error);
}

int layer_feed_open(struct layer_feed *feed, struct archive *tar, struct error *err)
{
    bool is_open = archive_read_open(tar, feed, NULL, tar_feed, NULL) == ARCHIVE_OK;
    return is_open ? 0 : tar_reader_fail(tar, err);
}

static int digest_check(struct layer_reader *reader, struct error *err)
{
    while (reader->packed_size < reader->layer->blob.size) {
        reader->start = reader->end;
        if (window_fill(reader, err) < 0)
            return -1;
    }
    struct digest digest = hasher_finish(reader->hasher);
    if (!digest_equal(&digest, &reader->layer->blob.digest))
        return fail(err, "it does not match its digest");
    return 0;
}

struct reading {
    const struct oci_image *image;
    struct blob_source source;
    layer_work *work;
    void *context;
    struct progress *progress;
    LIST(const struct oci_layer *) layers; /* largest first */
};

static int layer_read(void *context, size_t rank, struct error *err)
{
    const struct reading *reading = context;
    const struct oci_image *image = reading->image;
    const struct oci_layer *layer = reading->layers.items[rank];
    scoped(reader_drop) struct layer_reader reader =
        reader_start(reading->source, layer, reading->progress);
    int result = reading->work(reading->context, layer - image->layers.items, &reader, err);
    if (digest_check(&reader, err) < 0 || result < 0)
        return fail_context(err, "%s", oci_layer_title(image, layer));
    return 0;
}

static int layer_compare_sizes(const void *left, const void *right)
{
    uint64_t a = (*(const struct oci_layer *const *)left)->tar_size;
    uint64_t b = (*(const struct oci_layer *const *)right)->tar_size;
    return (a < b) - (a > b);
}

int layers_read(const struct oci_image *image, const bool *skipped, struct blob_source source,
                const char *label, layer_work *work, void *context, struct error *err)
{
    struct reading reading = {.image = image, .source = source, .work = work, .context = context};
    uint64_t size = 0;
    list_each (layer, &image->layers) {
        if (skipped && skipped[layer - image->layers.items])
            continue;
        list_push(&reading.layers, layer);
        size += layer->blob.size;
    }
    list_sort(&reading.layers, layer_compare_sizes);
    scoped(progress_drop) struct progress *progress = progress_new(label, size);
    reading.progress = progress;
    return parallel_for(reading.layers.count, layer_read, &reading, err);
}
