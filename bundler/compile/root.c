#include "compile/root.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/files.h"
#include "base/parallel.h"
#include "base/platform.h"

enum placing {
    LINK_STORED, /* hard links to the store; the user's files are copied or mounted */
    COPY_SMALL,
    COPY_ALL,
};

static int file_copy_dated(const struct entry *entry, const char *path, struct error *err)
{
    const struct timespec times[] = {{.tv_sec = IMAGE_TIMESTAMP}, {.tv_sec = IMAGE_TIMESTAMP}};
    if (content_write(&entry->content, path, entry->mode, err) < 0)
        return -1;
    return utimensat(AT_FDCWD, path, times, 0) < 0 ? fail_errno(err, "cannot write %s", path) : 0;
}

static int file_place(const struct entry *entry, const char *path, enum placing placing,
                      struct sandbox *root, struct error *err)
{
    const char *source = entry->content.file;
    if (source && placing == LINK_STORED && entry->owner->kind != OWNER_FILES &&
        link(source, path) == 0)
        return 0;
    if (!source || placing == COPY_ALL || entry->content.size < LARGE_FILE_SIZE)
        return file_copy_dated(entry, path, err);
    list_push(&root->mounts, (struct sandbox_mount){.host = source, .inside = entry->path});
    return file_write(path, "", 0, entry->mode, err);
}

static int tree_place(const struct tree *tree, enum placing placing, struct sandbox *root,
                      struct error *err)
{
    list_each (entry, &tree->entries) {
        const char *path = path_join(root->root, entry->path);
        if (entry->type == FILE_REGULAR) {
            if (file_place(entry, path, placing, root, err) < 0)
                return -1;
        } else if (entry->type == FILE_LINK
                       ? symlink(entry->target, path) < 0
                       : mkdir(path, entry->mode) < 0 || chmod(path, entry->mode) < 0) {
            return fail_errno(err, "cannot create %s", path);
        }
    }
    return 0;
}

static int root_make(struct store *store, const struct tree *tree, enum placing placing,
                     struct sandbox *root, struct error *err)
{
    *root = (struct sandbox){.root = store_scratch(store, err),
                             .reach = SANDBOX_SEALED,
                             .writable_root = placing != LINK_STORED};
    text_list_add(&root->env, "PATH=/usr/local/bin:" IMAGE_PREFIX "/bin:/usr/bin:/usr/sbin",
                  "HOME=/tmp", "USER=root", "TZ=UTC", "PYTHONHASHSEED=0",
                  "PYTHONDONTWRITEBYTECODE=1", "PYTHONUTF8=1",
                  text_format("SOURCE_DATE_EPOCH=%d", IMAGE_TIMESTAMP));
    if (tree_find(tree, IMAGE_LOCALE_DIR))
        env_set(&root->env, "LANG=C.UTF-8");
    return root->root ? tree_place(tree, placing, root, err) : -1;
}

int root_open(struct store *store, const struct tree *tree, struct sandbox *root, struct error *err)
{
    return root_make(store, tree, LINK_STORED, root, err);
}

int root_open_private(struct store *store, const struct tree *tree, struct sandbox *root,
                      struct error *err)
{
    return root_make(store, tree, COPY_SMALL, root, err);
}

int tree_copy_out(const struct tree *tree, const char *dir, struct error *err)
{
    if (dir_make(dir, err) < 0)
        return -1;
    return tree_place(tree, COPY_ALL, &(struct sandbox){.root = dir}, err);
}

struct sandbox root_step(const struct sandbox *root)
{
    struct sandbox step = {.root = root->root,
                           .writable_root = root->writable_root,
                           .reach = root->reach,
                           .workdir = root->workdir};
    list_each (each, &root->mounts)
        list_push(&step.mounts, *each);
    text_list_extend(&step.env, root->env.items);
    return step;
}

static int root_remove(void *dir, struct error *err)
{
    (void)err;
    path_remove(dir);
    return 0;
}

void root_discard(const struct sandbox *root)
{
    if (root->root)
        task_start(keep(sizeof(struct task)), root_remove, text_copy(root->root));
}

int lazy_root_step(struct lazy_root *lazy, struct sandbox *step, struct error *err)
{
    pthread_mutex_lock(&lazy->mutex);
    if (!lazy->tried && lazy->open(lazy->context, &lazy->root, &lazy->error) >= 0)
        lazy->error = (struct error){0};
    lazy->tried = true;
    pthread_mutex_unlock(&lazy->mutex);
    if (lazy->error.message) {
        *err = lazy->error;
        return -1;
    }
    *step = root_step(&lazy->root);
    return 0;
}
