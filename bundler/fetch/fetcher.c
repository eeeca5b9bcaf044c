/* Sees what is at hand, then downloads the rest on one thread while the others unpack. */
#include "fetch/fetcher.h"

#include <string.h>

#include "base/map.h"
#include "base/parallel.h"
#include "fetch/locked_file.h"

enum goal {
    GOAL_FILES,
    GOAL_UNPACKED,
    GOAL_CHECK
};

struct batch {
    const struct fetcher *fetcher;
    enum goal goal;
    locked_file_list files; /* largest first, and one for each hash */
    struct map by_hash;
    locked_file_list absent;
    bool hashes_late; /* just before unpacking, so that a file is read from the disk only once */
    bool discards_downloads; /* they are too large to keep beside their contents */

    pthread_mutex_t mutex;
    pthread_cond_t changed;
    locked_file_list ready; /* to be unpacked */
    atomic_bool failed;
    struct error error; /* the first */
};

static int larger_first(const void *a, const void *b)
{
    const struct package *left = (*(struct locked_file *const *)a)->package;
    const struct package *right = (*(struct locked_file *const *)b)->package;
    if (left->size != right->size)
        return left->size > right->size ? -1 : 1;
    return memcmp(&left->sha256, &right->sha256, sizeof left->sha256);
}

static struct locked_file *locked_file_of(const struct batch *batch, const struct package *package)
{
    return map_get(&batch->by_hash, digest_hex(&package->sha256));
}

static int locked_file_look_up(void *context, size_t index, struct error *err)
{
    const struct batch *batch = context;
    struct locked_file *file = batch->files.items[index];
    if (file->is_wanted_unpacked)
        locked_file_find_unpacked(batch->fetcher->store, file);
    if (file->unpacked)
        return 0;
    bool trusting = batch->goal == GOAL_CHECK || batch->fetcher->trusts_sizes || batch->hashes_late;
    if (locked_file_find(batch->fetcher, file, trusting, err) < 0)
        return -1;
    file->awaits_hashing = batch->hashes_late && file->path;
    if (batch->goal == GOAL_CHECK && !file->path && kind_of(file->package)->is_only_read_unpacked)
        locked_file_find_unpacked(batch->fetcher->store, file);
    return 0;
}

static int fail_offline(const struct batch *batch, struct error *err)
{
    text_list lines = {0};
    list_each (each, &batch->absent) {
        const struct locked_file *file = *each;
        const char *remark = file->problem ? file->problem : text_size(file->package->size);
        list_push(&lines, text_format("  %s (%s)", file->package->file, remark));
    }
    text_list_sort(&lines);
    const char *from_dir = batch->fetcher->from_dir;
    fail(err, "offline, and %zu locked %s missing from the cache%s%s:\n%s", lines.count,
         lines.count == 1 ? "file is" : "files are", from_dir ? " and from " : "",
         from_dir ? from_dir : "", text_join(&lines, "\n"));
    err->kind = ERROR_OFFLINE;
    return fail_hint(err, "on a machine with a network run `bundle fetch MANIFEST --to DIR`, "
                          "carry DIR here, and add `--from DIR`");
}

static int absent_locate(const struct batch *batch, struct error *err)
{
    package_refs packages = {0};
    list_each (file, &batch->absent)
        list_push(&packages, (*file)->package);
    const char **urls = keep_array(const char *, packages.count);
    if (batch->fetcher->locate(batch->fetcher->locate_context, &packages, urls, err) < 0)
        return -1;
    for (size_t i = 0; i < packages.count; i++) {
        if (!urls[i])
            return fail(err, "cannot tell where to download %s", packages.items[i]->file);
        batch->absent.items[i]->url = urls[i];
    }
    return 0;
}

/* NULL if the batch already has that file. */
static struct locked_file *locked_file_add(struct batch *batch, const struct package *package)
{
    if (locked_file_of(batch, package))
        return NULL;
    struct locked_file *file = keep(sizeof *file);
    *file = (struct locked_file){.package = package,
                                 .is_wanted_unpacked = batch->goal == GOAL_UNPACKED};
    map_put(&batch->by_hash, digest_hex(&package->sha256), file);
    list_push(&batch->files, file);
    return file;
}

static int batch_prepare(struct batch *batch, const package_refs *packages, struct error *err)
{
    list_each (package, packages)
        locked_file_add(batch, *package);
    list_sort(&batch->files, larger_first);
    if (parallel_for(batch->files.count, locked_file_look_up, batch, err) < 0)
        return -1;
    list_each (file, &batch->files) {
        locked_file_list *queue = (*file)->path ? &batch->ready : &batch->absent;
        if (!(*file)->unpacked)
            list_push(queue, *file);
    }
    if (!batch->absent.count)
        return 0;
    return batch->fetcher->offline ? fail_offline(batch, err) : absent_locate(batch, err);
}

static int batch_fail(struct batch *batch, const struct error *err)
{
    pthread_mutex_lock(&batch->mutex);
    if (!batch->failed)
        batch->error = *err;
    batch->failed = true;
    pthread_cond_broadcast(&batch->changed);
    pthread_mutex_unlock(&batch->mutex);
    return -1;
}

static int ready_add(void *context, struct locked_file *file, struct error *err)
{
    (void)err;
    struct batch *batch = context;
    pthread_mutex_lock(&batch->mutex);
    list_push(&batch->ready, file);
    pthread_cond_signal(&batch->changed);
    pthread_mutex_unlock(&batch->mutex);
    return 0;
}

