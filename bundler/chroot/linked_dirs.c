/* The outline of a tree: which directories to close, and their copies of hard links in the store.
 */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/parallel.h"
#include "chroot/outline.h"

/* A mount costs about as much as linking a few files, but many mounts slow every lookup down. */
enum {
    MIN_ENTRIES = 100
};

struct linked_dir {
    struct store *store;
    const char *path;
    struct entry_span below;
    const char *host_dir; /* NULL if it could not be made */
};
typedef LIST(struct linked_dir) linked_dir_list;

/* What changes only with the lock. */
static bool is_settled(const struct entry *entry)
{
    const struct owner *owner = entry->owner;
    return entry->type == FILE_DIRECTORY ||
           (!entry->content.stamp &&
            (owner->kind == OWNER_PACKAGE || owner->kind == OWNER_BASE ||
             (owner->kind == OWNER_COMPILED && text_ends(entry->path, ".pyc"))));
}

/* The directories that hold something unsettled, at any depth. */
static struct map unsettled_dirs(const struct tree *tree)
{
    struct map dirs = {0};
    map_put(&dirs, "/", tree);
    list_each (entry, &tree->entries)
        if (!is_settled(entry))
            for (const char *dir = path_parent(entry->path); !map_get(&dirs, dir);
                 dir = path_parent(dir))
                map_put(&dirs, dir, tree);
    return dirs;
}

static linked_dir_list linked_dirs_choose(struct store *store, const struct tree *tree)
{
    linked_dir_list chosen = {0};
    struct map unsettled = unsettled_dirs(tree);
    list_each (entry, &tree->entries) {
        if (entry->type != FILE_DIRECTORY || map_get(&unsettled, entry->path) ||
            !map_get(&unsettled, path_parent(entry->path)))
            continue;
        struct entry_span below = tree_below(tree, entry->path);
        if (below.count >= MIN_ENTRIES)
            list_push(&chosen, (struct linked_dir){store, entry->path, below, NULL});
    }
    return chosen;
}

/* Returns -1 with errno set. A link has its source's mode, whatever the entry says. */
static int file_link(const struct entry *entry, int dir_fd, struct stored_file *file)
{
    const struct content *content = &entry->content;
    if (!content->file) {
        scoped(fd_drop) int fd = openat(dir_fd, file->path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
        return fd < 0 || fd_write(fd, content->bytes, content->size) < 0
                   ? -1
                   : stored_file_finish(fd, entry->mode);
    }
    struct stat status;
    if (linkat(AT_FDCWD, content->file, dir_fd, file->path, 0) < 0 ||
        fstatat(dir_fd, file->path, &status, 0) < 0)
        return -1;
    file->mode = status.st_mode & ALLPERMS;
    return 0;
}

static int entry_link(const struct entry *entry, int dir_fd, struct stored_file *file)
{
    if (entry->type == FILE_REGULAR)
        return file_link(entry, dir_fd, file);
    if (entry->type == FILE_LINK)
        return symlinkat(entry->target, dir_fd, file->path);
    return mkdirat(dir_fd, file->path, S_IRWXU) < 0 ? -1
                                                    : fchmodat(dir_fd, file->path, entry->mode, 0);
}

static int links_make(void *context, const char *dir, stored_files *files, struct error *err)
{
    const struct linked_dir *linked = context;
    scoped(fd_drop) int dir_fd = file_open(dir, err);
    if (dir_fd < 0)
        return -1;
    list_each (entry, &linked->below) {
        struct stored_file file = {.path = entry->path + strlen(linked->path) + 1,
                                   .type = entry->type,
                                   .mode = entry->mode,
                                   .size = entry->content.size,
                                   .digest = entry->content.digest,
                                   .target = entry->target};
        if (entry_link(entry, dir_fd, &file) < 0)
            return fail_errno(err, "cannot create %s", path_join(dir, file.path));
        list_push(files, file);
    }
    return 0;
}

/* Linux forbids links to the files of a shared store's other users. Those are placed one by one. */
static int linked_dir_provide(void *dirs, size_t index, struct error *err)
{
    (void)err;
    struct linked_dir *linked = &((linked_dir_list *)dirs)->items[index];
    scoped(hasher_drop) struct hasher *hasher = hasher_new();
    hasher_add_text(hasher, linked->path);
    list_each (entry, &linked->below)
        entry_hash(entry, hasher);
    struct digest key = hasher_finish(hasher);
    struct result result;
    if (store_result_listed(linked->store, AREA_LINKS, &key, links_make, linked, &result,
                            &(struct error){0}) == 0)
        linked->host_dir = result.dir;
    return 0;
}

int outline_of_tree(struct store *store, const struct tree *tree, struct outline *outline,
                    struct error *err)
{
    linked_dir_list dirs = linked_dirs_choose(store, tree);
    if (parallel_for(dirs.count, linked_dir_provide, &dirs, err) < 0)
        return -1;
    *outline = (struct outline){0};
    const struct entry *entries = tree->entries.items;
    bool *is_covered = keep_array(bool, tree->entries.count);
    list_each (dir, &dirs) {
        if (!dir->host_dir)
            continue;
        tree_add(&outline->tree, closed_dir(dir->path, dir->host_dir));
        is_covered[tree_find(tree, dir->path) - entries] = true;
        memset(is_covered + (dir->below.items - entries), true, dir->below.count);
    }
    for (size_t i = 0; i < tree->entries.count; i++)
        if (!is_covered[i])
            tree_add(&outline->tree, entries[i]);
    return tree_seal(&outline->tree, err);
}
