#include "fetch/deflated.h"

#include <endian.h>
#include <isa-l/igzip_lib.h>
#include <string.h>
#include <sys/param.h>

#include "base/files.h"

enum {
    MIN_SIZE = 16 * KIB, /* a smaller member does not repay reading it a second time */
    MAX_HEADER_SIZE = KIB,
    METHOD_DEFLATE = 8,
    FLAG_ENCRYPTED = 1,
    FLAG_CRC_FOLLOWS_DATA = 8,
};

/* Zip's local file header, which a name and extra fields follow. */
struct __attribute__((packed)) header {
    char magic[4];
    uint16_t version, flags, method, time, date;
    uint32_t crc, packed_size, size;
    uint16_t name_size, extra_size;
};

struct inflation {
    struct inflate_state state;
    unsigned char packed[128 * KIB], plain[256 * KIB];
};

/* libarchive tells only where a header ends. */
static const struct header *header_ending(const char *bytes, size_t size)
{
    for (size_t length = sizeof(struct header); length <= size; length++) {
        const struct header *header = (const void *)(bytes + size - length);
        if (memcmp(header->magic, ZIP_MAGIC, sizeof header->magic) == 0 &&
            sizeof *header + le16toh(header->name_size) + le16toh(header->extra_size) == length)
            return header;
    }
    return NULL;
}

bool deflated_member_find(struct deflated_member *member)
{
    char before[MAX_HEADER_SIZE];
    size_t size = MIN(sizeof before, member->offset);
    if (member->size < MIN_SIZE ||
        fd_read_at(member->fd, before, size, member->offset - size) != (ssize_t)size)
        return false;
    const struct header *header = header_ending(before, size);
    if (!header || le16toh(header->method) != METHOD_DEFLATE ||
        le16toh(header->flags) & (FLAG_ENCRYPTED | FLAG_CRC_FOLLOWS_DATA))
        return false;
    member->packed_size = le32toh(header->packed_size);
    member->crc = le32toh(header->crc);
    return true;
}

static int fail_damaged(const struct extraction *extraction, struct error *err)
{
    return fail(err, "it is damaged in \"%s\"", extraction->open_file.path);
}

int deflated_member_extract(const struct deflated_member *member, struct extraction *extraction,
                            struct error *err)
{
    scoped(buffer_drop) struct inflation *inflation = buffer_new(sizeof *inflation);
    struct inflate_state *state = &inflation->state;
    isal_inflate_init(state);
    const struct stored_file *file = &extraction->open_file;
    /* A deflate stream marks its own end, so the packed size only spares reading too far. */
    const size_t read_size = MIN(sizeof inflation->packed, member->packed_size);
    for (uint64_t offset = member->offset; state->block_state != ISAL_BLOCK_FINISH;) {
        if (state->avail_in == 0) {
            ssize_t got = fd_read_at(member->fd, inflation->packed, read_size, offset);
            if (got < 0)
                return fail_errno(err, "cannot read it");
            state->next_in = inflation->packed;
            state->avail_in = got;
            offset += got;
        }
        uint32_t offered = state->avail_in;
        state->next_out = inflation->plain;
        state->avail_out = sizeof inflation->plain;
        int status = isal_inflate(state);
        size_t size = state->next_out - inflation->plain;
        bool is_stuck = !size && state->avail_in == offered;
        if (status != ISAL_DECOMP_OK || (is_stuck && state->block_state != ISAL_BLOCK_FINISH))
            return fail_damaged(extraction, err);
        if (size > member->size - file->size)
            return fail(err, "\"%s\" holds more data than it declares", file->path);
        if (extract_file_append(extraction, inflation->plain, size, err) < 0)
            return -1;
    }
    bool is_whole = file->size == member->size && file->crc.value == member->crc;
    return is_whole ? 0 : fail_damaged(extraction, err);
}