/* Waits for one; NULL after a failure. The largest, so that the threads finish together. */
static struct locked_file *ready_take(struct batch *batch)
{
    pthread_mutex_lock(&batch->mutex);
    while (!batch->ready.count && !batch->failed)
        pthread_cond_wait(&batch->changed, &batch->mutex);
    struct locked_file *taken = NULL;
    if (!batch->failed) {
        struct locked_file **largest = batch->ready.items;
        list_each (file, &batch->ready)
            if (larger_first(file, largest) < 0)
                largest = file;
        taken = *largest;
        *largest = batch->ready.items[--batch->ready.count];
    }
    pthread_mutex_unlock(&batch->mutex);
    return taken;
}

static int absent_download(void *context, struct error *err)
{
    struct batch *batch = context;
    if (locked_files_download(batch->fetcher, &batch->absent, ready_add, batch, &batch->failed,
                              err) < 0)
        return batch_fail(batch, err);
    return 0;
}

static int next_unpack(void *context, size_t turn, struct error *err)
{
    (void)turn;
    struct batch *batch = context;
    struct locked_file *file = ready_take(batch);
    if (!file)
        return -1;
    const struct fetcher *fetcher = batch->fetcher;
    if (file->awaits_hashing && fetch_check_copy(file->package, file->path, false) != COPY_GOOD)
        return 0;
    if (locked_file_unpack(fetcher->store, file, err) < 0)
        return batch_fail(batch, err);
    if (batch->discards_downloads)
        locked_file_discard_download(fetcher->store, file);
    if (fetcher->after_unpacking)
        fetcher->after_unpacking(fetcher->store, file->package, &file->result);
    return 0;
}

static uint64_t size_of(const locked_file_list *files)
{
    uint64_t size = 0;
    list_each (file, files)
        size += (*file)->package->size;
    return size;
}

static struct batch batch_new(const struct fetcher *fetcher, enum goal goal)
{
    return (struct batch){.fetcher = fetcher,
                          .goal = goal,
                          .mutex = PTHREAD_MUTEX_INITIALIZER,
                          .changed = PTHREAD_COND_INITIALIZER};
}

int fetch_files(const struct fetcher *fetcher, const package_refs *packages, const char **paths,
                struct error *err)
{
    struct batch batch = batch_new(fetcher, GOAL_FILES);
    if (batch_prepare(&batch, packages, err) < 0 || absent_download(&batch, err) < 0)
        return -1;
    for (size_t i = 0; i < packages->count; i++)
        paths[i] = locked_file_of(&batch, packages->items[i])->path;
    return 0;
}

static int batch_unpack(struct batch *batch, struct error *err)
{
    batch->discards_downloads = !store_keeps_spares(batch->fetcher->store, size_of(&batch->absent));
    size_t to_unpack = batch->ready.count + batch->absent.count;
    struct task downloading = {0};
    if (batch->absent.count)
        task_start(&downloading, absent_download, batch);
    if (parallel_for(to_unpack, next_unpack, batch, err) < 0)
        batch_fail(batch, err);
    task_drop(&downloading);
    if (!batch->failed)
        return 0;
    *err = batch->error;
    return -1;
}

int fetch_unpacked(const struct fetcher *fetcher, const package_refs *packages,
                   struct result *results, struct error *err)
{
    /* A second round finds or downloads what the first took for good by its size, and was not. */
    for (bool hashes_late = true;; hashes_late = false) {
        struct batch batch = batch_new(fetcher, GOAL_UNPACKED);
        batch.hashes_late = hashes_late;
        if (batch_prepare(&batch, packages, err) < 0 || batch_unpack(&batch, err) < 0)
            return -1;
        bool is_whole = true;
        for (size_t i = 0; i < packages->count; i++) {
            const struct locked_file *file = locked_file_of(&batch, packages->items[i]);
            results[i] = file->result;
            is_whole &= file->unpacked;
        }
        if (is_whole)
            return 0;
    }
}

int fetch_check_offline(const struct fetcher *fetcher, const package_refs *packages,
                        struct error *err)
{
    struct batch batch = batch_new(fetcher, GOAL_CHECK);
    return fetcher->offline ? batch_prepare(&batch, packages, err) : 0;
}

struct fetch_load fetch_measure(const struct fetcher *fetcher, const package_refs *packages,
                                bool wants_unpacked)
{
    struct batch batch = batch_new(fetcher, GOAL_CHECK);
    struct fetch_load load = {0};
    list_each (package, packages) {
        struct locked_file *file = locked_file_add(&batch, *package);
        bool unpacks = wants_unpacked && kind_of(*package)->is_only_read_unpacked;
        if (!file || (unpacks && locked_file_seems_unpacked(fetcher->store, file)))
            continue;
        locked_file_find(fetcher, file, true, &(struct error){0});
        load.downloaded += file->path ? 0 : (*package)->size;
        load.unpacked += unpacks ? (*package)->size : 0;
    }
    return load;
}

int fetch_announce(const struct fetcher *fetcher, const package_refs *packages, struct error *err)
{
    struct batch batch = batch_new(fetcher, GOAL_CHECK);
    locked_file_list due = {0};
    list_each (package, packages) {
        struct locked_file *file = locked_file_add(&batch, *package);
        if (!file || fetcher->offline || locked_file_seems_unpacked(fetcher->store, file))
            continue;
        if (locked_file_find(fetcher, file, true, err) < 0)
            return -1;
        if (file->path)
            continue;
        list_push(&due, file);
        /* Locating a wheel takes a download of its own. */
        if (kind_of(*package)->locker == LOCKER_CONDA)
            list_push(&batch.absent, file);
    }
    if (batch.absent.count && absent_locate(&batch, err) < 0)
        return -1;
    if (due.count)
        locked_files_announce(fetcher->store, &due);
    return 0;
}
