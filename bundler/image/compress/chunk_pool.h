/*
 * Compresses several streams at once, each on as many cores as are free. A stream's own thread
 * cuts it into chunks and writes them out in order; threads with no stream left help compress.
 * There are never more than three chunks for each thread.
 */
#ifndef BUNDLE_IMAGE_COMPRESS_CHUNK_POOL_H
#define BUNDLE_IMAGE_COMPRESS_CHUNK_POOL_H

#include "base/digest.h"
#include "base/error.h"
#include "image/compress/compressor.h"
#include "image/compress/cutter.h"

struct chunk_pool;

/* Calls `work` for each index below `count`, as parallel_for does. Each may write one stream. */
typedef int chunk_pool_work(void *context, size_t index, struct chunk_pool *pool,
                            struct error *err);
int chunk_pool_run(enum compression compression, size_t count, chunk_pool_work *work, void *context,
                   struct error *err);

/* `scoped(chunk_stream_drop) struct chunk_stream stream = chunk_stream_start(...);` */
struct chunk_stream {
    struct chunk_pool *pool;
    enum effort effort;
    int fd;

    /* Of what was written to `fd`. */
    uint64_t size;
    uint32_t crc;
    struct hasher *hasher;

    struct compressor *compressor;
    struct cutter cutter;
    struct chunk *filling;
    struct chunk *oldest, *newest; /* those handed to the pool */
};
struct chunk_stream chunk_stream_start(struct chunk_pool *pool, enum effort effort, int fd);
void chunk_stream_drop(struct chunk_stream *stream);

/* These return -1 with errno set. */
int chunk_stream_write(struct chunk_stream *stream, const void *bytes, size_t size);
int chunk_stream_finish(struct chunk_stream *stream);

#endif
