/*
 * No name from an archive reaches the file system until all of them have been checked: the bytes
 * first go into numbered files, which a tree describes.
 */
#include "image/oci/read.h"

#include <archive.h>
#include <archive_entry.h>
#include <limits.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/files.h"
#include "base/platform.h"
#include "image/file/limits.h"
#include "image/oci/layer_read.h"

#define KEPT_MODE_BITS (ACCESSPERMS | S_ISVTX)
#define STAGING_DIR ".bundle-unpacking"
#define HOLE_SIZE (64 * KIB)

struct unpacking {
    const struct oci_archive *archive;
    const char *dir;
    bool needs_digests;
    atomic_size_t entry_count;
    struct tree *layers; /* one that has entries from the start is not unpacked */
};

struct layer_unpacking {
    struct unpacking *all;
    struct layer_feed feed;
    struct archive *tar;
    const struct owner *owner;
    const char *dir;
    struct map contents; /* by path, for hard links */
};

static const char *path_check(const char *name, struct error *err)
{
    const char *path = path_normalize(text_format("/%s", name));
    if (strlen(name) >= PATH_MAX)
        fail(err, "a name is longer than the limit of %d bytes", PATH_MAX - 1);
    else if (!path_is_confined(name))
        fail(err, "the name %s leads out of the image", name);
    else if (text_starts(path_name(path), TAR_WHITEOUT_PREFIX))
        fail(err, "%s would delete a file of a lower layer", name);
    else
        return path;
    return NULL;
}

/* What trimming zeroed takes no room on the disk. */
static int sparse_write(int fd, const char *bytes, size_t size)
{
    for (size_t done = 0; done < size; done += HOLE_SIZE) {
        size_t part = MIN(size - done, HOLE_SIZE);
        bool is_hole = part == HOLE_SIZE && bytes_are_zero(bytes + done, part);
        if (is_hole ? lseek(fd, HOLE_SIZE, SEEK_CUR) < 0 : fd_write(fd, bytes + done, part) < 0)
            return -1;
    }
    return 0;
}

static int content_extract(struct layer_unpacking *layer, struct entry *entry, struct error *err)
{
    struct content *content = &entry->content;
    content->file = text_format("%s/%zu", layer->dir, layer->contents.count);
    scoped(fd_drop) int fd = file_create(content->file, entry->mode | S_IRUSR, err);
    if (fd < 0)
        return -1;
    scoped(hasher_drop) struct hasher *hasher = hasher_new();
    const void *bytes = NULL;
    size_t size = 0;
    la_int64_t offset = 0;
    int status = ARCHIVE_OK;
    while ((status = archive_read_data_block(layer->tar, &bytes, &size, &offset)) == ARCHIVE_OK) {
        if (sparse_write(fd, bytes, size) < 0)
            return fail_errno(err, "cannot unpack %s into %s", entry->path, layer->all->dir);
        if (layer->all->needs_digests)
            hasher_add(hasher, bytes, size);
        content->size += size;
    }
    if (status != ARCHIVE_EOF)
        return tar_reader_fail(layer->tar, err);
    content->digest = hasher_finish(hasher);
    const struct timespec times[] = {{.tv_sec = IMAGE_TIMESTAMP}, {.tv_sec = IMAGE_TIMESTAMP}};
    if (ftruncate(fd, (off_t)content->size) < 0 || futimens(fd, times) < 0)
        return fail_errno(err, "cannot unpack %s into %s", entry->path, layer->all->dir);
    if (map_get(&layer->contents, entry->path))
        return fail(err, "it holds %s twice", entry->path);
    map_put(&layer->contents, entry->path, keep_copy(content, sizeof *content));
    return 0;
}

static int hard_link_resolve(const struct layer_unpacking *layer, const char *target,
                             struct entry *entry, struct error *err)
{
    const char *path = path_check(target, err);
    if (!path)
        return -1;
    const struct content *content = map_get(&layer->contents, path);
    if (!content)
        return fail(err, "%s is a hard link to %s, which is no file of this layer", entry->path,
                    path);
    entry->content = *content;
    return 0;
}

static int entry_extract(struct layer_unpacking *layer, struct archive_entry *member,
                         struct entry *entry, struct error *err)
{
    *entry = (struct entry){
        .path = path_check(archive_entry_pathname(member), err),
        .type = FILE_REGULAR,
        .mode = archive_entry_perm(member) & KEPT_MODE_BITS,
        .owner = layer->owner,
    };
    if (!entry->path)
        return -1;
    if (archive_entry_hardlink(member))
        return hard_link_resolve(layer, archive_entry_hardlink(member), entry, err);
    switch (archive_entry_filetype(member)) {
    case AE_IFREG:
        return content_extract(layer, entry, err);
    case AE_IFDIR:
        entry->type = FILE_DIRECTORY;
        return 0;
    case AE_IFLNK:
        entry->type = FILE_LINK;
        entry->target = text_copy(archive_entry_symlink(member));
        if (!entry->target || !entry->target[0] || strlen(entry->target) >= PATH_MAX)
            return fail(err, "the link %s has no valid target", entry->path);
        return 0;
    default:
        return fail(err, "%s is a device, pipe or socket", entry->path);
    }
}

