/*
 * Two lifetimes cover the program. Descriptions (names, paths, lists, trees) are *kept*: they live
 * until the command ends and nobody frees them. Buffers and handles are *scoped* to a block.
 * Running out of memory ends the program.
 */
#ifndef BUNDLE_BASE_MEMORY_H
#define BUNDLE_BASE_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define KIB ((size_t)1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

/* Zeroed. Safe in any thread. */
void *keep(size_t size);
void *keep_copy(const void *bytes, size_t size); /* with a NUL after it */
#define keep_array(type, count) ((type *)keep(sizeof(type) * (count)))

/* Ends the life of all that was kept; for fuzzers, which run many inputs in one process. */
void keep_release_all(void);

#define scoped(drop) __attribute__((cleanup(drop)))

/* `scoped(buffer_drop) char *bytes = buffer_new(size);` Not zeroed. */
void *buffer_new(size_t size);
void *buffer_resize(void *buffer, size_t size);
void buffer_drop(void *pointer_to_buffer);

bool bytes_are_zero(const void *bytes, size_t size);

/* A growing array in kept memory; zero is empty. Growing moves the items. */
#define LIST(type)                                                                                 \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses) */                                      \
        size_t count, capacity;                                                                    \
    }

#define list_push(list, ...)                                                                       \
    do {                                                                                           \
        (list)->items = list_make_room((list)->items, sizeof *(list)->items, (list)->count,        \
                                       &(list)->capacity);                                         \
        (list)->items[(list)->count] = (__VA_ARGS__);                                              \
        (list)->count++;                                                                           \
    } while (0)

/* `item` points at each element in turn. */
#define list_each(item, list)                                                                      \
    for (__typeof__(*(list)->items) *(item) = (list)->items;                                       \
         (item) && (item) < (list)->items + (list)->count; (item)++)

#define list_sort(list, compare)                                                                   \
    ((list)->count ? qsort((list)->items, (list)->count, sizeof *(list)->items, compare) : (void)0)

/* Leaves a zeroed item after the last, so that a list of strings is also an argv. */
void *list_make_room(void *items, size_t item_size, size_t count, size_t *capacity);

#endif
