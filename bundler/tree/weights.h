/*
 * Weights: large files that compressing would hardly shrink, and that are too slow to hash in every
 * build. The store remembers a file's hash by its inode, size and times. It also remembers a CRC
 * of those bytes, which packing checks, so even a change that moves no time is noticed.
 */
#ifndef BUNDLE_TREE_WEIGHTS_H
#define BUNDLE_TREE_WEIGHTS_H

#include "tree/tree.h"

/* By its size, and by its name or a sample of its bytes. It needs no hash yet. */
bool entry_is_weights(const struct entry *entry);

/* Refuses more than an image can hold, before hours go into downloading or hashing it. */
int weights_size_check(uint64_t size, struct error *err);

/* Completes contents that only name a file of the user's. Without a store, nothing is remembered.
 */
int tree_hash_host(struct store *store, struct tree *tree, struct error *err);

/* Under these the store remembers the hash of a user's file, and the CRC of the bytes with a hash.
 */
struct digest weights_hash_key(const struct content *content);
struct digest weights_crc_key(const struct content *content);

#endif
