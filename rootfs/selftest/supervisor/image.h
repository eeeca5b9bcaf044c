/* What the builder recorded about the image, in share/bundle/image.conf. */
#ifndef SELFTEST_IMAGE_H
#define SELFTEST_IMAGE_H

#include "common/text.h"

/* A value that the file lacks is empty. */
struct image {
    const char *prefix;
    const char *name, *cuda, *nccl, *libstdcxx, *glibc, *python, *driver_floor, *cpu;
    struct text_list codes, imports, libraries, kernel_tests, frameworks;
};

/* Finds the prefix from this program's own location. Returns NULL, or what went wrong. */
const char *image_load(struct image *image);
char *image_path(const struct image *image, const char *relative);
bool image_holds(const struct image *image, const char *path);
/* Differs between images that differ in any file. */
char *image_fingerprint(const struct image *image);

#endif
