#include "fetch/extract.h"

#include <errno.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"

enum {
    MAX_ENTRIES = 1000000,
    MAX_PATH_DEPTH = 128
};

int extraction_start(struct extraction *extraction, const char *dir, struct error *err)
{
    *extraction = (struct extraction){.dir = dir, .dir_fd = -1, .fd = -1, .hasher = hasher_new()};
    if (dir_make(dir, err) < 0)
        return -1;
    extraction->dir_fd = open(dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return extraction->dir_fd < 0 ? fail_errno(err, "cannot open %s", dir) : 0;
}

void extraction_drop(struct extraction *extraction)
{
    if (!extraction->dir)
        return;
    fd_drop(&extraction->dir_fd);
    fd_drop(&extraction->fd);
    hasher_drop(&extraction->hasher);
}

const char *extraction_path(const char *name, struct error *err)
{
    if (!path_is_confined(name)) {
        fail(err, "the entry \"%s\" escapes the archive's root", name);
        return NULL;
    }
    char *path = text_copy(name), *end = path;
    size_t depth = 0;
    for (const char *part = name; *(part += strspn(part, "/"));) {
        size_t length = strcspn(part, "/");
        if (length != 1 || *part != '.') {
            if (depth++)
                *end++ = '/';
            end = mempcpy(end, part, length);
        }
        part += length;
    }
    *end = '\0';
    if (depth <= MAX_PATH_DEPTH && end - path < PATH_MAX)
        return path;
    fail(err, "the entry \"%.60s...\" is past the limit of %d levels or %d bytes", path,
         MAX_PATH_DEPTH, PATH_MAX - 1);
    return NULL;
}

static int fail_writing(const struct extraction *extraction, const char *path, struct error *err)
{
    return fail_errno(err, "cannot write %s/%s", extraction->dir, path);
}

static int fail_clash(const char *path, struct error *err)
{
    return fail(err, "\"%s\" is both a file and a directory", path);
}

/* A later entry replaces an earlier one of the same name, as in tar. */
static int entry_note(struct extraction *extraction, struct stored_file file, struct error *err)
{
    struct stored_file *entry = map_get(&extraction->by_path, file.path);
    if (!entry) {
        if (extraction->entries.count == MAX_ENTRIES)
            return fail(err, "it has more than the limit of %d entries", MAX_ENTRIES);
        entry = keep(sizeof *entry);
        map_put(&extraction->by_path, file.path, entry);
        list_push(&extraction->entries, entry);
    }
    *entry = file;
    return 0;
}

static int parent_provide(struct extraction *extraction, const char *path, struct error *err)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return 0;
    char parent[PATH_MAX];
    *(char *)mempcpy(parent, path, slash - path) = '\0';
    return extract_dir(extraction, parent, err);
}

int extract_dir(struct extraction *extraction, const char *path, struct error *err)
{
    const struct stored_file *known = map_get(&extraction->by_path, path);
    if (known && known->type == FILE_DIRECTORY)
        return 0;
    if (parent_provide(extraction, path, err) < 0)
        return -1;
    if (mkdirat(extraction->dir_fd, path, 0755) < 0) {
        struct stat status;
        if (errno != EEXIST || fstatat(extraction->dir_fd, path, &status, AT_SYMLINK_NOFOLLOW) < 0)
            return fail_writing(extraction, path, err);
        if (S_ISLNK(status.st_mode))
            return fail(err, "it writes through the link \"%s\", and so could escape its root",
                        path);
        if (!S_ISDIR(status.st_mode))
            return fail_clash(path, err);
    }
    if (fchmodat(extraction->dir_fd, path, 0755, 0) < 0)
        return fail_writing(extraction, path, err);
    struct stored_file dir = {.path = text_copy(path), .type = FILE_DIRECTORY, .mode = 0755};
    return entry_note(extraction, dir, err);
}

/* After a failure to create `path`: removes what was in the way, if that was the cause. */
static int way_clear(const struct extraction *extraction, const char *path, struct error *err)
{
    if (errno == EEXIST && unlinkat(extraction->dir_fd, path, 0) == 0)
        return 0;
    return errno == EISDIR ? fail_clash(path, err) : fail_writing(extraction, path, err);
}

