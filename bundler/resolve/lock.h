/* The lock: every file that a build downloads, pinned by its hash. */
#ifndef BUNDLE_RESOLVE_LOCK_H
#define BUNDLE_RESOLVE_LOCK_H

#include "base/digest.h"
#include "base/json.h"
#include "base/text.h"

enum package_kind {
    PACKAGE_CONDA,
    PACKAGE_WHEEL,
    PACKAGE_SOURCE
};

enum environment {
    ENV_RUN = 1 << 0,   /* the image */
    ENV_BUILD = 1 << 1, /* the build root */
    ENV_TOOL = 1 << 2,  /* uv's root */
};

struct package {
    enum package_kind kind;
    const char *name, *version, *file;
    struct digest sha256;
    uint64_t size;
    unsigned env; /* of enum environment */
    const char *license;

    /* Conda only. */
    const char *build, *channel, *subdir;
    int build_number;
    text_list depends, constrains;

    /* Set only for a file that the manifest itself located. */
    const char *url;  /* without credentials */
    const char *path; /* relative to the manifest */
};
typedef LIST(const struct package *) package_refs;

struct lock {
    LIST(struct package) packages;
};

/* err->code is ENOENT when there is none. */
int lock_read(const char *path, struct lock *lock, struct error *err);
int lock_parse(const char *text, size_t size, const char *what, struct lock *lock,
               struct error *err);

/* Sorted, so that equal locks give equal text. */
char *lock_to_text(const struct lock *lock);

/* Conda packages come dependencies first; the order depends on nothing but the lock. */
package_refs lock_select(const struct lock *lock, enum package_kind kind, enum environment env);

/* NULL when absent. */
const struct package *lock_find(const struct lock *lock, enum package_kind kind, const char *name,
                                enum environment env);

#endif
