#include "image/oci/layer_write.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/files.h"
#include "base/parallel.h"
#include "base/report.h"
#include "image/compress/chunk_pool.h"
#include "image/file/tar.h"
#include "image/oci/lending.h"
#include "store/formats.h"
#include "tree/reading.h"

#define BLOB_NAME "blob"
#define FACTS_NAME "facts"
#define MIN_SIZE_FOR_HARD_LINK (64 * KIB)
#define FORGET_INTERVAL (8 * MIB)

/* Sizes and digests found while a layer is written; stored beside it. */
struct facts {
    struct digest tar_digest;
    uint64_t tar_size, crc;
};

struct layer_job {
    const struct layer_plan *plan;
    struct digest key;
    struct stored_layer *layer;
    struct batch *batch;
    struct chunk_pool *pool;
};

struct batch {
    struct store *store;
    LIST(struct layer_job) jobs;
    struct progress *progress;
    bool is_large; /* its files then leave the page cache once read, which recycles the memory */
};

struct tar_writer {
    const struct batch *batch;
    const char *path;
    struct chunk_stream *stream;
    struct hasher *tar_hasher;
    uint64_t size;
    struct map first_copies; /* see copy_find */
};

static int tar_put(struct tar_writer *writer, const void *bytes, size_t size, struct error *err)
{
    hasher_add(writer->tar_hasher, bytes, size);
    writer->size += size;
    if (chunk_stream_write(writer->stream, bytes, size) < 0)
        return fail_errno(err, "cannot write %s", writer->path);
    return 0;
}

static int tar_pad(struct tar_writer *writer, struct error *err)
{
    return tar_put(writer, tar_zeros, tar_padding(writer->size), err);
}

static int header_put(struct tar_writer *writer, const struct tar_member *member, struct error *err)
{
    size_t size = tar_headers_size(member);
    scoped(buffer_drop) char *headers = buffer_new(size);
    tar_headers_put(member, headers);
    return tar_put(writer, headers, size, err);
}

static int file_put(struct tar_writer *writer, const struct content *content, struct error *err)
{
    scoped(fd_drop) int fd = file_open(content->file, err);
    if (fd < 0)
        return -1;
    scoped(content_reading_drop) struct content_reading reading =
        content_reading_start(writer->batch->store, content, false);
    char block[128 * KIB];
    for (uint64_t left = content->size; left > 0;) {
        ssize_t got = fd_read(fd, block, MIN(left, sizeof block));
        if (got < 0)
            return fail_errno(err, "cannot read %s", content->file);
        if (got == 0)
            break;
        content_reading_add(&reading, block, got);
        if (parallel_check_cancelled(err) < 0 || tar_put(writer, block, got, err) < 0)
            return -1;
        progress_add(writer->batch->progress, got);
        left -= got;
        if (writer->batch->is_large && left % FORGET_INTERVAL < sizeof block)
            posix_fadvise(fd, 0, (off_t)(content->size - left), POSIX_FADV_DONTNEED);
    }
    return content_reading_finish(&reading, err);
}

/*
 * An earlier entry that this one repeats, or NULL. Wheels cannot hold links, so they carry a
 * library under each of its names. Only neighbours count, for which $ORIGIN means the same.
 */
static const struct entry *copy_find(struct tar_writer *writer, const struct entry *entry)
{
    if (entry->owner->kind != OWNER_PACKAGE || entry->content.size < MIN_SIZE_FOR_HARD_LINK)
        return NULL;
    const char *key = text_format("%s %o %s", digest_hex(&entry->content.digest), entry->mode,
                                  path_parent(entry->path));
    const struct entry *first = map_get(&writer->first_copies, key);
    if (!first)
        map_put(&writer->first_copies, key, entry);
    return first;
}

static struct tar_member member_for(struct tar_writer *writer, const struct entry *entry)
{
    struct tar_member member = {.name = entry->path + 1, .mode = entry->mode};
    const struct entry *first = entry->type == FILE_REGULAR ? copy_find(writer, entry) : NULL;
    if (entry->type == FILE_DIRECTORY) {
        member.type = TAR_DIRECTORY;
        member.name = text_format("%s/", member.name);
    } else if (entry->type == FILE_LINK) {
        member.type = TAR_LINK;
        member.target = entry->target;
    } else if (first) {
        member.type = TAR_HARD_LINK;
        member.target = first->path + 1;
    } else {
        member.type = TAR_REGULAR;
        member.size = entry->content.size;
    }
    return member;
}

static int entry_put(struct tar_writer *writer, const struct entry *entry, struct error *err)
{
    struct tar_member member = member_for(writer, entry);
    if (header_put(writer, &member, err) < 0)
        return -1;
    if (member.size == 0)
        return 0;
    const struct content *content = &entry->content;
    int result = content->file ? file_put(writer, content, err)
                               : tar_put(writer, content->bytes, content->size, err);
    return result < 0 ? -1 : tar_pad(writer, err);
}

static int entries_put(struct tar_writer *writer, const struct layer_plan *plan, struct error *err)
{
    list_each (entry, &plan->entries) {
        if (entry_put(writer, *entry, err) < 0)
            return -1;
    }
    if (tar_put(writer, tar_zeros, TAR_END_SIZE, err) < 0)
        return -1;
    if (chunk_stream_finish(writer->stream) < 0)
        return fail_errno(err, "cannot write %s", writer->path);
    return 0;
}

