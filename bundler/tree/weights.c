#include "tree/weights.h"

#include <libdeflate.h>
#include <limits.h>
#include <time.h>

#include "base/files.h"
#include "base/parallel.h"
#include "base/report.h"
#include "store/memo.h"

#define MIN_WEIGHTS_SIZE (16 * MIB)
#define SAMPLE_SIZE (16 * KIB)
#define BLOCK_SIZE (256 * KIB)

/* How long after a change a second one may get the same time. FAT counts in two seconds. */
#define FINE_TICK_SECONDS 0.05
#define COARSE_TICK_SECONDS 2.0

enum {
    SAMPLES = 8,
    MIN_BYTE_VARIETY = 200, /* 256 in random data, 20 in text */
};

static const char *const weights_names[] = {
    "*.safetensors", "*.gguf",    "*.bin", "*.pt",   "*.pth",    "*.ckpt",     "*.onnx",
    "*.onnx?data*",  "*.msgpack", "*.h5",  "*.nemo", "*.distcp", "*.pdparams", NULL};

/* With no compressor, whose version would then decide what the layers hold. */
static bool looks_random(const struct content *content)
{
    scoped(fd_drop) int fd = file_open(content->file, &(struct error){0});
    uint64_t counts[UCHAR_MAX + 1] = {0}, equal_pairs = 0, total = SAMPLES * SAMPLE_SIZE;
    unsigned char sample[SAMPLE_SIZE];
    for (uint64_t i = 1; i <= SAMPLES; i++) {
        if (fd_read_at(fd, sample, sizeof sample, content->size / (SAMPLES + 1) * i) !=
            sizeof sample)
            return false;
        for (size_t at = 0; at < sizeof sample; at++)
            counts[sample[at]]++;
    }
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        equal_pairs += counts[i] * counts[i];
    return equal_pairs * MIN_BYTE_VARIETY <= total * total;
}

bool entry_is_weights(const struct entry *entry)
{
    const struct content *content = &entry->content;
    return entry->type == FILE_REGULAR && content->size >= MIN_WEIGHTS_SIZE &&
           (text_matches_any(entry->path, weights_names) ||
            (content->file && looks_random(content)));
}

int weights_size_check(uint64_t size, struct error *err)
{
    if (size <= TREE_MAX_BYTES)
        return 0;
    fail(err, "%s of weights are beyond an image's limit of %s", text_size(size),
         text_size(TREE_MAX_BYTES));
    return fail_hint(
        err, "leave some out with `exclude`, or carry them beside the image and mount them");
}

struct digest weights_hash_key(const struct content *content)
{
    scoped(hasher_drop) struct hasher *hasher = hasher_new();
    const struct file_stamp *stamp = content->stamp;
    const uint64_t facts[] = {stamp->device,          stamp->inode,
                              content->size,          stamp->changed.tv_sec,
                              stamp->changed.tv_nsec, stamp->modified.tv_sec,
                              stamp->modified.tv_nsec};
    hasher_add_text(hasher, "the hash of a file");
    hasher_add(hasher, facts, sizeof facts);
    return hasher_finish(hasher);
}

struct digest weights_crc_key(const struct content *content)
{
    return digest_for("the CRC of some bytes", &content->digest);
}

static bool has_settled(const struct file_stamp *stamp)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    double age = difftime(now.tv_sec, stamp->changed.tv_sec) +
                 (double)(now.tv_nsec - stamp->changed.tv_nsec) / 1e9;
    return age > (stamp->changed.tv_nsec ? FINE_TICK_SECONDS : COARSE_TICK_SECONDS);
}

struct hashing {
    struct store *store;
    struct tree *tree;
    bool *is_due; /* for each entry */
    struct progress *progress;
};

static int weights_hash(void *context, size_t index, struct error *err)
{
    const struct hashing *hashing = context;
    if (!hashing->is_due[index])
        return 0;
    struct store *store = hashing->store;
    struct content *content = &hashing->tree->entries.items[index].content;
    bool is_settled = has_settled(content->stamp);
    scoped(fd_drop) int fd = file_open(content->file, err);
    if (fd < 0)
        return -1;
    scoped(hasher_drop) struct hasher *hasher = hasher_new();
    scoped(buffer_drop) char *block = buffer_new(BLOCK_SIZE);
    uint32_t crc = 0;
    uint64_t size = 0;
    for (ssize_t got; (got = fd_read(fd, block, BLOCK_SIZE)) != 0; size += got) {
        if (got < 0)
            return fail_errno(err, "cannot read %s", content->file);
        if (parallel_check_cancelled(err) < 0)
            return -1;
        hasher_add(hasher, block, got);
        crc = libdeflate_crc32(crc, block, got);
        progress_add(hashing->progress, got);
    }
    if (size != content->size)
        return store_fail_damaged(store, content->file, err);
    content->digest = hasher_finish(hasher);
    if (content_check_unchanged(content, err) < 0)
        return -1;
    struct digest of_crc = weights_crc_key(content), of_hash = weights_hash_key(content);
    memo_put(store, &of_crc, &crc, sizeof crc);
    if (is_settled)
        memo_put(store, &of_hash, &content->digest, sizeof content->digest);
    return 0;
}

/* Hashes an ordinary file. Of weights it only looks up the hash. */
static int entry_look(void *context, size_t index, struct error *err)
{
    const struct hashing *hashing = context;
    struct entry *entry = &hashing->tree->entries.items[index];
    struct content *content = &entry->content;
    if (!content->file)
        return 0;
    if (content_stamp(content, err) < 0)
        return -1;
    if (!hashing->store || !entry_is_weights(entry))
        return digest_of_file(content->file, &content->digest, &content->size, err);
    struct digest key = weights_hash_key(content);
    hashing->is_due[index] =
        !memo_get(hashing->store, &key, &content->digest, sizeof content->digest);
    return 0;
}

int tree_hash_host(struct store *store, struct tree *tree, struct error *err)
{
    size_t count = tree->entries.count, due = 0;
    struct hashing hashing = {store, tree, keep_array(bool, count), NULL};
    if (parallel_for(count, entry_look, &hashing, err) < 0)
        return -1;
    uint64_t size = 0;
    for (size_t i = 0; i < count; i++) {
        due += hashing.is_due[i];
        size += hashing.is_due[i] ? tree->entries.items[i].content.size : 0;
    }
    if (!due)
        return 0;
    if (weights_size_check(size, err) < 0)
        return -1;
    report_step("Hashing %zu new file%s of weights (%s)", due, due == 1 ? "" : "s",
                text_size(size));
    scoped(progress_drop) struct progress *progress = progress_new("Hashing", size);
    hashing.progress = progress;
    return parallel_for(count, weights_hash, &hashing, err);
}
