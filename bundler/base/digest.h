/* SHA-256, for contents and for cache keys. */
#ifndef BUNDLE_BASE_DIGEST_H
#define BUNDLE_BASE_DIGEST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

enum {
    DIGEST_SIZE = 32,
    DIGEST_HEX_LENGTH = 2 * DIGEST_SIZE
};

struct digest {
    unsigned char bytes[DIGEST_SIZE];
};

/* `scoped(hasher_drop) struct hasher *hasher = hasher_new();` */
struct hasher;
struct hasher *hasher_new(void);
void hasher_drop(struct hasher **hasher);
void hasher_add(struct hasher *hasher, const void *bytes, size_t size);
struct digest hasher_finish(struct hasher *hasher); /* and starts afresh */
struct digest hasher_peek(struct hasher *hasher);   /* and goes on */

/* Parts of a cache key. Each is delimited, so different sequences give different keys. */
void hasher_add_text(struct hasher *hasher, const char *text); /* NULL is allowed */
void hasher_add_number(struct hasher *hasher, uint64_t number);
void hasher_add_digest(struct hasher *hasher, const struct digest *digest);

/* The key of what is kept for that purpose about `subject`. */
struct digest digest_for(const char *purpose, const struct digest *subject);

struct digest digest_of(const void *bytes, size_t size);
int digest_of_file(const char *path, struct digest *digest, uint64_t *size, struct error *err);
bool digest_equal(const struct digest *a, const struct digest *b);
char *digest_hex(const struct digest *digest);
bool digest_parse(const char *hex, struct digest *digest); /* exactly 64 digits */

#endif
