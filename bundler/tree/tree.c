#include "tree/tree.h"

#include <string.h>

#include "base/files.h"

enum {
    MAX_LINK_HOPS = 40
}; /* as in the kernel */

const struct owner *owner_of_package(const struct package *package)
{
    struct owner *owner = keep(sizeof *owner);
    *owner =
        (struct owner){OWNER_PACKAGE, package->name, package->version, package->license, package};
    return owner;
}

void tree_add(struct tree *tree, struct entry entry)
{
    list_push(&tree->entries, entry);
    tree->needs_sealing = true;
}

void tree_add_dir(struct tree *tree, const struct owner *owner, const char *path, mode_t mode)
{
    tree_add(tree,
             (struct entry){.path = path, .type = FILE_DIRECTORY, .mode = mode, .owner = owner});
}

void tree_add_link(struct tree *tree, const struct owner *owner, const char *path,
                   const char *target)
{
    tree_add(tree,
             (struct entry){
                 .path = path, .type = FILE_LINK, .mode = 0777, .owner = owner, .target = target});
}

void tree_add_text(struct tree *tree, const struct owner *owner, const char *path, mode_t mode,
                   const char *kept_text)
{
    tree_add(tree, (struct entry){.path = path,
                                  .type = FILE_REGULAR,
                                  .mode = mode,
                                  .owner = owner,
                                  .content = content_of_text(kept_text)});
}

void tree_add_stored(struct tree *tree, const struct owner *owner, const char *path,
                     const struct result *result, const struct stored_file *file)
{
    if (file->type == FILE_DIRECTORY)
        tree_add_dir(tree, owner, path, 0755);
    else if (file->type == FILE_LINK)
        tree_add_link(tree, owner, path, file->target);
    else
        tree_add(tree, (struct entry){.path = path,
                                      .type = FILE_REGULAR,
                                      .mode = file->mode,
                                      .owner = owner,
                                      .content = content_of_stored(result, file)});
}

void tree_add_result(struct tree *tree, const struct owner *owner, const char *dir,
                     const struct result *result)
{
    list_each (file, &result->files)
        tree_add_stored(tree, owner, path_join(dir, file->path), result, file);
}

void tree_reserve(struct tree *tree, size_t more)
{
    size_t count = tree->entries.count;
    if (count + more < tree->entries.capacity)
        return;
    tree->entries.capacity = 2 * (count + more);
    struct entry *roomy = keep_array(struct entry, tree->entries.capacity);
    tree->entries.items = count ? memcpy(roomy, tree->entries.items, count * sizeof *roomy) : roomy;
}

void tree_add_tree(struct tree *tree, const struct tree *more)
{
    if (!tree->entries.count)
        tree->sealed_count = more->sealed_count;
    tree_reserve(tree, more->entries.count);
    list_each (entry, &more->entries)
        tree_add(tree, *entry);
    list_each (clash, &more->clashes)
        list_push(&tree->clashes, *clash);
}

/* Whether entries of the sealed part have lost one of these, their directories. */
static bool has_orphans(const struct tree *tree, const text_list *removed_dirs)
{
    struct tree sealed = {.entries = {.items = tree->entries.items, .count = tree->sealed_count}};
    list_each (dir, removed_dirs)
        if (tree_below(&sealed, *dir).count)
            return true;
    return false;
}

void tree_remove_if(struct tree *tree,
                    bool (*unwanted)(const struct entry *entry, const void *context),
                    const void *context)
{
    const struct entry *entries = tree->entries.items;
    size_t count = tree->entries.count, first = 0;
    while (first < count && !unwanted(&entries[first], context))
        first++;
    if (first == count) {
        tree->entries.capacity = count; /* a copy of the tree may use the spare room */
        return;
    }
    struct tree rest = {0};
    text_list removed_dirs = {0};
    tree_reserve(&rest, count);
    for (size_t i = 0; i < count; i++) {
        if (i < first || (i > first && !unwanted(&entries[i], context))) {
            tree_add(&rest, entries[i]);
            rest.sealed_count += i < tree->sealed_count;
        } else if (entries[i].type == FILE_DIRECTORY) {
            list_push(&removed_dirs, entries[i].path);
        }
    }
    tree->entries = rest.entries;
    tree->sealed_count = has_orphans(&rest, &removed_dirs) ? 0 : rest.sealed_count;
    tree->needs_sealing = true;
}