static int entries_extract(struct layer_unpacking *layer, struct tree *tree, struct error *err)
{
    if (layer_feed_open(&layer->feed, layer->tar, err) < 0)
        return -1;
    struct archive_entry *member = NULL;
    int status = 0;
    while ((status = tar_reader_next(layer->tar, &member, err)) > 0) {
        if (++layer->all->entry_count > IMAGE_MAX_ENTRIES)
            return fail(err, "the image has more than the limit of %d entries", IMAGE_MAX_ENTRIES);
        struct entry entry;
        if (entry_extract(layer, member, &entry, err) < 0)
            return -1;
        tree_add(tree, entry);
    }
    return status;
}

static int layer_unpack(void *context, size_t index, struct layer_reader *reader, struct error *err)
{
    struct unpacking *all = context;
    struct owner owner = {.kind = OWNER_BASE, .name = text_format("layer %zu", index + 1)};
    scoped(tar_reader_drop) struct archive *tar = tar_reader_new();
    struct layer_unpacking layer = {
        .all = all,
        .feed = {.reader = reader},
        .tar = tar,
        .owner = keep_copy(&owner, sizeof owner),
        .dir = text_format("%s/%zu", all->dir, index),
    };
    int result = entries_extract(&layer, &all->layers[index], err);
    if (!layer.feed.error.message)
        return result;
    *err = layer.feed.error;
    return -1;
}

/* `seen` holds what came before it; our layers list every parent, and replace nothing. */
static int entry_check(const struct entry *entry, const struct map *seen, struct error *err)
{
    const struct entry *earlier = map_get(seen, entry->path);
    if (earlier && (earlier->type != FILE_DIRECTORY || entry->type != FILE_DIRECTORY))
        return fail(err, "%s would replace %s", entry->owner->name, entry->path);
    const char *dir = path_parent(entry->path);
    const struct entry *parent = map_get(seen, dir);
    if (!parent || parent->type != FILE_DIRECTORY)
        return fail(err, "%s puts %s below %s, which is %s", entry->owner->name, entry->path, dir,
                    parent && parent->type == FILE_LINK ? "a link" : "no directory");
    return 0;
}

static int layers_merge(const struct unpacking *unpacking, struct tree *tree, struct error *err)
{
    static const struct entry root = {.path = "/", .type = FILE_DIRECTORY};
    struct map seen = {0};
    map_put(&seen, root.path, &root);
    for (size_t i = 0; i < unpacking->archive->image.layers.count; i++) {
        list_each (entry, &unpacking->layers[i].entries) {
            if (entry_check(entry, &seen, err) < 0)
                return -1;
            map_put(&seen, entry->path, entry);
            tree_add(tree, *entry);
        }
    }
    return tree_seal(tree, err);
}

static int unpack(struct unpacking *unpacking, struct tree *tree, struct error *err)
{
    *tree = (struct tree){0};
    const struct oci_archive *archive = unpacking->archive;
    bool skipped[IMAGE_MAX_LAYERS] = {0};
    for (size_t i = 0; i < archive->image.layers.count; i++) {
        skipped[i] = unpacking->layers[i].entries.count > 0;
        unpacking->entry_count += unpacking->layers[i].entries.count;
    }
    if (layers_read(&archive->image, skipped, oci_archive_blobs(archive), "Unpacking", layer_unpack,
                    unpacking, err) < 0 ||
        layers_merge(unpacking, tree, err) < 0)
        return image_fail_damaged(&archive->file, err);
    return 0;
}

int oci_unpack_tree(const struct oci_archive *archive, const char *dir, struct tree *tree,
                    struct error *err)
{
    struct unpacking unpacking = {.archive = archive,
                                  .dir = dir,
                                  .needs_digests = true,
                                  .layers = keep_array(struct tree, IMAGE_MAX_LAYERS)};
    return unpack(&unpacking, tree, err);
}

/* `moved` maps numbered files to where they went. Returns -1 with errno set. */
static int entry_place(const struct entry *entry, const char *path, const char *staging_dir,
                       struct map *moved)
{
    if (entry->type == FILE_LINK)
        return symlink(entry->target, path);
    if (entry->type == FILE_DIRECTORY) /* its owner must be able to fill it and to remove it */
        return mkdir(path, S_IRWXU) < 0 ? -1 : chmod(path, entry->mode | S_IRWXU);
    if (!path_is_under(entry->content.file, staging_dir))
        return link(entry->content.file, path);
    const char *first = map_get(moved, entry->content.file);
    if (first)
        return link(first, path);
    map_put(moved, entry->content.file, path);
    return rename(entry->content.file, path);
}

int oci_unpack_root(const struct oci_archive *archive, struct tree *layers, const char *dir,
                    struct error *err)
{
    struct unpacking unpacking = {
        .archive = archive, .dir = path_join(dir, STAGING_DIR), .layers = layers};
    struct tree tree;
    if (unpack(&unpacking, &tree, err) < 0)
        return -1;
    struct map moved = {0};
    list_each (entry, &tree.entries) {
        const char *path = path_join(dir, entry->path);
        if (entry_place(entry, path, unpacking.dir, &moved) < 0)
            return fail_errno(err, "cannot create %s", path);
    }
    path_remove(unpacking.dir);
    return 0;
}
