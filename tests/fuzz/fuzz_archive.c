/* The input as a whole archive, and as each of the documents that digests would shield. */
#include "image/verify.h"
#include "scratch.h"

static void documents_parse(const uint8_t *bytes, size_t size)
{
    struct error err = {0};
    struct oci_image image = {0};
    json_auto_t *document = json_parse((const char *)bytes, size, "input", &err);
    if (oci_index_parse(document, &image, &err) == 0 &&
        oci_manifest_parse(document, &image, &err) == 0 &&
        oci_config_parse(document, &image, &err) == 0 &&
        (!oci_index_text(&image) || !oci_docker_text(&image)))
        abort();
}

static void archive_verify(const char *path)
{
    struct error err = {0};
    scoped(image_file_drop) struct image_file file = {0};
    if (image_file_open(&file, path, &err) < 0)
        abort();
    if (image_verify(&file, VERIFY_LAYERS, &(struct verified){0}, &err) < 0 && !err.message)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    const char *dir = scratch_new();
    parallel_set_jobs(1);
    documents_parse(bytes, size);
    archive_verify(scratch_write(dir, "image.tar", bytes, size));
    path_remove(dir);
    keep_release_all();
    return 0;
}