static const struct entry *entry_at(const struct tree *tree, const char *path)
{
    assert(tree->by_path.capacity || !tree->needs_sealing);
    return map_get(&tree->by_path, path);
}

const struct entry *tree_find(const struct tree *tree, const char *path)
{
    const struct entry *entry = entry_at(tree, path);
    if (entry || text_equal(path, "/"))
        return entry;
    const char *dir = tree_real_path(tree, path_parent(path));
    return dir ? map_get(&tree->by_path, path_normalize(path_join(dir, path_name(path)))) : NULL;
}

/* `real` is "" for the root, and has room for the part. */
static void part_append(char *real, const char *part, size_t length)
{
    char *end = strchr(real, '\0'), *last = strrchr(real, '/');
    *end = '/';
    *(char *)mempcpy(end + 1, part, length) = '\0';
    if (text_equal(end, "/."))
        *end = '\0';
    else if (text_equal(end, "/.."))
        *(last ? last : end) = '\0';
}

/* In place, since a build asks this for most of its files, and more than once. */
const char *tree_real_path(const struct tree *tree, const char *path)
{
    char *real = keep(strlen(path) + sizeof "/");
    for (int hops = 0; *(path += strspn(path, "/"));) {
        size_t length = strcspn(path, "/");
        part_append(real, path, length);
        path += length;
        const struct entry *entry = map_get(&tree->by_path, real);
        if (!entry || entry->type != FILE_LINK)
            continue;
        if (++hops > MAX_LINK_HOPS)
            return NULL;
        size_t stays = entry->target[0] == '/' ? 0 : (size_t)(path_name(real) - 1 - real);
        path = text_format("%s%s", entry->target, path);
        real = memcpy(keep(stays + strlen(path) + sizeof "/"), real, stays);
    }
    return *real ? real : "/";
}

const struct entry *tree_resolve(const struct tree *tree, const char *path)
{
    const struct entry *entry = entry_at(tree, path);
    if (entry && entry->type != FILE_LINK)
        return entry;
    const char *real = tree_real_path(tree, path);
    return real ? map_get(&tree->by_path, real) : NULL;
}

static size_t first_not_before(const struct tree *tree, const char *path)
{
    size_t low = 0, high = tree->entries.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(tree->entries.items[middle].path, path) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct entry_span tree_below(const struct tree *tree, const char *dir)
{
    assert_sealed(tree);
    char *bound = path_join(dir, "");
    size_t first = first_not_before(tree, bound);
    bound[strlen(bound) - 1] = '/' + 1;
    size_t count = first_not_before(tree, bound) - first;
    return (struct entry_span){count ? tree->entries.items + first : NULL, count};
}

void entry_hash(const struct entry *entry, struct hasher *hasher)
{
    hasher_add_text(hasher, entry->path);
    hasher_add_number(hasher, (uint64_t)entry->type << 32 | entry->mode);
    if (entry->type == FILE_REGULAR)
        hasher_add_digest(hasher, &entry->content.digest);
    else if (entry->type == FILE_LINK)
        hasher_add_text(hasher, entry->target);
}

struct digest tree_digest(const struct tree *tree)
{
    assert_sealed(tree);
    scoped(hasher_drop) struct hasher *hasher = hasher_new();
    list_each (entry, &tree->entries)
        entry_hash(entry, hasher);
    return hasher_finish(hasher);
}

bool tree_has_directory(const struct tree *tree, const char *path)
{
    const struct entry *entry = tree_resolve(tree, path);
    return entry ? entry->type == FILE_DIRECTORY : text_equal(tree_real_path(tree, path), "/");
}
