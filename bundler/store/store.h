/*
 * The cache. Besides downloads it holds *results*: directories made once for a key, which never
 * change afterwards. Any number of threads and processes may use one store.
 */
#ifndef BUNDLE_STORE_STORE_H
#define BUNDLE_STORE_STORE_H

#include <sys/types.h>

#include "base/digest.h"
#include "base/text.h"

struct store;

/* At $BUNDLE_CACHE or its default. Nothing in use is cleaned until the process ends. */
struct store *store_open(struct error *err);

/* A new, empty directory on the store's file system. It is removed when the command ends. */
const char *store_scratch(struct store *store, struct error *err);

bool store_contains(const struct store *store, const char *path);

/* Where to write a step's log, which outlives the command. */
const char *store_log_path(struct store *store, const char *name, struct error *err);

enum store_area {
    AREA_INDEXES,  /* channel indexes */
    AREA_PACKAGES, /* unpacked downloads */
    AREA_DERIVED,  /* relocated and trimmed files, bytecode, verdicts of checks */
    AREA_OBJECTS,  /* what compilers made: all that `cache clean --keep-objects` keeps */
    AREA_LAYERS,
    AREA_ROOTS, /* images unpacked for `bundle run` */
    AREA_LINKS, /* large directories of a root, as hard links to the other areas' files */
    AREA_DOWNLOADS,
    AREA_LOGS,
    AREA_COUNT
};

/* A directory for files that their owner replaces by rename and checks itself. */
const char *store_area_dir(struct store *store, enum store_area area, struct error *err);

enum file_type {
    FILE_REGULAR,
    FILE_DIRECTORY,
    FILE_LINK
};

/* Known of what this command unpacked. It shows damage as a hash does, at a tenth of the cost. */
struct crc {
    uint32_t value;
    bool is_known;
};

struct stored_file {
    const char *path; /* relative to the result's directory */
    enum file_type type;
    mode_t mode; /* 0644 or 0755, on disk too */
    uint64_t size;
    struct digest digest;
    const char *target; /* of a link */
    struct crc crc;
};
typedef LIST(struct stored_file) stored_files;

/* Its regular files have the time IMAGE_TIMESTAMP, so any write to one shows. */
struct result {
    const char *dir;
    stored_files files; /* sorted by path */
};

/* Fills the empty directory `dir`. */
typedef int result_maker(void *context, const char *dir, struct error *err);

/* Gives the result for `key`, making it first if it is absent or damaged. */
int store_result(struct store *store, enum store_area area, const struct digest *key,
                 result_maker *make, void *context, struct result *result, struct error *err);

/*
 * The same for a maker that hashed what it wrote, which spares reading it again. It lists every
 * entry, in any order, and calls stored_file_finish on each regular file after the last write.
 */
typedef int listing_maker(void *context, const char *dir, stored_files *files, struct error *err);
int store_result_listed(struct store *store, enum store_area area, const struct digest *key,
                        listing_maker *make, void *context, struct result *result,
                        struct error *err);
int stored_file_finish(int fd, mode_t mode); /* -1 with errno set */

/* Such a list of what is in `dir`, with zeros for the hashes. */
int stored_files_list_unhashed(const char *dir, stored_files *files, struct error *err);

/* The same without making it: false if it is absent or damaged. */
bool store_lookup(struct store *store, enum store_area area, const struct digest *key,
                  struct result *result);

/*
 * For a result that must be at hand at once: its directory, or NULL. If it has many files they are
 * not looked at, and the caller has to have store_lookup do so later.
 */
const char *store_lookup_quickly(struct store *store, enum store_area area,
                                 const struct digest *key);

/* Removes a result or a download now, unless another command is using it. */
void store_discard(struct store *store, enum store_area area, const struct digest *key);

/*
 * Whether that many bytes are worth keeping a second time: as downloads beside their contents, or
 * as layers beside the archive that holds them.
 */
bool store_keeps_spares(const struct store *store, uint64_t size);

/* Whether `path`, which must exist, is on the store's file system. */
bool store_shares_disk_with(const struct store *store, const char *path);

const struct stored_file *result_find(const struct result *result, const char *path);

/*
 * Lookups see damage only by sizes and times. A reader that finds other bytes than were recorded
 * calls this, which discards the result holding `file` and returns -1 with err->kind
 * ERROR_STORE_DAMAGED, upon which a build starts over. For a file outside the store it says that
 * the file changed.
 */
int store_fail_damaged(struct store *store, const char *file, struct error *err);

#endif
