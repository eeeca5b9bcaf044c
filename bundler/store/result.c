/* Results: made in scratch space, recorded, and renamed into place. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/platform.h"
#include "store/file_list.h"
#include "store/layout.h"

#define MAX_QUICKLY_CHECKED_LIST (512 * KIB) /* some 4,000 files */

static const struct timespec fixed_times[] = {{.tv_sec = IMAGE_TIMESTAMP},
                                              {.tv_sec = IMAGE_TIMESTAMP}};

int stored_file_finish(int fd, mode_t mode)
{
    return fchmod(fd, mode) < 0 ? -1 : futimens(fd, fixed_times);
}

static bool has_fixed_time(const struct stat *status)
{
    return status->st_mtim.tv_sec == IMAGE_TIMESTAMP && status->st_mtim.tv_nsec == 0;
}

/* The change time says nothing: making a hard link moves it. */
static bool file_is_intact(int dir_fd, const struct stored_file *file)
{
    struct stat status;
    if (fstatat(dir_fd, file->path, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return false;
    if (file->type == FILE_DIRECTORY)
        return S_ISDIR(status.st_mode);
    if (file->type == FILE_LINK)
        return S_ISLNK(status.st_mode) && (size_t)status.st_size == strlen(file->target);
    return status.st_mode == (S_IFREG | file->mode) && (uint64_t)status.st_size == file->size &&
           has_fixed_time(&status);
}

bool store_lookup(struct store *store, enum store_area area, const struct digest *key,
                  struct result *result)
{
    const char *name = store_name(area, key);
    const char *home = store_path(store, name);
    store_hold(store, name);
    struct result found = {.dir = path_join(home, RESULT_FILES)};
    scoped(fd_drop) int dir_fd = open(found.dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (dir_fd < 0 || !file_list_read(path_join(home, RESULT_FILE_LIST), &found.files))
        return false;
    list_each (file, &found.files)
        if (!file_is_intact(dir_fd, file))
            return false;
    store_touch(store, name);
    *result = found;
    return true;
}

const char *store_lookup_quickly(struct store *store, enum store_area area,
                                 const struct digest *key)
{
    const char *name = store_name(area, key);
    const char *home = store_path(store, name), *dir = path_join(home, RESULT_FILES);
    store_hold(store, name);
    struct stat list;
    if (stat(path_join(home, RESULT_FILE_LIST), &list) < 0 || !path_is_directory(dir))
        return NULL;
    if ((size_t)list.st_size <= MAX_QUICKLY_CHECKED_LIST)
        return store_lookup(store, area, key, &(struct result){0}) ? dir : NULL;
    store_touch(store, name);
    return dir;
}

static int file_compare(const void *a, const void *b)
{
    return strcmp(((const struct stored_file *)a)->path, ((const struct stored_file *)b)->path);
}

const struct stored_file *result_find(const struct result *result, const char *path)
{
    if (!result->files.count)
        return NULL;
    return bsearch(&(struct stored_file){.path = path}, result->files.items, result->files.count,
                   sizeof *result->files.items, file_compare);
}

/* Moves a damaged result aside in one step, so that nobody sees half of it. */
static int result_replace(struct store *store, const char *draft, enum store_area area,
                          const char *name, struct error *err)
{
    const char *home = store_path(store, name), *trash = store_scratch(store, err);
    if (!trash)
        return -1;
    /* Where another command has it mounted, it stays in the store until it can be cleaned away. */
    bool is_mounted = (area == AREA_ROOTS || area == AREA_LINKS) &&
                      store_lock_for_removal(store, name) != REMOVAL_LOCKED;
    store_hold(store, name);
    const char *aside = is_mounted ? text_format("%s.damaged-%s", home, path_name(trash))
                                   : path_join(trash, "damaged");
    int status = 0;
    if (rename(home, aside) < 0 || rename(draft, home) < 0)
        status = fail_errno(err, "cannot replace %s", home);
    path_remove(trash);
    return status;
}

struct order {
    enum store_area area;
    const struct digest *key;
    listing_maker *make;
    void *context;
};

/* Lets the whole group mark a result as used, replace it and remove it. */
static void draft_share(const struct store *store, const char *draft, const stored_files *files)
{
    const char *dir = path_join(draft, RESULT_FILES);
    store_share(store, draft, SHARED_DIR_MODE);
    store_share(store, dir, SHARED_DIR_MODE);
    list_each (file, files)
        if (file->type == FILE_DIRECTORY)
            store_share(store, path_join(dir, file->path), SHARED_DIR_MODE);
}

static int result_make(struct store *store, const struct order *order, const char *draft,
                       struct result *result, struct error *err)
{
    const char *home = store_path(store, store_name(order->area, order->key));
    const char *dir = path_join(draft, RESULT_FILES);
    *result = (struct result){.dir = path_join(home, RESULT_FILES)};
    if (mkdir(dir, 0755) < 0 || chmod(dir, 0755) < 0)
        return fail_errno(err, "cannot create %s", dir);
    if (order->make(order->context, dir, &result->files, err) < 0)
        return -1;
    list_sort(&result->files, file_compare);
    if (file_list_write(path_join(draft, RESULT_FILE_LIST), &result->files, err) < 0 ||
        store_dir_make(store, area_name(order->area), err) < 0)
        return -1;
    if (store->is_shared)
        draft_share(store, draft, &result->files);
    store_note_growth();
    if (rename(draft, home) == 0)
        return 0;
    if (errno != ENOTEMPTY && errno != EEXIST && errno != ENOTDIR)
        return fail_errno(err, "cannot create %s", home);
    /* On a file system without locks, another process may have been quicker. */
    if (store_lookup(store, order->area, order->key, result))
        return 0;
    return result_replace(store, draft, order->area, store_name(order->area, order->key), err);
}

static int result_provide(struct store *store, const struct order *order, struct result *result,
                          struct error *err)
{
    if (store_lookup(store, order->area, order->key, result))
        return 0; /* made while we waited for the claim */
    const char *draft = store_scratch(store, err);
    if (!draft)
        return -1;
    int status = result_make(store, order, draft, result, err);
    path_remove(draft);
    return status;
}

int store_result_listed(struct store *store, enum store_area area, const struct digest *key,
                        listing_maker *make, void *context, struct result *result,
                        struct error *err)
{
    if (store_lookup(store, area, key, result))
        return 0;
    const char *name = store_name(area, key);
    store_claim(store, name);
    int status = result_provide(store, &(struct order){area, key, make, context}, result, err);
    store_unclaim(store, name);
    return status;
}

/* Lists and hashes the files of a maker that gives no list itself. */
struct listing {
    result_maker *make;
    void *context;
    const char *dir;
    stored_files *files;
    bool skips_hashes;
};

static int regular_describe(const struct listing *listing, const char *path,
                            const struct stat *status, struct stored_file *file, struct error *err)
{
    if (!has_fixed_time(status) && utimensat(AT_FDCWD, path, fixed_times, 0) < 0)
        return fail_errno(err, "cannot set the time of %s", path);
    file->size = status->st_size;
    return listing->skips_hashes ? 0 : digest_of_file(path, &file->digest, &file->size, err);
}

static int entry_list(void *context, const char *path, const struct stat *status, struct error *err)
{
    struct listing *listing = context;
    const char *full = path_join(listing->dir, path);
    struct stored_file file = {.path = path, .type = FILE_DIRECTORY, .mode = 0755};
    if (S_ISLNK(status->st_mode)) {
        file.type = FILE_LINK;
        file.target = link_read(full, err);
        if (!file.target)
            return -1;
    } else if (S_ISREG(status->st_mode)) {
        file.type = FILE_REGULAR;
        file.mode = status->st_mode & S_IXUSR ? 0755 : 0644;
    } else if (!S_ISDIR(status->st_mode)) {
        path_remove(full); /* a socket or pipe that a build step left */
        return 0;
    }
    if (file.type != FILE_LINK && (status->st_mode & ALLPERMS) != file.mode &&
        chmod(full, file.mode) < 0)
        return fail_errno(err, "cannot set the mode of %s", full);
    if (file.type == FILE_REGULAR && regular_describe(listing, full, status, &file, err) < 0)
        return -1;
    list_push(listing->files, file);
    return 0;
}

int stored_files_list_unhashed(const char *dir, stored_files *files, struct error *err)
{
    struct listing listing = {.dir = dir, .files = files, .skips_hashes = true};
    return dir_walk(dir, entry_list, &listing, err);
}

static int listing_make(void *context, const char *dir, stored_files *files, struct error *err)
{
    struct listing *listing = context;
    listing->dir = dir;
    listing->files = files;
    if (listing->make(listing->context, dir, err) < 0)
        return -1;
    return dir_walk(dir, entry_list, listing, err);
}

int store_result(struct store *store, enum store_area area, const struct digest *key,
                 result_maker *make, void *context, struct result *result, struct error *err)
{
    struct listing listing = {.make = make, .context = context};
    return store_result_listed(store, area, key, listing_make, &listing, result, err);
}

int store_fail_damaged(struct store *store, const char *file, struct error *err)
{
    const char *inside = text_after(file, text_format("%s/", store->root));
    text_list parts = text_split(inside ? inside : "", "/");
    if (parts.count < 2 || !digest_parse(parts.items[1], &(struct digest){0})) {
        fail(err, "%s changed while it was being read", file);
        return fail_hint(err, "run the command again when nothing is writing to it");
    }
    /* The files stay until they are replaced: other threads and processes may be reading them. */
    const char *home = store_path(store, path_join(parts.items[0], parts.items[1]));
    unlink(parts.count == 2 ? home : path_join(home, RESULT_FILE_LIST));
    utimensat(AT_FDCWD, file, NULL, 0); /* which voids the results that link to it, too */
    fail(err, "%s in the cache is damaged", file);
    err->kind = ERROR_STORE_DAMAGED;
    return fail_hint(err,
                     "run the command again, which replaces it; if this recurs, check the disk");
}
