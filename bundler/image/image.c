#include "image/image.h"

#include <string.h>

#include "base/files.h"
#include "gpu/gpus.h"
#include "image/file/trailer.h"
#include "image/oci/reuse.h"
#include "image/squashfs/write.h"

/* Whatever is no squashfs goes to the archive's reader, which says what is wrong with it. */
static bool is_archive(const struct image *image)
{
    return image->file.format != FILE_FORMAT_SIF && image->file.format != FILE_FORMAT_SQUASHFS;
}

const char *image_read_metadata(struct image *image, const char *path, struct error *err)
{
    if (is_archive(image))
        return oci_read_file(&image->archive, path_name(path), NULL, err);
    return squashfs_read_text(&image->squashfs, path, err);
}

/* Images from bundle 0.1.0 list GPUs whose nodes cannot start them. */
static void arm_models_remove(json_t *record)
{
    json_t *models = json_object_get(json_object_get(record, "gpus"), "models");
    for (size_t i = json_array_size(models); i-- > 0;) {
        const char *model = json_string_value(json_array_get(models, i));
        if (model && gpu_name_is_arm_only(model))
            json_array_remove(models, i);
    }
}

int image_open(struct image *image, const char *path, struct error *err)
{
    if (image_file_open(&image->file, path, err) < 0)
        return -1;
    if (is_archive(image) ? oci_open(&image->archive, path, err) < 0
                          : squashfs_open(&image->squashfs, &image->file, err) < 0)
        return -1;
    const char *text = image_read_metadata(image, IMAGE_RECORD_PATH, err);
    if (!text || !(image->record = json_parse(text, strlen(text), path, err)))
        return -1;
    json_int_t format = json_integer_value(json_object_get(image->record, "format"));
    if (format < RECORD_FORMAT_FIRST || format > RECORD_FORMAT_NEWEST) {
        fail(err, "%s describes itself in a format that this bundle does not know", path);
        return fail_hint(err, "use the bundle that built it, or a newer one");
    }
    arm_models_remove(image->record);
    return 0;
}

void image_drop(struct image *image)
{
    json_decref(image->record);
    oci_archive_drop(&image->archive);
    squashfs_drop(&image->squashfs);
    image_file_drop(&image->file);
}

static int root_unpack(struct image *image, struct store *store, const char *dir, struct error *err)
{
    if (is_archive(image))
        return oci_unpack_root_reusing(&image->archive, store, dir, err);
    if (trailer_check(&image->file, err) < 0)
        return -1;
    return squashfs_unpack_root(&image->squashfs, dir, err);
}

struct root_order {
    struct image *image;
    struct store *store;
};

/* The image's digests have vouched for the files, and nothing asks a root for their hashes. */
static int root_make(void *context, const char *dir, stored_files *files, struct error *err)
{
    const struct root_order *order = context;
    if (root_unpack(order->image, order->store, dir, err) < 0)
        return -1;
    return stored_files_list_unhashed(dir, files, err);
}

const char *image_unpack(struct image *image, struct store *store, struct error *err)
{
    struct digest key = image->archive.image.manifest.digest;
    if (!is_archive(image) && trailer_read(&image->file, &key, err) < 0)
        return NULL;
    struct result root = {.dir = store_lookup_quickly(store, AREA_ROOTS, &key)};
    if (!root.dir && store_result_listed(store, AREA_ROOTS, &key, root_make,
                                         &(struct root_order){image, store}, &root, err) < 0)
        return NULL;
    return root.dir;
}

int image_export(struct image *image, enum file_format format, const char *path,
                 struct image_summary *summary, struct error *err)
{
    if (!is_archive(image))
        return squashfs_rewrap(&image->squashfs, format, path, summary, err);
    struct store *store = store_open(err);
    const char *dir = store ? store_scratch(store, err) : NULL;
    struct tree tree;
    if (!dir || oci_unpack_tree(&image->archive, dir, &tree, err) < 0)
        return -1;
    const struct oci_image *oci = &image->archive.image;
    struct image_spec spec = {.tree = &tree,
                              .name = oci->name,
                              .tag = oci->tag,
                              .env = oci->env,
                              .launch = launch_from_record(image->record)};
    return squashfs_write(store, &spec, format, path, summary, err);
}
