/*
 * Blocks go in batches: while all cores read and compress one, a thread hashes and writes the one
 * before. libsquashfs's block processor would read on one core, and end fragments only when full.
 */
#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>

#include "base/files.h"
#include "base/parallel.h"
#include "base/report.h"
#include "image/squashfs/layout.h"
#include "tree/reading.h"

#define STORED_FLAG (1U << 24) /* in a block's size: it is not compressed */

enum {
    BLOCKS_PER_JOB = 16,
    MAX_BLOCKS_PER_BATCH = 256, /* two such batches take 128 MiB */
};

struct slot {
    size_t size, packed_size; /* the latter is 0 if compressing gained nothing */
    bool is_hole;
    unsigned char plain[SQUASHFS_BLOCK_SIZE], packed[SQUASHFS_BLOCK_SIZE];
};

struct block_writer {
    struct store *store;
    struct squashfs_window *window;
    sqfs_frag_table_t *fragments;
    struct content_reading *reading; /* of the file whose blocks are passing */
    struct progress *progress;
};

struct batch {
    struct block_writer *writer;
    const struct squashfs_block *blocks;
    struct slot *slots;
    size_t count;
    atomic_size_t next;
};

static int content_check(struct store *store, const struct content *content, struct digest found,
                         struct error *err)
{
    if (content->file && !digest_equal(&found, &content->digest))
        return store_fail_damaged(store, content->file, err);
    return 0;
}

static int fragment_read(struct store *store, const struct squashfs_extent *first,
                         struct slot *slot, struct error *err)
{
    for (const struct squashfs_extent *part = first; part; part = part->next_in_fragment) {
        const struct content *content = part->content;
        unsigned char *bytes = slot->plain + part->fragment_offset;
        if (content_read_at(store, content, bytes, content->size, 0, err) < 0 ||
            content_check(store, content, digest_of(bytes, content->size), err) < 0)
            return -1;
        slot->size = part->fragment_offset + content->size;
    }
    slot->is_hole = false;
    return 0;
}

static int block_read(struct store *store, const struct squashfs_block *block, struct slot *slot,
                      struct error *err)
{
    if (block->extent->fragment != SQUASHFS_NONE)
        return fragment_read(store, block->extent, slot, err);
    const struct content *content = block->extent->content;
    uint64_t offset = block->index * SQUASHFS_BLOCK_SIZE;
    slot->size = MIN(content->size - offset, SQUASHFS_BLOCK_SIZE);
    if (content_read_at(store, content, slot->plain, slot->size, offset, err) < 0)
        return -1;
    slot->is_hole = bytes_are_zero(slot->plain, slot->size);
    return 0;
}

/* Each thread takes the next block of the batch until none is left. */
static int batch_pack(void *context, size_t job, struct error *err)
{
    (void)job;
    struct batch *batch = context;
    scoped(squashfs_object_drop) sqfs_compressor_t *packer = squashfs_packer_new();
    for (size_t i; (i = batch->next++) < batch->count;) {
        struct slot *slot = &batch->slots[i];
        if (block_read(batch->writer->store, &batch->blocks[i], slot, err) < 0)
            return -1;
        slot->packed_size = 0;
        if (!slot->is_hole && !batch->blocks[i].extent->is_weights)
            slot->packed_size = packer->do_block(packer, slot->plain, slot->size, slot->packed,
                                                 sizeof slot->packed);
    }
    return 0;
}

/* As the tables record it. */
static uint32_t slot_stored_size(const struct slot *slot)
{
    if (slot->is_hole)
        return 0;
    return slot->packed_size ? slot->packed_size : slot->size | STORED_FLAG;
}

static int block_record(struct block_writer *writer, const struct squashfs_block *block,
                        const struct slot *slot, struct error *err)
{
    struct squashfs_extent *extent = block->extent;
    uint64_t position = writer->window->size;
    if (extent->fragment != SQUASHFS_NONE) {
        int status =
            sqfs_frag_table_append(writer->fragments, position, slot_stored_size(slot), NULL);
        return squashfs_status_check(writer->window, status, err);
    }
    if (block->index == 0) {
        extent->start = position;
        content_reading_drop(writer->reading);
        *writer->reading =
            content_reading_start(writer->store, extent->content, extent->is_weights);
    }
    extent->block_sizes[block->index] = slot_stored_size(slot);
    extent->sparse_size += slot->is_hole ? slot->size : 0;
    content_reading_add(writer->reading, slot->plain, slot->size);
    if (block->index + 1 < extent->block_count)
        return 0;
    return content_reading_finish(writer->reading, err);
}

static int slot_write(struct squashfs_window *window, const struct slot *slot, struct error *err)
{
    if (slot->is_hole)
        return 0;
    if (slot->packed_size)
        return squashfs_window_append(window, slot->packed, slot->packed_size, err);
    return squashfs_window_append(window, slot->plain, slot->size, err);
}

static int batch_write(void *context, struct error *err)
{
    const struct batch *batch = context;
    struct block_writer *writer = batch->writer;
    for (size_t i = 0; i < batch->count; i++) {
        const struct slot *slot = &batch->slots[i];
        if (block_record(writer, &batch->blocks[i], slot, err) < 0 ||
            slot_write(writer->window, slot, err) < 0)
            return -1;
        progress_add(writer->progress, (int64_t)slot->size);
    }
    /* Sets the disk going, so that the fsync at the end has little to wait for. */
    sync_file_range(writer->window->fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    return 0;
}

int squashfs_blocks_write(struct store *store, const struct squashfs_layout *layout,
                          struct squashfs_window *window, sqfs_frag_table_t *fragments,
                          struct error *err)
{
    scoped(content_reading_drop) struct content_reading reading = {0};
    scoped(progress_drop) struct progress *progress = progress_new("Packing", layout->size);
    struct block_writer writer = {store, window, fragments, &reading, progress};

    struct batch batches[2];
    size_t max = MIN(parallel_jobs() * BLOCKS_PER_JOB, MAX_BLOCKS_PER_BATCH);
    scoped(buffer_drop) struct slot *slots = buffer_new(COUNT_OF(batches) * max * sizeof *slots);
    scoped(task_drop) struct task writing = {0};
    for (size_t done = 0, turn = 0; done < layout->blocks.count; done += max, turn = !turn) {
        struct batch *batch = &batches[turn];
        *batch = (struct batch){.writer = &writer,
                                .blocks = layout->blocks.items + done,
                                .slots = slots + turn * max,
                                .count = MIN(layout->blocks.count - done, max)};
        if (parallel_for(MIN(parallel_jobs(), batch->count), batch_pack, batch, err) < 0 ||
            task_finish(&writing, err) < 0)
            return -1;
        task_start(&writing, batch_write, batch);
    }
    return task_finish(&writing, err);
}
