#include "image/compress/chunk_pool.h"

#include <libdeflate.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "base/files.h"
#include "base/parallel.h"

/* Limits memory use. More threads would not help: hashing the largest layer then dominates. */
#define MAX_THREADS 32

struct chunk {
    STAILQ_ENTRY(chunk) in_pool; /* among the waiting or the spare */
    struct chunk *newer;         /* in its stream */
    enum effort effort;
    bool is_packed;
    size_t plain_size, packed_size;
    unsigned char plain[CHUNK_MAX_PLAIN], packed[CHUNK_MAX_PACKED];
};

struct chunk_pool {
    enum compression compression;
    size_t count;
    chunk_pool_work *work;
    void *context;
    atomic_size_t next;

    pthread_mutex_t mutex; /* guards what follows, and each chunk's `is_packed` */
    pthread_cond_t chunk_waits, chunk_packed;
    STAILQ_HEAD(, chunk) waiting, spare;
    size_t finished, helpers, unwritten_chunks;
};

/* Called with the mutex held. False when no chunk waits. */
static bool pool_pack_one(struct chunk_pool *pool, struct compressor *compressor)
{
    struct chunk *chunk = STAILQ_FIRST(&pool->waiting);
    if (!chunk)
        return false;
    STAILQ_REMOVE_HEAD(&pool->waiting, in_pool);
    pthread_mutex_unlock(&pool->mutex);
    chunk->packed_size =
        compressor_run(compressor, chunk->effort, chunk->plain, chunk->plain_size, chunk->packed);
    pthread_mutex_lock(&pool->mutex);
    chunk->is_packed = true;
    pthread_cond_broadcast(&pool->chunk_packed);
    return true;
}

static void pool_help(struct chunk_pool *pool)
{
    scoped(compressor_drop) struct compressor *compressor = compressor_new(pool->compression);
    pthread_mutex_lock(&pool->mutex);
    pool->helpers++;
    while (pool->finished < pool->count) {
        if (!pool_pack_one(pool, compressor))
            pthread_cond_wait(&pool->chunk_waits, &pool->mutex);
    }
    pthread_mutex_unlock(&pool->mutex);
}

/* A thread first takes streams to write, and helps to compress once none is left to start. */
static int pool_serve(void *context, size_t turn, struct error *err)
{
    (void)turn;
    struct chunk_pool *pool = context;
    size_t index = pool->next++;
    if (index >= pool->count) {
        pool_help(pool);
        return 0;
    }
    int result = pool->work(pool->context, index, pool, err);
    pthread_mutex_lock(&pool->mutex);
    pool->finished++;
    pthread_cond_broadcast(&pool->chunk_waits);
    pthread_mutex_unlock(&pool->mutex);
    return result;
}

int chunk_pool_run(enum compression compression, size_t count, chunk_pool_work *work, void *context,
                   struct error *err)
{
    struct chunk_pool pool = {
        .compression = compression,
        .count = count,
        .work = work,
        .context = context,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .chunk_waits = PTHREAD_COND_INITIALIZER,
        .chunk_packed = PTHREAD_COND_INITIALIZER,
        .waiting = STAILQ_HEAD_INITIALIZER(pool.waiting),
        .spare = STAILQ_HEAD_INITIALIZER(pool.spare),
    };
    size_t threads = MIN(parallel_reading_jobs(), MAX_THREADS);
    int result = parallel_for_on(threads, count + threads - 1, pool_serve, &pool, err);
    for (struct chunk *chunk; (chunk = STAILQ_FIRST(&pool.spare)); free(chunk))
        STAILQ_REMOVE_HEAD(&pool.spare, in_pool);
    return result;
}

static struct chunk *chunk_new(struct chunk_pool *pool, enum effort effort)
{
    pthread_mutex_lock(&pool->mutex);
    struct chunk *chunk = STAILQ_FIRST(&pool->spare);
    if (chunk)
        STAILQ_REMOVE_HEAD(&pool->spare, in_pool);
    pthread_mutex_unlock(&pool->mutex);
    if (!chunk)
        chunk = buffer_new(sizeof *chunk);
    chunk->newer = NULL;
    chunk->effort = effort;
    chunk->is_packed = false;
    chunk->plain_size = 0;
    return chunk;
}

