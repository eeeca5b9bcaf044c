#include "image/verify.h"

#include "image/file/trailer.h"
#include "image/oci/layer_read.h"
#include "image/oci/read.h"

/* These follow from the manifest, and no digest covers them. */
static int document_check(const struct oci_archive *archive, const char *name, const char *text,
                          struct error *err)
{
    json_auto_t *found = oci_read_document(archive, name, NULL, err);
    if (!found)
        return -1;
    json_auto_t *expected = json_loads(text, 0, NULL);
    return json_equal(found, expected) ? 0 : fail(err, "%s does not match the manifest", name);
}

static text_list names_expected(const struct oci_image *image)
{
    text_list names = {0};
    text_list_add(&names, OCI_LAYOUT_FILE, OCI_INDEX_FILE, OCI_DOCKER_FILE,
                  oci_blob_path(&image->manifest), oci_blob_path(&image->config));
    list_each (file, &image->files)
        list_push(&names, file->name);
    list_each (layer, &image->layers)
        list_push(&names, oci_blob_path(&layer->blob));
    return names;
}

static int zeros_check(void *member, const unsigned char *bytes, size_t size, struct error *err)
{
    if (!bytes_are_zero(bytes, size))
        return fail(err, "stray bytes follow %s", ((const struct member *)member)->name);
    return 0;
}

/* Refuses members that the manifest does not name, and any byte but zero between members. */
static int members_check(const struct oci_archive *archive, struct error *err)
{
    const text_list expected = names_expected(&archive->image);
    const struct members *members = &archive->members;
    list_each (member, &members->list) {
        if (!text_list_has(&expected, member->name) && !member->is_directory)
            return fail(err, "it holds %s, which is no part of the image", member->name);
        uint64_t end = member->offset + member->size;
        bool is_last = member == &members->list.items[members->list.count - 1];
        uint64_t gap = is_last ? archive->file.size - end : tar_padding(end);
        if (image_file_stream(&archive->file, end, gap, zeros_check, member, err) < 0)
            return -1;
    }
    return 0;
}

struct layer_check {
    const struct oci_image *image;
    enum verify_depth depth;
};

/* layers_read checks the digest of the packed bytes. */
static int layer_check(void *context, size_t index, struct layer_reader *reader, struct error *err)
{
    const struct layer_check *check = context;
    if (check->depth == VERIFY_BYTES)
        return 0;
    scoped(hasher_drop) struct hasher *hasher = hasher_new();
    const void *bytes = NULL;
    for (ssize_t size; (size = layer_reader_next(reader, &bytes, err)) != 0;) {
        if (size < 0)
            return -1;
        hasher_add(hasher, bytes, size);
    }
    struct digest digest = hasher_finish(hasher);
    if (!digest_equal(&digest, &check->image->layers.items[index].tar_digest))
        return fail(err, "its contents do not match their digest in the config");
    return 0;
}

static int oci_verify(const char *path, enum verify_depth depth, struct oci_image *image,
                      struct error *err)
{
    scoped(oci_archive_drop) struct oci_archive archive = {0};
    if (oci_open(&archive, path, err) < 0)
        return -1;
    *image = archive.image;
    list_each (file, &image->files) {
        if (!oci_read_file(&archive, file->name, NULL, err))
            return -1;
    }
    struct layer_check check = {.image = image, .depth = depth};
    if (document_check(&archive, OCI_LAYOUT_FILE, oci_layout_text, err) < 0 ||
        document_check(&archive, OCI_INDEX_FILE, oci_index_text(image), err) < 0 ||
        document_check(&archive, OCI_DOCKER_FILE, oci_docker_text(image), err) < 0 ||
        members_check(&archive, err) < 0 ||
        layers_read(image, NULL, oci_archive_blobs(&archive), "Verifying", layer_check, &check,
                    err) < 0)
        return image_fail_damaged(&archive.file, err);
    return 0;
}

static int format_verify(const struct image_file *file, enum verify_depth depth,
                         struct verified *verified, struct error *err)
{
    switch (file->format) {
    case FILE_FORMAT_OCI:
        return oci_verify(file->path, depth, &verified->image, err);
    case FILE_FORMAT_SIF:
    case FILE_FORMAT_SQUASHFS:
    case FILE_FORMAT_DELTA:
        return trailer_check(file, err);
    default:
        return 0;
    }
}

int image_verify(const struct image_file *file, enum verify_depth depth, struct verified *verified,
                 struct error *err)
{
    scoped(file_hashing_drop) struct file_hashing hashing = {0};
    file_hashing_start(&hashing, file);
    if (format_verify(file, depth, verified, err) < 0)
        return -1;
    return file_hashing_finish(&hashing, &verified->file_digest, err);
}
