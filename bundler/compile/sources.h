/*
 * Which files a source needs. A compile sees just those, so they are at once its cache key and all
 * that it can read of the host.
 */
#ifndef BUNDLE_COMPILE_SOURCES_H
#define BUNDLE_COMPILE_SOURCES_H

#include "tree/tree.h"

struct source_file {
    const char *path; /* absolute and normalized */
    struct content content;
};
typedef LIST(struct source_file) source_list;

struct source_set {
    /* Only files below these directories of the host are read. None: the embedded files. */
    text_list host_dirs;
    text_list include_dirs;
    struct map seen;
};

/* Adds `path` and all that it may include, whatever the preprocessor's conditions come to. */
int sources_gather(struct source_set *set, const char *path, source_list *files, struct error *err);

#endif
