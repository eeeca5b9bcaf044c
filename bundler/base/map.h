/* A hash table from strings to pointers, in kept memory. Zero is empty. Keys are not copied. */
#ifndef BUNDLE_BASE_MAP_H
#define BUNDLE_BASE_MAP_H

#include <stddef.h>
#include <stdint.h>

struct map {
    struct map_slot *slots;
    size_t count, capacity;
};

void *map_get(const struct map *map, const char *key); /* NULL when absent */
void map_put(struct map *map, const char *key, const void *value);

/* For a key that is known to be absent. Comparing none spares a large map many cache misses. */
void map_put_new(struct map *map, const char *key, const void *value);

uint64_t map_hash(const char *key);

/* Empties it, with room for `count` keys. It reuses its slots, so no copy of it may be in use. */
void map_reset(struct map *map, size_t count);

#endif
