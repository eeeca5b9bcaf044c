/* The bytes of an entry, wherever they are. */
#include <string.h>
#include <sys/param.h>

#include "base/files.h"
#include "tree/tree.h"

struct content content_of_text(const char *text)
{
    size_t size = strlen(text);
    return (struct content){.bytes = text, .size = size, .digest = digest_of(text, size)};
}

struct content content_of_stored(const struct result *result, const struct stored_file *file)
{
    return (struct content){.file = path_join(result->dir, file->path),
                            .size = file->size,
                            .digest = file->digest,
                            .crc = file->crc};
}

int content_stamp(struct content *content, struct error *err)
{
    struct stat status;
    if (stat(content->file, &status) < 0)
        return fail_errno(err, "cannot read %s", content->file);
    struct file_stamp stamp = {status.st_dev, status.st_ino, status.st_ctim, status.st_mtim};
    content->stamp = keep_copy(&stamp, sizeof stamp);
    content->size = status.st_size;
    return 0;
}

static int fail_changed(const struct content *content, struct error *err)
{
    fail(err, "%s changed while it was being read", content->file);
    return fail_hint(err, "run the command again when nothing is writing to it");
}

typedef int block_sink(void *context, const char *bytes, size_t size, struct error *err);

/* Reads as much as was hashed, so a log that only grows, such as this build's, is no obstacle. */
static int host_file_stream(const struct content *content, block_sink *sink, void *context,
                            struct error *err)
{
    scoped(fd_drop) int fd = file_open(content->file, err);
    if (fd < 0)
        return -1;
    scoped(hasher_drop) struct hasher *hasher = hasher_new();
    char block[128 * KIB];
    uint64_t left = content->size;
    for (ssize_t got; (got = fd_read(fd, block, MIN(left, sizeof block))) != 0; left -= got) {
        if (got < 0)
            return fail_errno(err, "cannot read %s", content->file);
        hasher_add(hasher, block, got);
        if (sink && sink(context, block, got, err) < 0)
            return -1;
    }
    struct digest digest = hasher_finish(hasher);
    return digest_equal(&digest, &content->digest) ? 0 : fail_changed(content, err);
}

int content_check_unchanged(const struct content *content, struct error *err)
{
    const struct file_stamp *stamp = content->stamp;
    struct stat now;
    if (!stamp)
        return 0;
    if (stat(content->file, &now) < 0)
        return fail_changed(content, err);
    if (now.st_ino == stamp->inode && now.st_ctim.tv_sec == stamp->changed.tv_sec &&
        now.st_ctim.tv_nsec == stamp->changed.tv_nsec)
        return 0;
    /* The same bytes prove nothing: an edit may have been undone since the file was read. */
    bool has_grown = (uint64_t)now.st_size > content->size;
    return has_grown ? host_file_stream(content, NULL, NULL, err) : fail_changed(content, err);
}

int tree_check_unchanged(const struct tree *tree, struct error *err)
{
    list_each (entry, &tree->entries)
        if (content_check_unchanged(&entry->content, err) < 0)
            return -1;
    return 0;
}

struct copy {
    const char *path;
    int fd;
};

static int block_write(void *context, const char *bytes, size_t size, struct error *err)
{
    const struct copy *copy = context;
    return fd_write(copy->fd, bytes, size) < 0 ? fail_errno(err, "cannot write %s", copy->path) : 0;
}

int content_write(const struct content *content, const char *path, mode_t mode, struct error *err)
{
    if (!content->file)
        return file_write(path, content->bytes, content->size, mode, err);
    if (!content->stamp)
        return file_copy(content->file, path, mode, err);
    struct copy copy = {path, file_create(path, mode, err)};
    if (copy.fd >= 0 && host_file_stream(content, block_write, &copy, err) == 0)
        return file_finish(copy.fd, 0, path, err);
    fd_drop(&copy.fd);
    return -1;
}

static int block_append(void *context, const char *bytes, size_t size, struct error *err)
{
    (void)err;
    char **end = context;
    *end = mempcpy(*end, bytes, size);
    return 0;
}

const char *content_read(const struct content *content, struct error *err)
{
    if (!content->file)
        return keep_copy(content->bytes, content->size);
    if (!content->stamp)
        return file_read(content->file, content->size, NULL, err);
    char *text = keep(content->size + 1), *end = text;
    return host_file_stream(content, block_append, &end, err) < 0 ? NULL : text;
}

int content_read_at(struct store *store, const struct content *content, void *bytes, size_t size,
                    uint64_t offset, struct error *err)
{
    if (!content->file) {
        memcpy(bytes, (const char *)content->bytes + offset, size);
        return 0;
    }
    scoped(fd_drop) int fd = file_open(content->file, err);
    if (fd < 0)
        return -1;
    ssize_t got = fd_read_at(fd, bytes, size, offset);
    if (got < 0)
        return fail_errno(err, "cannot read %s", content->file);
    return (size_t)got < size ? store_fail_damaged(store, content->file, err) : 0;
}
