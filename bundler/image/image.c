#include "image/image.h"

#include <string.h>

#include "base/files.h"

enum {
    RECORD_FORMAT = 1
};

static const struct owner image_owner = {.kind = OWNER_BASE, .name = "the image"};

const char *image_read_metadata(const struct image *image, const char *path, struct error *err)
{
    return oci_read_file(&image->archive, path_name(path), NULL, err);
}

int image_open(struct image *image, const char *path, struct error *err)
{
    if (oci_open(&image->archive, path, err) < 0)
        return -1;
    const char *text = image_read_metadata(image, IMAGE_RECORD_PATH, err);
    if (!text || !(image->record = json_parse(text, strlen(text), path, err)))
        return -1;
    if (json_integer_value(json_object_get(image->record, "format")) != RECORD_FORMAT) {
        fail(err, "%s describes itself in a format that this bundle does not know", path);
        return fail_hint(err, "use the bundle that built it, or a newer one");
    }
    return 0;
}

void image_drop(struct image *image)
{
    json_decref(image->record);
    oci_archive_drop(&image->archive);
}

static int root_make(void *context, const char *dir, struct error *err)
{
    const struct image *image = context;
    return oci_unpack_root(&image->archive, dir, err);
}

int image_unpack(const struct image *image, struct store *store, struct tree *tree,
                 struct error *err)
{
    struct result root;
    if (store_result(store, AREA_ROOTS, &image->archive.image.manifest.digest, root_make,
                     (void *)image, &root, err) < 0)
        return -1;
    *tree = (struct tree){0};
    tree_add_result(tree, &image_owner, "/", &root);
    return tree_seal(tree, err);
}
