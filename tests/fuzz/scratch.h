/* A directory, in memory for speed, for fuzzers whose subject works on files. */
#ifndef BUNDLE_TESTS_FUZZ_SCRATCH_H
#define BUNDLE_TESTS_FUZZ_SCRATCH_H

#include "base/files.h"

static inline const char *scratch_new(void)
{
    const char *dir = mkdtemp(text_copy("/dev/shm/bundle-fuzz-XXXXXX"));
    if (!dir)
        abort();
    return dir;
}

static inline const char *scratch_write(const char *dir, const char *name, const void *bytes,
                                        size_t size)
{
    const char *path = path_join(dir, name);
    if (file_write(path, bytes, size, 0644, &(struct error){0}) < 0)
        abort();
    return path;
}

#endif
