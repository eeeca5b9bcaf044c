/* One locked file on its way into the store. Private to fetch/. */
#ifndef BUNDLE_FETCH_LOCKED_FILE_H
#define BUNDLE_FETCH_LOCKED_FILE_H

#include <stdatomic.h>

#include "fetch/fetcher.h"

struct locked_file {
    const struct package *package;
    const char *path;    /* of a copy that has the right hash, once there is one */
    const char *problem; /* what is wrong with a copy that was passed over */
    const char *url;
    bool awaits_hashing; /* then `path` has only the right size */
    bool downloaded;     /* by this call */
    bool is_wanted_unpacked, unpacked;
    struct result result;
};
typedef LIST(struct locked_file *) locked_file_list;

/* Sets `path` if a good copy is on this machine. With `trusting`, the right size is enough. */
int locked_file_find(const struct fetcher *fetcher, struct locked_file *file, bool trusting,
                     struct error *err);

/* Sets `unpacked` and `result`: the first only if the store has them, the second from `path`. */
void locked_file_find_unpacked(struct store *store, struct locked_file *file);
int locked_file_unpack(struct store *store, struct locked_file *file, struct error *err);

/* Frees the room of an unpacked file, if this call downloaded it. */
void locked_file_discard_download(struct store *store, const struct locked_file *file);

/* A quick guess, which reads no file. Cleaners spare it from now on. */
bool locked_file_seems_unpacked(struct store *store, const struct locked_file *file);

/* Told of each file as soon as it has its `path`. Returning -1 ends the downloads. */
typedef int locked_file_listener(void *context, struct locked_file *file, struct error *err);

/* Says their number and size now; whichever calls download them then share one progress bar. */
void locked_files_announce(struct store *store, const locked_file_list *files);

/*
 * Downloads them from their `url`, unless another process is already doing so. Largest first.
 * Another thread may set `abandoned`.
 */
int locked_files_download(const struct fetcher *fetcher, const locked_file_list *files,
                          locked_file_listener *arrived, void *context,
                          const atomic_bool *abandoned, struct error *err);

#endif
