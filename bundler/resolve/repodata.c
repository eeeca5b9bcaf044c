#include "resolve/repodata.h"

#include <string.h>
#include <zstd.h>

#include "base/files.h"
#include "resolve/repodata_reader.h"

#define BLOCK_SIZE (128 * KIB)
#define LONGEST_TOKEN_MIB 1

struct stream {
    struct reader reader;
    yajl_handle parser;
    ZSTD_DCtx *zstd;     /* NULL for plain JSON */
    bool frame_is_open;  /* zstd expects more */
    uint64_t size;       /* of the JSON so far */
    uint64_t token_size; /* since a token last ended */
};

static void stream_drop(struct stream *stream)
{
    yajl_free(stream->parser);
    ZSTD_freeDCtx(stream->zstd);
}

static int status_check(struct stream *stream, yajl_status status, struct error *err)
{
    if (status == yajl_status_ok)
        return 0;
    if (status == yajl_status_client_canceled)
        return fail(err, "it is nested deeper than the limit of %d levels", DEEPEST_NESTING);
    unsigned char *problem = yajl_get_error(stream->parser, false, NULL, 0);
    fail(err, "it is not valid JSON (%s)", text_trim((char *)problem));
    yajl_free_error(stream->parser, problem);
    return -1;
}

static int json_feed(struct stream *stream, const char *bytes, size_t size, struct error *err)
{
    size_t mark = stream->size > 0 ? 0 : text_mark_size(bytes, size);
    stream->reader.advanced = false;
    yajl_status status =
        yajl_parse(stream->parser, (const unsigned char *)bytes + mark, size - mark);
    if (status_check(stream, status, err) < 0)
        return -1;
    stream->size += size;
    stream->token_size = stream->reader.advanced ? 0 : stream->token_size + size;
    if (stream->token_size > LONGEST_TOKEN_MIB * MIB)
        return fail(err, "it has a value longer than the limit of %d MiB", LONGEST_TOKEN_MIB);
    if (stream->size > REPODATA_SIZE_LIMIT)
        return fail(err, "it is larger than the limit of %zu GiB", REPODATA_SIZE_LIMIT / GIB);
    return index_builder_check_limits(stream->reader.builder, err);
}

static int zstd_feed(struct stream *stream, const char *bytes, size_t size, struct error *err)
{
    scoped(buffer_drop) char *block = buffer_new(BLOCK_SIZE);
    ZSTD_inBuffer in = {bytes, size, 0};
    for (bool more = true; more;) {
        ZSTD_outBuffer out = {block, BLOCK_SIZE, 0};
        size_t status = ZSTD_decompressStream(stream->zstd, &out, &in);
        if (ZSTD_isError(status))
            return fail(err, "it is not valid zstd data (%s)", ZSTD_getErrorName(status));
        stream->frame_is_open = status != 0;
        if (json_feed(stream, block, out.pos, err) < 0)
            return -1;
        more = in.pos < in.size || (out.pos == out.size && stream->frame_is_open);
    }
    return 0;
}

static int stream_read(struct stream *stream, const char *path, struct error *err)
{
    scoped(fd_drop) int fd = file_open(path, err);
    if (fd < 0)
        return -1;
    scoped(buffer_drop) char *block = buffer_new(BLOCK_SIZE);
    for (ssize_t got; (got = fd_read(fd, block, BLOCK_SIZE)) != 0;) {
        if (got < 0)
            return fail_errno(err, "cannot read %s", path);
        if ((stream->zstd ? zstd_feed : json_feed)(stream, block, got, err) < 0)
            return -1;
    }
    if (stream->frame_is_open)
        return fail(err, "it is cut short");
    if (status_check(stream, yajl_complete_parse(stream->parser), err) < 0)
        return -1;
    return stream->reader.is_object ? 0 : fail(err, "it is not a JSON object");
}

int repodata_compact(const char *path, bool compressed, const struct digest *source,
                     const char *index_path, struct error *err)
{
    scoped(index_builder_drop) struct index_builder *builder = index_builder_new();
    scoped(stream_drop) struct stream stream = {
        .reader = {.builder = builder, .next = DOCUMENT},
        .zstd = compressed ? ZSTD_createDCtx() : NULL,
    };
    stream.parser = yajl_alloc(&repodata_callbacks, NULL, &stream.reader);
    /* Checking UTF-8 is slow, and a record whose names are not ASCII is never used. */
    yajl_config(stream.parser, yajl_dont_validate_strings, 1);
    if (stream_read(&stream, path, err) < 0)
        return -1;
    return index_builder_save(builder, source, stream.reader.base_url, index_path, err);
}
