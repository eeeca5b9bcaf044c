#include "base/memory.h"

#include <pthread.h>
#include <stdalign.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/program.h"

#include "base/error.h"

/* Under AddressSanitizer every allocation is a block of its own, so that overruns are seen. */
#if defined(__SANITIZE_ADDRESS__) || defined(BUNDLE_SANITIZE)
#define SHARED_BLOCK_SIZE 0
#else
#define SHARED_BLOCK_SIZE (256 * KIB)
#endif

#define HUGE_PAGE_SIZE (2 * MIB)

struct block {
    struct block *next;
    alignas(max_align_t) char bytes[];
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct block *blocks;
static char *unused;
static size_t unused_size;

static void *must_exist(void *allocation)
{
    if (!allocation) {
        fprintf(stderr, "%s: out of memory\n", program_name);
        _exit(EXIT_FAILED);
    }
    return allocation;
}

static char *block_add(size_t size)
{
    struct block *block = must_exist(calloc(1, sizeof *block + size));
    /* A large image's tree takes hundreds of MB, which small pages make slow to fill. */
    if (size >= HUGE_PAGE_SIZE)
        madvise((char *)block - (uintptr_t)block % getpagesize(), size, MADV_HUGEPAGE);
    block->next = blocks;
    blocks = block;
    return block->bytes;
}

static char *shared_block_take(size_t size)
{
    size = (size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    if (size > unused_size || !unused) {
        unused = block_add(SHARED_BLOCK_SIZE);
        unused_size = SHARED_BLOCK_SIZE;
    }
    char *bytes = unused;
    unused += size;
    unused_size -= size;
    return bytes;
}

void *keep(size_t size)
{
    pthread_mutex_lock(&mutex);
    char *bytes = size + 1 > SHARED_BLOCK_SIZE / 8 ? block_add(size) : shared_block_take(size);
    pthread_mutex_unlock(&mutex);
    return bytes;
}

void *keep_copy(const void *bytes, size_t size)
{
    char *copy = keep(size + 1);
    return size ? memcpy(copy, bytes, size) : copy;
}

void keep_release_all(void)
{
    while (blocks) {
        struct block *next = blocks->next;
        free(blocks);
        blocks = next;
    }
    unused = NULL;
    unused_size = 0;
}

void *buffer_new(size_t size)
{
    return must_exist(malloc(size ? size : 1));
}

void *buffer_resize(void *buffer, size_t size)
{
    return must_exist(realloc(buffer, size ? size : 1));
}

void buffer_drop(void *pointer_to_buffer)
{
    free(*(void **)pointer_to_buffer);
}

bool bytes_are_zero(const void *bytes, size_t size)
{
    const char *first = bytes;
    return size == 0 || (*first == 0 && memcmp(first, first + 1, size - 1) == 0);
}

void *list_make_room(void *items, size_t item_size, size_t count, size_t *capacity)
{
    if (count + 1 < *capacity)
        return items;
    *capacity = 2 * count + 4;
    void *grown = keep(*capacity * item_size);
    return count ? memcpy(grown, items, count * item_size) : grown;
}
