#include "image/compress/compressor.h"

#include <libdeflate.h>
#include <string.h>
#include <sys/param.h>
#include <zstd.h>

#include "image/compress/huffman.h"

/* For gzip, a chunk is judged block by block, and each stretch gets the cheapest method for it. */
#define BLOCK_SIZE (32 * KIB)
#define SAMPLE_SIZE (8 * KIB)
#define BLOCKS_PER_SAMPLE 8

enum method {
    METHOD_ZEROS,   /* trimming leaves runs of zeros, whose compressed form is reused */
    METHOD_HUFFMAN, /* compressed already */
    METHOD_SEARCH,
};

static const struct {
    int gzip_level, zstd_level;
    size_t min_gain_percent; /* what the search for repeats must save on a sample, against Huffman
                                codes alone */
} efforts[EFFORT_COUNT] = {
    [EFFORT_QUICK] = {.gzip_level = 1, .zstd_level = 3, .min_gain_percent = 5},
    [EFFORT_MEDIUM] = {.gzip_level = 1, .zstd_level = 3, .min_gain_percent = 2},
    [EFFORT_THOROUGH] = {.gzip_level = 6, .zstd_level = 7, .min_gain_percent = 3},
};

struct gzip_member {
    unsigned char *bytes;
    size_t size;
};

struct compressor {
    enum compression compression;
    ZSTD_CCtx *zstd;
    struct libdeflate_compressor *deflaters[EFFORT_COUNT];
    struct gzip_member zeros[CHUNK_MAX_PLAIN / BLOCK_SIZE + 1]; /* by the number of blocks */
};

struct compressor *compressor_new(enum compression compression)
{
    struct compressor *compressor = buffer_new(sizeof *compressor);
    *compressor = (struct compressor){.compression = compression, .zstd = ZSTD_createCCtx()};
    for (size_t i = 0; i < EFFORT_COUNT; i++) {
        compressor->deflaters[i] = libdeflate_alloc_compressor(efforts[i].gzip_level);
        if (!compressor->deflaters[i] || !compressor->zstd)
            abort();
    }
    return compressor;
}

void compressor_drop(struct compressor **compressor)
{
    ZSTD_freeCCtx((*compressor)->zstd);
    for (size_t i = 0; i < EFFORT_COUNT; i++)
        libdeflate_free_compressor((*compressor)->deflaters[i]);
    for (size_t i = 0; i < COUNT_OF((*compressor)->zeros); i++)
        free((*compressor)->zeros[i].bytes);
    free(*compressor);
}

/*
 * ISA-L is four times as fast on GPU libraries, for 2% more bytes, but its output is not
 * reproducible: it depends on the CPU, and in release 2.30 on the address of its state.
 */
static size_t gzip_by_search(struct compressor *compressor, enum effort effort,
                             const unsigned char *plain, size_t size, unsigned char *packed)
{
    struct libdeflate_compressor *deflater = compressor->deflaters[effort];
    return libdeflate_gzip_compress(deflater, plain, size, packed,
                                    libdeflate_gzip_compress_bound(deflater, size));
}

static size_t gzip_zeros(struct compressor *compressor, const unsigned char *plain, size_t size,
                         unsigned char *packed)
{
    struct gzip_member *member = &compressor->zeros[size / BLOCK_SIZE];
    if (!member->bytes) {
        member->size = gzip_by_search(compressor, EFFORT_THOROUGH, plain, size, packed);
        member->bytes = memcpy(buffer_new(member->size), packed, member->size);
    }
    memcpy(packed, member->bytes, member->size);
    return member->size;
}

static size_t gzip_by_huffman(const unsigned char *plain, size_t size, unsigned char *packed)
{
    size_t packed_size = 0;
    for (size_t parts = howmany(size, HUFFMAN_MAX_INPUT); parts > 0; parts--) {
        size_t part_size = size / parts;
        packed_size += huffman_gzip(plain, part_size, packed + packed_size);
        plain += part_size;
        size -= part_size;
    }
    return packed_size;
}

static enum method method_by_sample(struct compressor *compressor, enum effort effort,
                                    const unsigned char *sample)
{
    unsigned char packed[2 * SAMPLE_SIZE];
    size_t searched = gzip_by_search(compressor, EFFORT_QUICK, sample, SAMPLE_SIZE, packed);
    if (searched < SAMPLE_SIZE / 2)
        return METHOD_SEARCH;
    size_t coded = huffman_gzip(sample, SAMPLE_SIZE, packed);
    size_t min_gain = SAMPLE_SIZE * efforts[effort].min_gain_percent / 100;
    return searched + min_gain <= coded ? METHOD_SEARCH : METHOD_HUFFMAN;
}

static void methods_choose(struct compressor *compressor, enum effort effort,
                           const unsigned char *plain, size_t size, enum method *methods)
{
    enum method sampled = METHOD_SEARCH;
    size_t since_sample = 0;
    for (size_t at = 0; at < size; at += BLOCK_SIZE) {
        bool is_whole = size - at >= BLOCK_SIZE;
        if (is_whole && bytes_are_zero(plain + at, BLOCK_SIZE)) {
            *methods++ = METHOD_ZEROS;
            since_sample = 0;
            continue;
        }
        if (is_whole && since_sample++ % BLOCKS_PER_SAMPLE == 0)
            sampled = method_by_sample(compressor, effort, plain + at + BLOCK_SIZE - SAMPLE_SIZE);
        *methods++ = sampled;
    }
}

static size_t gzip_chunk(struct compressor *compressor, enum effort effort,
                         const unsigned char *plain, size_t size, unsigned char *packed)
{
    enum method methods[CHUNK_MAX_PLAIN / BLOCK_SIZE];
    methods_choose(compressor, effort, plain, size, methods);

    unsigned char *out = packed;
    for (size_t start = 0, end = 0; start < size; start = end) {
        enum method method = methods[start / BLOCK_SIZE];
        while (end < size && methods[end / BLOCK_SIZE] == method)
            end = MIN(end + BLOCK_SIZE, size);
        if (method == METHOD_ZEROS)
            out += gzip_zeros(compressor, plain + start, end - start, out);
        else if (method == METHOD_HUFFMAN)
            out += gzip_by_huffman(plain + start, end - start, out);
        else
            out += gzip_by_search(compressor, effort, plain + start, end - start, out);
    }
    return out - packed;
}

static size_t zstd_chunk(struct compressor *compressor, enum effort effort,
                         const unsigned char *plain, size_t size, unsigned char *packed)
{
    size_t packed_size = ZSTD_compressCCtx(compressor->zstd, packed, CHUNK_MAX_PACKED, plain, size,
                                           efforts[effort].zstd_level);
    if (ZSTD_isError(packed_size))
        abort(); /* out of memory: there is always room enough */
    return packed_size;
}

size_t compressor_run(struct compressor *compressor, enum effort effort, const unsigned char *plain,
                      size_t size, unsigned char *packed)
{
    if (compressor->compression == COMPRESSION_GZIP)
        return gzip_chunk(compressor, effort, plain, size, packed);
    if (compressor->compression == COMPRESSION_ZSTD)
        return zstd_chunk(compressor, effort, plain, size, packed);
    memcpy(packed, plain, size);
    return size;
}

const char *compressor_version(enum compression compression)
{
    if (compression == COMPRESSION_GZIP)
        return LIBDEFLATE_VERSION_STRING;
    return compression == COMPRESSION_ZSTD ? ZSTD_versionString() : NULL;
}
