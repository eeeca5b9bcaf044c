/* The input as the one layer of an archive, with the right digest. */
#include "image/oci/read.h"
#include "scratch.h"

static enum compression compression_of(const uint8_t *bytes, size_t size)
{
    const uint8_t gzip_mark = 0x1f, zstd_mark = 0x28;
    if (size > 0 && bytes[0] == gzip_mark)
        return COMPRESSION_GZIP;
    return size > 0 && bytes[0] == zstd_mark ? COMPRESSION_ZSTD : COMPRESSION_NONE;
}

static void layer_unpack(const char *dir, const uint8_t *bytes, size_t size)
{
    struct error err = {0};
    scoped(oci_archive_drop) struct oci_archive archive = {0};
    struct oci_layer layer = {
        .blob = {.digest = digest_of(bytes, size), .size = size},
        .compression = compression_of(bytes, size),
        .tar_size = MIB,
        .kind = "files",
    };
    list_push(&archive.image.layers, layer);
    list_push(&archive.members.list,
              (struct member){.name = oci_blob_path(&layer.blob), .size = size});
    const char *root = path_join(dir, "root");
    if (image_file_open(&archive.file, scratch_write(dir, "layer", bytes, size), &err) < 0 ||
        dir_make(root, &err) < 0)
        abort();
    oci_unpack_root(&archive, keep_array(struct tree, archive.image.layers.count), root, &err);

    text_list names = {0};
    if (dir_list(dir, &names, &err) < 0 || !text_equal(text_join(&names, " "), "layer root"))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    const char *dir = scratch_new();
    layer_unpack(dir, bytes, size);
    path_remove(dir);
    keep_release_all();
    return 0;
}
