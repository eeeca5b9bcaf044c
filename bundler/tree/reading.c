#include "tree/reading.h"

#include <libdeflate.h>

#include "base/files.h"
#include "store/memo.h"
#include "tree/weights.h"

struct content_reading content_reading_start(struct store *store, const struct content *content,
                                             bool is_weights)
{
    struct content_reading reading = {
        .store = store, .content = content, .is_weights = is_weights, .expected = content->crc};
    struct crc *expected = &reading.expected;
    if (is_weights && !expected->is_known) {
        struct digest key = weights_crc_key(content);
        expected->is_known = memo_get(store, &key, &expected->value, sizeof expected->value);
    }
    if (!expected->is_known)
        reading.hasher = hasher_new();
    return reading;
}

void content_reading_add(struct content_reading *reading, const void *bytes, size_t size)
{
    if (reading->hasher)
        hasher_add(reading->hasher, bytes, size);
    if (reading->is_weights || !reading->hasher)
        reading->crc = libdeflate_crc32(reading->crc, bytes, size);
}

/* If a remembered hash is to blame, it is forgotten and the build starts over. */
static int fail_other_bytes(const struct content_reading *reading, struct error *err)
{
    const struct content *content = reading->content;
    store_fail_damaged(reading->store, content->file, err);
    if (!content->stamp || content_check_unchanged(content, &(struct error){0}) < 0)
        return -1;
    struct digest key = weights_hash_key(content);
    if (memo_forget(reading->store, &key)) {
        fail(err, "%s has changed, though its size and times have not", content->file);
        err->kind = ERROR_STORE_DAMAGED;
    }
    return -1;
}

int content_reading_finish(struct content_reading *reading, struct error *err)
{
    if (!reading->hasher)
        return reading->crc == reading->expected.value ? 0 : fail_other_bytes(reading, err);
    struct digest digest = hasher_finish(reading->hasher);
    if (!digest_equal(&digest, &reading->content->digest))
        return fail_other_bytes(reading, err);
    if (reading->is_weights) {
        struct digest key = weights_crc_key(reading->content);
        memo_put(reading->store, &key, &reading->crc, sizeof reading->crc);
    }
    return 0;
}

int content_verify(struct store *store, const struct content *content, struct error *err)
{
    scoped(fd_drop) int fd = file_open(content->file, err);
    if (fd < 0)
        return -1;
    scoped(content_reading_drop) struct content_reading reading =
        content_reading_start(store, content, false);
    char block[128 * KIB];
    for (ssize_t got; (got = fd_read(fd, block, sizeof block)) != 0;) {
        if (got < 0)
            return fail_errno(err, "cannot read %s", content->file);
        content_reading_add(&reading, block, got);
    }
    return content_reading_finish(&reading, err);
}

void content_reading_drop(struct content_reading *reading)
{
    hasher_drop(&reading->hasher);
    reading->hasher = NULL;
}
