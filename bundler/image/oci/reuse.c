/* Each root has an index in the store: for each of its layers, a list named by the digest. */
#include "image/oci/reuse.h"

#include <unistd.h>

#include "base/files.h"
#include "store/file_list.h"

#define INDEX_FORMAT "root index 1"

struct indexing {
    const struct oci_image *image;
    const struct tree *layers;
};

struct donor {
    struct digest key;
    struct result index;
    uint64_t shared_size;
};

static int index_write(void *context, const char *dir, struct error *err)
{
    const struct indexing *indexing = context;
    for (size_t i = 0; i < indexing->image->layers.count; i++) {
        stored_files files = {0};
        list_each (entry, &indexing->layers[i].entries)
            list_push(&files, (struct stored_file){.path = entry->path,
                                                   .type = entry->type,
                                                   .mode = entry->mode,
                                                   .target = entry->target});
        const char *name = digest_hex(&indexing->image->layers.items[i].blob.digest);
        if (file_list_write(path_join(dir, name), &files, err) < 0)
            return -1;
    }
    return 0;
}

/* Linux forbids hard links to the files of a shared store's other users. */
static bool is_ours(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_uid == geteuid();
}

static struct donor donor_choose(const struct oci_image *image, struct store *store)
{
    struct donor best = {0};
    const char *roots = store_area_dir(store, AREA_ROOTS, &(struct error){0});
    text_list names = {0};
    if (!roots || dir_list(roots, &names, &(struct error){0}) < 0)
        return best;
    list_each (name, &names) {
        struct donor each = {0};
        if (!digest_parse(*name, &each.key) || digest_equal(&each.key, &image->manifest.digest) ||
            !is_ours(path_join(roots, *name)))
            continue;
        struct digest key = digest_for(INDEX_FORMAT, &each.key);
        if (!store_lookup(store, AREA_DERIVED, &key, &each.index))
            continue;
        list_each (layer, &image->layers)
            if (result_find(&each.index, digest_hex(&layer->blob.digest)))
                each.shared_size += layer->tar_size;
        if (each.shared_size > best.shared_size)
            best = each;
    }
    return best;
}

static void layers_borrow(const struct oci_image *image, struct store *store, struct tree *layers)
{
    static const struct owner reused = {.kind = OWNER_BASE, .name = "a layer"};
    struct donor donor = donor_choose(image, store);
    struct result root;
    if (!donor.shared_size || !store_lookup(store, AREA_ROOTS, &donor.key, &root))
        return;
    for (size_t i = 0; i < image->layers.count; i++) {
        const char *name = digest_hex(&image->layers.items[i].blob.digest);
        stored_files files;
        if (!file_list_read(path_join(donor.index.dir, name), &files))
            continue;
        list_each (file, &files) {
            struct entry entry = {file->path, file->type, file->mode, &reused,
                                  .target = file->target};
            if (file->type == FILE_REGULAR)
                entry.content.file = path_join(root.dir, file->path);
            tree_add(&layers[i], entry);
        }
    }
}

int oci_unpack_root_reusing(const struct oci_archive *archive, struct store *store, const char *dir,
                            struct error *err)
{
    const struct oci_image *image = &archive->image;
    struct tree *layers = keep_array(struct tree, image->layers.count);
    layers_borrow(image, store, layers);
    if (oci_unpack_root(archive, layers, dir, err) < 0)
        return -1;
    /* Without an index, the next image is only unpacked in full. */
    struct digest key = digest_for(INDEX_FORMAT, &image->manifest.digest);
    store_result(store, AREA_DERIVED, &key, index_write, &(struct indexing){image, layers},
                 &(struct result){0}, &(struct error){0});
    return 0;
}
