#include "image/trailer.h"

#include "base/report.h"
#include "base/text.h"

const char *trailer_text(const struct digest *of_all_before)
{
    return text_format(TRAILER_PREFIX "%s\n", digest_hex(of_all_before));
}

struct hashing {
    struct hasher *hasher;
    struct progress *progress;
};

static int block_hash(void *context, const unsigned char *bytes, size_t size, struct error *err)
{
    (void)err;
    const struct hashing *hashing = context;
    hasher_add(hashing->hasher, bytes, size);
    progress_add(hashing->progress, (int64_t)size);
    return 0;
}

static int trailer_compare(const struct image_file *file, struct error *err)
{
    char trailer[TRAILER_SIZE + 1] = "";
    uint64_t size = file->size - TRAILER_SIZE;
    if (file->size >= TRAILER_SIZE && image_file_read(file, trailer, TRAILER_SIZE, size, err) < 0)
        return -1;
    if (!text_starts(trailer, TRAILER_PREFIX))
        return fail(err, "it does not end with its digest, so it is truncated, has been added to, "
                         "or is not bundle's");
    scoped(progress_drop) struct progress *progress = progress_new("Verifying", size);
    scoped(hasher_drop) struct hasher *hasher = hasher_new();
    if (image_file_stream(file, 0, size, block_hash, &(struct hashing){hasher, progress}, err) < 0)
        return -1;
    struct digest digest = hasher_finish(hasher);
    if (!text_equal(trailer, trailer_text(&digest)))
        return fail(err, "its contents do not match the digest at its end");
    return 0;
}

int trailer_check(const struct image_file *file, struct error *err)
{
    return trailer_compare(file, err) < 0 ? image_fail_damaged(file, err) : 0;
}
