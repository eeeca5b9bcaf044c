#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/files.h"

int dir_make(const char *path, struct error *err)
{
    if (mkdir(path, 0755) == 0 || errno == EEXIST)
        return 0;
    if (errno == ENOENT && !text_equal(path, path_parent(path))) {
        if (dir_make(path_parent(path), err) < 0)
            return -1;
        if (mkdir(path, 0755) == 0 || errno == EEXIST)
            return 0;
    }
    return fail_errno(err, "cannot create the directory %s", path);
}

static const char *next_name(DIR *stream)
{
    for (struct dirent *entry; (entry = readdir(stream));)
        if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, ".."))
            return entry->d_name;
    return NULL;
}

int dir_list(const char *dir, text_list *sorted_names, struct error *err)
{
    *sorted_names = (text_list){0};
    DIR *stream = opendir(dir);
    if (!stream)
        return fail_errno(err, "cannot list %s", dir);
    for (const char *name; (name = next_name(stream));)
        list_push(sorted_names, text_copy(name));
    closedir(stream);
    text_list_sort(sorted_names);
    return 0;
}

static int walk_below(const char *dir, const char *relative, dir_visitor *visit, void *context,
                      struct error *err)
{
    text_list names;
    if (dir_list(dir, &names, err) < 0)
        return -1;
    list_each (name, &names) {
        const char *full = path_join(dir, *name);
        const char *path = relative ? path_join(relative, *name) : *name;
        struct stat status;
        if (lstat(full, &status) < 0)
            return fail_errno(err, "cannot read %s", full);
        int result = visit(context, path, &status, err);
        if (result == 0 && S_ISDIR(status.st_mode))
            result = walk_below(full, path, visit, context, err);
        if (result < 0)
            return -1;
    }
    return 0;
}

int dir_walk(const char *dir, dir_visitor *visit, void *context, struct error *err)
{
    return walk_below(dir, NULL, visit, context, err);
}

static void remove_at(int parent, const char *name)
{
    struct stat status;
    if (unlinkat(parent, name, 0) == 0 || fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
        !S_ISDIR(status.st_mode))
        return;
    /* Build steps may leave directories that their owner cannot write. */
    if ((status.st_mode & S_IRWXU) != S_IRWXU)
        fchmodat(parent, name, S_IRWXU, 0);
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *stream = fd < 0 ? NULL : fdopendir(fd);
    if (!stream) {
        fd_drop(&fd);
        return;
    }
    for (const char *child; (child = next_name(stream));)
        remove_at(fd, child);
    closedir(stream);
    unlinkat(parent, name, AT_REMOVEDIR);
}

void path_remove(const char *path)
{
    remove_at(AT_FDCWD, path);
}