static int facts_write(const struct facts *facts, const char *dir, stored_files *files,
                       struct error *err)
{
    const char *path = path_join(dir, FACTS_NAME);
    scoped(fd_drop) int fd = file_create(path, 0644, err);
    if (fd < 0)
        return -1;
    if (fd_write(fd, facts, sizeof *facts) < 0 || stored_file_finish(fd, 0644) < 0)
        return fail_errno(err, "cannot write %s", path);
    list_push(files, (struct stored_file){FACTS_NAME, FILE_REGULAR, 0644, sizeof *facts,
                                          .digest = digest_of(facts, sizeof *facts)});
    return 0;
}

static int layer_make(void *context, const char *dir, stored_files *files, struct error *err)
{
    struct layer_job *job = context;
    const char *path = path_join(dir, BLOB_NAME);
    scoped(fd_drop) int fd = file_create(path, 0644, err);
    if (fd < 0)
        return -1;
    scoped(chunk_stream_drop) struct chunk_stream stream =
        chunk_stream_start(job->pool, job->plan->effort, fd);
    scoped(hasher_drop) struct hasher *tar_hasher = hasher_new();
    struct tar_writer writer = {
        .batch = job->batch,
        .path = path,
        .stream = &stream,
        .tar_hasher = tar_hasher,
    };
    if (entries_put(&writer, job->plan, err) < 0)
        return -1;
    struct facts facts = {hasher_finish(tar_hasher), writer.size, stream.crc};
    list_push(files, (struct stored_file){BLOB_NAME, FILE_REGULAR, 0644, stream.size,
                                          .digest = hasher_finish(stream.hasher)});
    if (stored_file_finish(fd, 0644) < 0)
        return fail_errno(err, "cannot write %s", path);
    return facts_write(&facts, dir, files, err);
}

static int layer_load(struct store *store, const struct digest *key, const struct result *result,
                      struct stored_layer *layer, struct error *err)
{
    const struct stored_file *blob = result_find(result, BLOB_NAME);
    const struct stored_file *recorded = result_find(result, FACTS_NAME);
    const char *facts_path = path_join(result->dir, FACTS_NAME);
    size_t size = 0;
    const struct facts *facts = (const void *)file_read(facts_path, KIB, &size, err);
    if (!facts)
        return -1;
    struct digest digest = digest_of(facts, size);
    if (!blob || !recorded || !digest_equal(&digest, &recorded->digest))
        return store_fail_damaged(store, facts_path, err);
    *layer = (struct stored_layer){
        .file = path_join(result->dir, BLOB_NAME),
        .size = blob->size,
        .digest = blob->digest,
        .tar_size = facts->tar_size,
        .tar_digest = facts->tar_digest,
        .crc = facts->crc,
        .key = *key,
        .may_be_lent = !loan_was_made(store, key),
    };
    return 0;
}

static struct digest layer_key(const struct layer_plan *plan, enum compression compression)
{
    scoped(hasher_drop) struct hasher *hasher = hasher_new();
    hasher_add_text(hasher, LAYER_FORMAT);
    hasher_add_number(hasher, compression);
    hasher_add_text(hasher, compressor_version(compression));
    hasher_add_number(hasher, plan->effort);
    hasher_add_text(hasher, plan->kind);
    list_each (entry, &plan->entries)
        entry_hash(*entry, hasher);
    return hasher_finish(hasher);
}

static int job_run(void *context, size_t index, struct chunk_pool *pool, struct error *err)
{
    struct batch *batch = context;
    struct layer_job *job = &batch->jobs.items[index];
    job->pool = pool;
    struct result result = {0};
    if (store_result_listed(batch->store, AREA_LAYERS, &job->key, layer_make, job, &result, err) <
        0)
        return -1;
    return layer_load(batch->store, &job->key, &result, job->layer, err);
}

static int job_compare_sizes(const void *left, const void *right)
{
    const struct layer_job *a = left, *b = right;
    return (a->plan->size < b->plan->size) - (a->plan->size > b->plan->size);
}

int layers_write(struct store *store, const layer_plan_list *plans, enum compression compression,
                 struct stored_layer *layers, struct error *err)
{
    struct batch batch = {.store = store};
    struct borrowers borrowers = {.store = store};
    uint64_t size = 0;
    for (size_t i = 0; i < plans->count; i++) {
        if (plans->items[i].holds_weights)
            continue;
        struct layer_job job = {.plan = &plans->items[i], .layer = &layers[i], .batch = &batch};
        job.key = layer_key(job.plan, compression);
        struct result result = {0};
        if (store_lookup(store, AREA_LAYERS, &job.key, &result)) {
            if (layer_load(store, &job.key, &result, job.layer, err) < 0)
                return -1;
            continue;
        }
        if (!loan_find(&borrowers, &job.key, job.layer)) {
            list_push(&batch.jobs, job);
            size += job.plan->size;
        }
    }
    if (batch.jobs.count == 0)
        return 0;

    /* Reading and hashing a layer is one thread's work, so the longest starts first. */
    list_sort(&batch.jobs, job_compare_sizes);
    scoped(progress_drop) struct progress *progress = progress_new("Packing", size);
    batch.progress = progress;
    batch.is_large = !store_keeps_spares(store, size);
    return chunk_pool_run(compression, batch.jobs.count, job_run, &batch, err);
}
