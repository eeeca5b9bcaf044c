/* Getting locked files into the store. No byte is used before its SHA-256 has been checked. */
#ifndef BUNDLE_FETCH_FETCHER_H
#define BUNDLE_FETCH_FETCHER_H

#include "lock/lock.h"
#include "store/store.h"

/* Sets urls[i] for each package. Asked once for each call below, and only if a download is due. */
typedef int package_locator(void *context, const package_refs *packages, const char **urls,
                            struct error *err);

struct fetcher {
    struct store *store;
    const char *manifest_dir; /* for packages with a path */
    const char *from_dir;     /* what `bundle fetch` wrote, or NULL */
    bool offline;             /* then all that is missing is listed in one error, ERROR_OFFLINE */
    bool trusts_sizes;        /* the caller checks the hash of what was already at hand */
    package_locator *locate;
    void *locate_context;
    /* May be NULL. It runs on the thread that unpacked, while the other packages go on. */
    void (*after_unpacking)(struct store *store, const struct package *package,
                            const struct result *unpacked);
};

/* Sets paths[i] to each package's file, as it was downloaded. */
int fetch_files(const struct fetcher *fetcher, const package_refs *packages, const char **paths,
                struct error *err);

/*
 * Sets results[i] to each package's contents, unpacking while others still download. A conda
 * package's metadata is under info/: index.json, paths.json, link.json, about.json, files,
 * has_prefix and licenses/. The sysroot's locale archives are left out. What is already unpacked
 * needs no file and no network.
 */
int fetch_unpacked(const struct fetcher *fetcher, const package_refs *packages,
                   struct result *results, struct error *err);

/* The sizes of the files that later calls will download, and of those that they will unpack. */
struct fetch_load {
    uint64_t downloaded, unpacked;
};
struct fetch_load fetch_measure(const struct fetcher *fetcher, const package_refs *packages,
                                bool wants_unpacked);

/* Says one total for what later calls will download of these. Not safe beside other threads. */
int fetch_announce(const struct fetcher *fetcher, const package_refs *packages, struct error *err);

/* Fails as an offline fetch_files would, without reading a file. Does nothing online. */
int fetch_check_offline(const struct fetcher *fetcher, const package_refs *packages,
                        struct error *err);

/* What a package's file is called in from_dir. */
const char *fetch_file_name(const struct package *package);

/* Whether `path` is the package's file. With `trusting`, the right size is enough. */
enum copy_state {
    COPY_GOOD,
    COPY_ABSENT,
    COPY_UNREADABLE,
    COPY_DAMAGED
};
enum copy_state fetch_check_copy(const struct package *package, const char *path, bool trusting);

#endif
