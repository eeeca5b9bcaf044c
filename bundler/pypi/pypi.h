/* The part of a lock that follows the conda solve: wheels, and the sources of extensions. */
#ifndef BUNDLE_PYPI_PYPI_H
#define BUNDLE_PYPI_PYPI_H

#include "pypi/uv.h"

/* What the wheels would have of the conda solve. Each member may be absent. */
struct stack_wish {
    const char *cuda, *glibc;
    const char *glibc_chain; /* to the wheel that needs that glibc */
    text_list conda_limits;  /* specs */
};

struct pypi {
    const struct manifest *manifest;
    const struct fetcher *fetcher;
    struct lock *lock;
    struct requirements requirements;
    struct uv uv;
    struct map
        fetched; /* from a SHA-256 to the scratch file of a source that locking has fetched */
    struct map answers, parents; /* what uv has said about the image's wheels */
    struct uv_answer foreseen;   /* by look_ahead, until the next choice of wheels */
    bool has_looked_ahead, has_read_the_indexes;

    /* pypi_lock fails with `has_wish`, once for each wish, to be called again on the new stack. */
    bool has_wish;
    struct stack_wish wish;
    text_list wishes_made;
};

/* Reads the requirements files. `pypi` must not move afterwards; `lock` may be filled later. */
int pypi_open(struct pypi *pypi, const struct manifest *manifest, const struct fetcher *fetcher,
              struct lock *lock, struct error *err);

enum pypi_state {
    PYPI_CURRENT,
    PYPI_SOURCE_EDITED, /* an extension may have other requirements now; its build will tell */
    PYPI_STALE,
};

/* Returns a pypi_state or -1, with no request. Unless it is current, `why` says what changed. */
int pypi_state_of(const struct pypi *pypi, const char **why, struct error *err);

/* Replaces the lock's wheels and sources, keeping the versions of `previous` (or NULL) that fit. */
int pypi_lock(struct pypi *pypi, const struct lock *previous, struct error *err);

void pypi_warn_of_new_bytes(const struct lock *before, const struct lock *after);

/* A package_locator for wheels and sources. It sets the urls that are NULL. */
int pypi_locate(struct pypi *pypi, const package_refs *packages, const char **urls,
                struct error *err);

#endif