static void chunk_recycle(struct chunk_pool *pool, struct chunk *chunk)
{
    pthread_mutex_lock(&pool->mutex);
    STAILQ_INSERT_HEAD(&pool->spare, chunk, in_pool);
    pool->unwritten_chunks--;
    pthread_mutex_unlock(&pool->mutex);
}

static void stream_hand_over(struct chunk_stream *stream)
{
    struct chunk_pool *pool = stream->pool;
    struct chunk *chunk = stream->filling;
    stream->filling = NULL;
    if (stream->oldest)
        stream->newest->newer = chunk;
    else
        stream->oldest = chunk;
    stream->newest = chunk;

    pthread_mutex_lock(&pool->mutex);
    STAILQ_INSERT_TAIL(&pool->waiting, chunk, in_pool);
    pool->unwritten_chunks++;
    pthread_cond_signal(&pool->chunk_waits);
    pthread_mutex_unlock(&pool->mutex);
}

/*
 * Takes the stream's oldest chunk, compressing or waiting until that is packed. Unless `must_wait`,
 * it returns NULL while helpers are idle, so that the caller can fill more chunks.
 */
static struct chunk *stream_take_packed(struct chunk_stream *stream, bool must_wait)
{
    struct chunk_pool *pool = stream->pool;
    struct chunk *chunk = stream->oldest;
    pthread_mutex_lock(&pool->mutex);
    while (chunk && !chunk->is_packed) {
        if (!must_wait && pool->unwritten_chunks <= 3 * pool->helpers)
            chunk = NULL;
        else if (!pool_pack_one(pool, stream->compressor))
            pthread_cond_wait(&pool->chunk_packed, &pool->mutex);
    }
    pthread_mutex_unlock(&pool->mutex);
    if (chunk)
        stream->oldest = chunk->newer;
    return chunk;
}

static int stream_write_packed(struct chunk_stream *stream, bool must_wait)
{
    for (struct chunk *chunk; (chunk = stream_take_packed(stream, must_wait));) {
        stream->crc = libdeflate_crc32(stream->crc, chunk->packed, chunk->packed_size);
        hasher_add(stream->hasher, chunk->packed, chunk->packed_size);
        stream->size += chunk->packed_size;
        int result = fd_write(stream->fd, chunk->packed, chunk->packed_size);
        chunk_recycle(stream->pool, chunk);
        if (result < 0)
            return -1;
    }
    return 0;
}

struct chunk_stream chunk_stream_start(struct chunk_pool *pool, enum effort effort, int fd)
{
    return (struct chunk_stream){
        .pool = pool,
        .effort = effort,
        .fd = fd,
        .hasher = hasher_new(),
        .compressor = compressor_new(pool->compression),
        .cutter = {.smallest = 128 * KIB, .spacing = 256 * KIB, .largest = CHUNK_MAX_PLAIN},
    };
}

int chunk_stream_write(struct chunk_stream *stream, const void *bytes, size_t size)
{
    for (const unsigned char *at = bytes; size > 0;) {
        if (!stream->filling)
            stream->filling = chunk_new(stream->pool, stream->effort);
        bool ends = false;
        size_t taken = cutter_take(&stream->cutter, at, size, &ends);
        memcpy(stream->filling->plain + stream->filling->plain_size, at, taken);
        stream->filling->plain_size += taken;
        at += taken;
        size -= taken;
        if (!ends)
            continue;
        stream_hand_over(stream);
        if (stream_write_packed(stream, false) < 0)
            return -1;
    }
    return 0;
}

int chunk_stream_finish(struct chunk_stream *stream)
{
    if (stream->filling)
        stream_hand_over(stream);
    return stream_write_packed(stream, true);
}

void chunk_stream_drop(struct chunk_stream *stream)
{
    for (struct chunk *chunk; (chunk = stream_take_packed(stream, true));)
        chunk_recycle(stream->pool, chunk);
    free(stream->filling);
    compressor_drop(&stream->compressor);
    hasher_drop(&stream->hasher);
}