int extract_symlink(struct extraction *extraction, const char *path, const char *target,
                    struct error *err)
{
    if (parent_provide(extraction, path, err) < 0)
        return -1;
    while (symlinkat(target, extraction->dir_fd, path) < 0)
        if (way_clear(extraction, path, err) < 0)
            return -1;
    struct stored_file link = {path, FILE_LINK, .mode = 0755, .target = text_copy(target)};
    return entry_note(extraction, link, err);
}

int extract_hard_link(struct extraction *extraction, const char *path, const char *original,
                      struct error *err)
{
    const char *original_path = extraction_path(original, err);
    const struct stored_file *known =
        original_path ? map_get(&extraction->by_path, original_path) : NULL;
    if (!known || known->type == FILE_DIRECTORY)
        return fail(err, "the hard link \"%s\" escapes the archive: \"%s\" is not among its files",
                    path, original);
    if (text_equal(path, known->path))
        return 0;
    if (known->type == FILE_LINK)
        return extract_symlink(extraction, path, known->target, err);
    if (parent_provide(extraction, path, err) < 0)
        return -1;
    while (linkat(extraction->dir_fd, known->path, extraction->dir_fd, path, 0) < 0)
        if (way_clear(extraction, path, err) < 0)
            return -1;
    struct stored_file twin = *known;
    twin.path = path;
    return entry_note(extraction, twin, err);
}

int extract_file_start(struct extraction *extraction, const char *path, mode_t mode,
                       struct error *err)
{
    /* Whatever else the archive asks for, setuid and the like, is dropped. */
    struct stored_file file = {path, FILE_REGULAR, .mode = mode & S_IXUSR ? 0755 : 0644,
                               .crc.is_known = true};
    if (parent_provide(extraction, path, err) < 0)
        return -1;
    const int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
    while ((extraction->fd = openat(extraction->dir_fd, path, flags, file.mode)) < 0)
        if (way_clear(extraction, path, err) < 0)
            return -1;
    extraction->open_file = file;
    return 0;
}

int extract_file_append(struct extraction *extraction, const void *bytes, size_t size,
                        struct error *err)
{
    if (size == 0) /* `bytes` may then be NULL, which restarts a CRC */
        return 0;
    struct stored_file *file = &extraction->open_file;
    hasher_add(extraction->hasher, bytes, size);
    file->crc.value = libdeflate_crc32(file->crc.value, bytes, size);
    file->size += size;
    if (fd_write(extraction->fd, bytes, size) < 0)
        return fail_writing(extraction, file->path, err);
    return 0;
}

int extract_file_finish(struct extraction *extraction, struct error *err)
{
    struct stored_file *file = &extraction->open_file;
    file->digest = hasher_finish(extraction->hasher);
    if (stored_file_finish(extraction->fd, file->mode) < 0)
        return fail_writing(extraction, file->path, err);
    int closed = close(extraction->fd);
    extraction->fd = -1;
    if (closed < 0)
        return fail_writing(extraction, file->path, err);
    return entry_note(extraction, *file, err);
}

/*
 * A link may dangle, as those into other packages do, but not climb above the root. Once the way
 * has led through another link we no longer know how deep we are, so it may not climb at all.
 */
static bool link_is_confined(const struct extraction *extraction, const struct stored_file *link)
{
    if (link->target[0] == '/')
        return false;
    text_list way = text_split(link->path, "/"), steps = text_split(link->target, "/");
    way.count--;
    bool passed_link = false;
    list_each (step, &steps) {
        if (text_equal(*step, "..")) {
            if (way.count == 0 || passed_link)
                return false;
            way.count--;
        } else if (!text_equal(*step, ".")) {
            if (way.count > MAX_PATH_DEPTH)
                return false;
            list_push(&way, *step);
            const struct stored_file *met = map_get(&extraction->by_path, text_join(&way, "/"));
            passed_link |= met && met->type == FILE_LINK;
        }
    }
    return true;
}

int extraction_finish(struct extraction *extraction, stored_files *files, struct error *err)
{
    list_each (entry, &extraction->entries) {
        const struct stored_file *file = *entry;
        if (file->type == FILE_LINK && !link_is_confined(extraction, file))
            return fail(err, "the link \"%s\" -> \"%s\" escapes the archive's root", file->path,
                        file->target);
        list_push(files, *file);
    }
    return 0;
}
