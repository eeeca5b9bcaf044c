#include "base/map.h"

#include <stdint.h>
#include <string.h>

#include "base/memory.h"

enum {
    FIRST_CAPACITY = 16
};

struct map_slot {
    const char *key;
    const void *value;
};

static uint64_t word_mix(uint64_t hash, uint64_t word)
{
    __uint128_t product = (__uint128_t)(hash ^ word) * 0x9e3779b97f4a7c15;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* Eight bytes at a time, since a large image's tree hashes millions of long paths. */
uint64_t map_hash(const char *key)
{
    size_t left = strlen(key);
    uint64_t hash = left, word = 0;
    for (; left >= sizeof word; left -= sizeof word, key += sizeof word) {
        memcpy(&word, key, sizeof word);
        hash = word_mix(hash, word);
    }
    for (word = 0; left > 0; left--)
        word = word << 8 | (unsigned char)*key++;
    return word_mix(hash, word);
}

static struct map_slot *slot_find(const struct map *map, const char *key)
{
    size_t mask = map->capacity - 1, at = map_hash(key) & mask;
    while (map->slots[at].key && strcmp(map->slots[at].key, key) != 0)
        at = (at + 1) & mask;
    return &map->slots[at];
}

static struct map_slot *slot_find_free(const struct map *map, const char *key)
{
    size_t mask = map->capacity - 1, at = map_hash(key) & mask;
    while (map->slots[at].key)
        at = (at + 1) & mask;
    return &map->slots[at];
}

static void map_grow(struct map *map)
{
    struct map old = *map;
    map->capacity = old.capacity ? 2 * old.capacity : FIRST_CAPACITY;
    map->slots = keep_array(struct map_slot, map->capacity);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].key)
            *slot_find_free(map, old.slots[i].key) = old.slots[i];
}

void *map_get(const struct map *map, const char *key)
{
    return map->count ? (void *)slot_find(map, key)->value : NULL;
}

void map_put(struct map *map, const char *key, const void *value)
{
    if (2 * map->count >= map->capacity)
        map_grow(map);
    struct map_slot *slot = slot_find(map, key);
    map->count += !slot->key;
    *slot = (struct map_slot){key, value};
}

void map_put_new(struct map *map, const char *key, const void *value)
{
    if (2 * map->count >= map->capacity)
        map_grow(map);
    map->count++;
    *slot_find_free(map, key) = (struct map_slot){key, value};
}

void map_reset(struct map *map, size_t count)
{
    size_t capacity = FIRST_CAPACITY;
    while (capacity <= 2 * count)
        capacity *= 2;
    if (capacity > map->capacity)
        *map = (struct map){.slots = keep_array(struct map_slot, capacity), .capacity = capacity};
    else
        memset(map->slots, 0, map->capacity * sizeof *map->slots);
    map->count = 0;
}
