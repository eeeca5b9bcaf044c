#include "compile/loader_cache.h"

#include <string.h>

#include "base/files.h"
#include "compile/root.h"

#define CACHE_NAME "ld.so.cache"
#define LDCONFIG "/usr/sbin/ldconfig"

struct loader_cache {
    struct store *store;
    struct tree libraries;
    struct digest key;
};

/* Without the rest the root is quick to make, and editing a script leaves the cache valid. */
static bool is_unseen_by_ldconfig(const struct entry *entry, const void *unused)
{
    (void)unused;
    return entry->type == FILE_DIRECTORY ||
           (entry->type == FILE_REGULAR && !strstr(entry->path, ".so") &&
            !text_equal(entry->path, LDCONFIG));
}

static int loader_cache_make(void *context, const char *dir, struct error *err)
{
    struct loader_cache *job = context;
    struct sandbox step;
    if (tree_seal(&job->libraries, err) < 0 ||
        root_open(job->store, &job->libraries, &step, err) < 0 ||
        step_prepare(&step, job->store, "ldconfig", &job->key, dir, err) < 0)
        return -1;
    text_list_add(&step.argv, LDCONFIG, "-X", "-i", "-C", STEP_OUT "/" CACHE_NAME);
    return step_run(&step, "ldconfig", err);
}

int loader_cache_add(struct store *store, const struct owner *owner, struct tree *tree,
                     struct error *err)
{
    struct loader_cache job = {.store = store, .libraries.entries = tree->entries};
    tree_remove_if(&job.libraries, is_unseen_by_ldconfig, NULL);
    job.key = tree_step_key("ldconfig", &job.libraries);
    struct result result;
    if (store_result(store, AREA_DERIVED, &job.key, loader_cache_make, &job, &result, err) < 0)
        return -1;
    tree_add_result(tree, owner, "/etc", &result);
    return 0;
}
