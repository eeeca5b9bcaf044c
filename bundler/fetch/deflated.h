/*
 * The larger members of a zip, which are nearly all of a wheel's bytes. ISA-L inflates them faster
 * than libarchive does with zlib.
 */
#ifndef BUNDLE_FETCH_DEFLATED_H
#define BUNDLE_FETCH_DEFLATED_H

#include "fetch/extract.h"

#define ZIP_MAGIC "PK\3\4"

struct deflated_member {
    int fd;
    uint64_t offset, size; /* where its data starts, and how much that should make */
    uint32_t packed_size, crc;
};

/* Completes `member` from the header before its data. False if it is libarchive's to read. */
bool deflated_member_find(struct deflated_member *member);

/* Appends it to the extraction's open file. */
int deflated_member_extract(const struct deflated_member *member, struct extraction *extraction,
                            struct error *err);

#endif
