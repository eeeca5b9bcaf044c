#include "install/loader_cache.h"

#include <string.h>

#include "base/files.h"
#include "chroot/step.h"

#define CACHE_NAME "ld.so.cache"
#define LDCONFIG "/usr/sbin/ldconfig"

/* ldconfig's root holds only libraries: it is quick to make, and other edits keep its key. */
static bool is_unseen_by_ldconfig(const struct entry *entry, const void *link_targets)
{
    return entry->type == FILE_DIRECTORY ||
           (entry->type == FILE_REGULAR && !strstr(entry->path, ".so") &&
            !text_ends(entry->path, ".conf") && !text_equal(entry->path, LDCONFIG) &&
            !map_get(link_targets, entry->path));
}

/* The file behind libNAME.so may have any name. */
static struct map library_link_targets(const struct tree *tree)
{
    struct map targets = {0};
    list_each (entry, &tree->entries) {
        bool is_library_link = entry->type == FILE_LINK && strstr(path_name(entry->path), ".so");
        const struct entry *target = is_library_link ? tree_resolve(tree, entry->path) : NULL;
        if (target)
            map_put(&targets, target->path, target);
    }
    return targets;
}

int loader_cache_add(struct store *store, const struct owner *owner, struct tree *tree,
                     struct error *err)
{
    struct tree libraries = {.entries = tree->entries, .needs_sealing = true};
    struct map link_targets = library_link_targets(tree);
    tree_remove_if(&libraries, is_unseen_by_ldconfig, &link_targets);
    if (tree_seal(&libraries, err) < 0)
        return -1;
    struct step step = {.name = "ldconfig",
                        .area = AREA_DERIVED,
                        .key = tree_step_key("ldconfig", &libraries),
                        .tree = &libraries,
                        .title = "ldconfig"};
    text_list_add(&step.argv, LDCONFIG, "-X", "-i", "-C", STEP_OUT "/" CACHE_NAME);
    struct result result;
    if (step_result(store, &step, &result, err) < 0)
        return -1;
    tree_add_result(tree, owner, "/etc", &result);
    return 0;
}
