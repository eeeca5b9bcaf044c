#include "image/compress/cutter.h"

#include <limits.h>
#include <pthread.h>
#include <string.h>
#include <sys/param.h>

#include "base/digest.h"

/* A random-looking number for each byte value. */
static uint64_t gears[UCHAR_MAX + 1];

static void gears_fill(void)
{
    for (unsigned value = 0; value <= UCHAR_MAX; value++) {
        struct digest digest = digest_of(&(unsigned char){value}, 1);
        memcpy(&gears[value], digest.bytes, sizeof gears[value]);
    }
}

size_t cutter_take(struct cutter *cutter, const unsigned char *bytes, size_t size, bool *ends)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, gears_fill);

    const uint64_t threshold = UINT64_MAX / cutter->spacing;
    size = MIN(size, cutter->largest - cutter->length);
    size_t taken = MIN(size, cutter->smallest - MIN(cutter->smallest, cutter->length));
    uint64_t hash = cutter->hash;
    bool found = false;
#pragma GCC unroll 8
    while (taken < size) {
        hash = 2 * hash + gears[bytes[taken++]];
        if (hash < threshold) {
            found = true;
            break;
        }
    }
    *ends = found || cutter->length + taken == cutter->largest;
    cutter->length = *ends ? 0 : cutter->length + taken;
    cutter->hash = *ends ? 0 : hash;
    return taken;
}
