/* Finding a locked file on this machine, and unpacking it. */
#include "fetch/locked_file.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "conda/channel.h"
#include "fetch/unpack.h"
#include "store/formats.h"
#include "store/layout.h"

enum {
    SHORT_HASH_LENGTH = 12
};

const char *fetch_file_name(const struct package *package)
{
    const char *name = path_name(package->file);
    if (kind_of(package)->has_unique_file_name)
        return name;
    return text_format("%.*s-%s", SHORT_HASH_LENGTH, digest_hex(&package->sha256), name);
}

enum copy_state fetch_check_copy(const struct package *package, const char *path, bool trusting)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return COPY_ABSENT;
    if (!S_ISREG(status.st_mode) || (package->size && (uint64_t)status.st_size != package->size))
        return COPY_DAMAGED;
    struct digest digest;
    if (!trusting && digest_of_file(path, &digest, &(uint64_t){0}, &(struct error){0}) < 0)
        return COPY_UNREADABLE;
    return trusting || digest_equal(&digest, &package->sha256) ? COPY_GOOD : COPY_DAMAGED;
}

static const char *const problems[] = {
    [COPY_UNREADABLE] = "cannot be read",
    [COPY_DAMAGED] = "is damaged: its size or SHA-256 hash differs from the lock's",
};

static bool found_at(struct locked_file *file, const char *path, bool trusting)
{
    enum copy_state state = fetch_check_copy(file->package, path, trusting);
    if (state == COPY_GOOD)
        file->path = path;
    else if (state != COPY_ABSENT)
        file->problem = text_format("%s %s", path, problems[state]);
    return state == COPY_GOOD;
}

static const char *host_path(const struct fetcher *fetcher, const char *path)
{
    return path[0] == '/' ? path : path_join(fetcher->manifest_dir, path);
}

/* A channel that is a directory needs no network. */
static bool found_in_channel_dir(const struct fetcher *fetcher, struct locked_file *file,
                                 bool trusting)
{
    const char *path = channel_local_file(fetcher->manifest_dir, file->package);
    return path && found_at(file, path, trusting);
}

int locked_file_find(const struct fetcher *fetcher, struct locked_file *file, bool trusting,
                     struct error *err)
{
    const struct package *package = file->package;
    const char *name = store_name(AREA_DOWNLOADS, &package->sha256);
    store_hold(fetcher->store, name);
    if (found_at(file, store_path(fetcher->store, name), trusting)) {
        store_touch(fetcher->store, name);
        return 0;
    }
    if (fetcher->from_dir &&
        found_at(file, path_join(fetcher->from_dir, fetch_file_name(package)), trusting))
        return 0;
    if (found_in_channel_dir(fetcher, file, trusting) || !package->path)
        return 0;
    const char *own_path = host_path(fetcher, package->path);
    if (found_at(file, own_path, trusting) || (fetcher->offline && !path_exists(own_path)))
        return 0;
    fail(err, "%s %s", own_path,
         path_exists(own_path) ? "does not have the SHA-256 hash that was locked" : "is missing");
    return fail_hint(err, "restore it, or run `bundle lock --update` to accept the change");
}

static struct digest unpacked_key(const struct package *package)
{
    scoped(hasher_drop) struct hasher *hasher = hasher_new();
    hasher_add_text(hasher, UNPACKED_FORMAT);
    hasher_add_number(hasher, package->kind);
    if (kind_of(package)->unpacked_layout)
        hasher_add_text(hasher, kind_of(package)->unpacked_layout);
    hasher_add_digest(hasher, &package->sha256);
    return hasher_finish(hasher);
}

void locked_file_find_unpacked(struct store *store, struct locked_file *file)
{
    struct digest key = unpacked_key(file->package);
    file->unpacked = store_lookup(store, AREA_PACKAGES, &key, &file->result);
}

bool locked_file_seems_unpacked(struct store *store, const struct locked_file *file)
{
    struct digest key = unpacked_key(file->package);
    const char *name = store_name(AREA_PACKAGES, &key);
    store_hold(store, name);
    return path_exists(store_path(store, name));
}

static int contents_make(void *context, const char *dir, stored_files *files, struct error *err)
{
    const struct locked_file *file = context;
    entry_filter *wanted = kind_of(file->package)->keeps_entry;
    return unpack_listed(file->path, file->package->file, dir, wanted, files, err);
}

/* Its pages can then hold the next one's files. A new download would have to be written first. */
static void page_cache_leave(const struct locked_file *file)
{
    scoped(fd_drop) int fd = file->downloaded ? -1 : open(file->path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0)
        posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
}

int locked_file_unpack(struct store *store, struct locked_file *file, struct error *err)
{
    struct digest key = unpacked_key(file->package);
    file->unpacked = store_result_listed(store, AREA_PACKAGES, &key, contents_make, file,
                                         &file->result, err) == 0;
    if (!file->unpacked && file->downloaded && err->kind == ERROR_BAD_INPUT)
        unlink(file->path); /* the archive is at fault, not this machine */
    page_cache_leave(file);
    return file->unpacked ? 0 : -1;
}

void locked_file_discard_download(struct store *store, const struct locked_file *file)
{
    if (file->downloaded)
        store_discard(store, AREA_DOWNLOADS, &file->package->sha256);
}
