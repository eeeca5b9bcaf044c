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

uint64_t map_hash(const char *key)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (; *key; key++)
        hash = (hash ^ (unsigned char)*key) * 0x100000001b3;
    return hash ^ (hash >> 32);
}

static struct map_slot *slot_find(const struct map *map, const char *key)
{
    size_t mask = map->capacity - 1, at = map_hash(key) & mask;
    while (map->slots[at].key && strcmp(map->slots[at].key, key) != 0)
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
            *slot_find(map, old.slots[i].key) = old.slots[i];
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
